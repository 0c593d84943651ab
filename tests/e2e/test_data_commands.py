"""`toolbay data`, `tenant`, `key` and `secret`, on each database, while the host runs."""

import json
import re
import subprocess

import pexpect
import pytest
from harness import ROOT, TOOLBAY, eventually, post, tenant, wasm
from harness.registry import with_manifest
from harness.services import sql
from harness.stored import (
    PLACEHOLDER,
    STORAGE,
    files_with,
    got,
    new_key,
    put,
    sends_token_to,
    status,
    token_failure,
    token_sent,
    usage,
)

USERS = ["a-ann", "a-amy", "b-ann"]
EVERYTHING = {("a", "key:ann", "probe"), ("a", "key:amy", "probe"), ("b", "key:ann", "probe"), ("a", None, "TOKEN")}


@pytest.fixture
def host(bay, database, api):
    """Each of `host.users` has stored its own name, and the tenant `a` has a secret."""
    (bay.home / "data").mkdir()
    folder = 'plugins.probe.write = [{ path = "~/data/{tenant}", at = "/data" }]\n'
    tenants = tenant("a", "plugins.probe = {}", "ann", "amy") + tenant("b", "plugins.probe = {}", "ann")
    bay.url = bay.install("probe", config=database + STORAGE + folder + sends_token_to(api) + tenants).listen()
    bay.run("secret", "set", "TOKEN", "--tenant", "a", stdin="the value of a")
    bay.users = {name: bay.connect("http", url=bay.url, key=name) for name in USERS}
    for name, client in bay.users.items():
        put(client, f"note of {name}")
    bay.notes = lambda: [got(client) for client in bay.users.values()]
    return bay


def test_usage_is_narrowed_by_tenant_subject_and_plugin(host):
    assert usage(host) == EVERYTHING
    assert usage(host, "--tenant", "b") == {("b", "key:ann", "probe")}
    assert usage(host, "--subject", "ann") == {("a", "key:ann", "probe"), ("b", "key:ann", "probe")}
    assert usage(host, "--plugin", "probe") == EVERYTHING - {("a", None, "TOKEN")}
    host.users["b-ann"].ok("probe_write", path="/data/file", text="12345")
    assert [re.split("  +", line) for line in host.run("data", "usage", "--tenant", "b").stdout.splitlines()] == [
        ["TENANT", "SUBJECT", "WHAT", "SIZE"],
        ["b", "-", f"folder {host.home}/data/b", "5 B"],
        ["b", "key:ann", "storage of probe", "90 B"],
    ]


def test_a_deletion_shows_what_it_takes_and_asks(host):
    assert "--all" in host.run("data", "delete", "--yes", status=2).stderr
    for command in (["data", "delete", "--all"], ["tenant", "remove", "a"], ["remove", "probe", "--delete-data"]):
        said = host.run(*command, status=1).stderr
        assert "key:amy  storage of probe  90 B" in said and "Nothing was changed" in said
    assert usage(host) == EVERYTHING and "plugins.probe" in host.config.read_text()

    words = ["data", "delete", "--tenant", "a", "--subject", "ann"]
    with pexpect.spawn(str(TOOLBAY), words, env=host.env, encoding="utf-8", timeout=60) as terminal:
        terminal.expect("This deletes 90 B of storage")
        terminal.expect_exact("Delete it for good? [y/N]")
        terminal.sendline("y")
        terminal.expect("Deleted")
    assert host.notes() == [None, "note of a-amy", "note of b-ann"]
    assert not files_with(host, "note of a-ann")


def test_an_import_restores_what_the_export_had_and_no_more(host, api):
    ann = host.users["a-ann"]
    host.run("data", "export", "backup")
    backup = host.folder / "backup"
    assert backup.stat().st_mode & 0o077 == 0 and "the value of a" not in backup.read_text()
    for client in host.users.values():
        put(client, "damaged")
    ann.ok("probe_set", key="later", value="")
    host.run("secret", "set", "TOKEN", "--tenant", "a", stdin="wrong")

    assert "This replaces" in host.run("data", "import", "backup", status=1).stderr
    assert host.notes() == ["damaged"] * 3
    host.run("data", "import", "-", "--tenant", "a", "--yes", stdin=backup.read_text())
    assert host.notes() == ["note of a-ann", "note of a-amy", "damaged"]
    assert (ann.ok("probe_keys"), token_sent(ann, api)) == (["note"], "the value of a")


def test_an_export_that_is_damaged_or_empty_changes_nothing(host):
    whole = host.run("data", "export", "-").stdout
    lines = whole.splitlines(keepends=True)
    host.run("data", "delete", "--all", "--yes")
    for text, cause in [
        ("".join(lines[:-1]), "the file is cut short"),
        ("".join(lines[:-2] + lines[-1:]), "records, and has"),
        (whole.replace("note of b-ann", "note of b-amy"), "has been damaged or changed"),
        (whole + whole, "something follows the end"),
        (whole.replace('"toolbay-export":1', '"toolbay-export":2'), "a newer Toolbay wrote it"),
        ("name,value\n", "it is not a file that `toolbay data export` wrote"),
    ]:
        assert cause in host.run("data", "import", "-", stdin=text, status=2).stderr
    assert usage(host) == set()
    (host.folder / "backup").write_text(whole)
    assert "nothing to export" in host.run("data", "export", "backup", "--yes", status=2).stderr
    host.run("data", "import", "backup")
    assert usage(host) == EVERYTHING


def test_a_restore_gives_nothing_to_a_later_tenant_of_the_same_name(host, api):
    host.run("data", "export", "backup")
    host.run("tenant", "remove", "a", "--yes")
    host.run("grant", "probe", "--tenant", "a")
    successor = host.connect("http", url=host.url, key=new_key(host, host.url, "a", "ann"))
    rotated = host.connect("http", url=host.url, key=new_key(host, host.url, "b", "ann", "--replace"))
    put(rotated, "damaged")
    assert "a is left out" in host.run("data", "import", "backup", "--yes", status=1).stderr
    assert (got(successor), got(rotated)) == (None, "note of b-ann")
    assert "it is not set" in token_failure(successor, api)
    host.run("data", "import", "backup", "--same-tenants", "--yes")
    assert got(successor) == "note of a-ann"


def test_a_restore_of_a_removed_tenant_does_not_free_its_name(host):
    host.run("data", "export", "backup")
    host.run("tenant", "remove", "a", "--yes")
    assert "The config has no tenant a" in host.run("data", "import", "backup", "--tenant", "a").stderr
    host.configure(host.config.read_text() + "[tenants.a]\n")
    assert "an earlier tenant named a" in host.run("key", "add", "a", "new", status=2).stderr


def test_a_restore_on_a_new_machine_needs_the_key_and_breaks_no_secret_without_it(bay, api):
    bay.install("probe", config=f'folders = ["{bay.plugins}"]\n' + STORAGE + sends_token_to(api))
    bay.run("secret", "set", "TOKEN", stdin="from the backup")
    put(bay.connect(), "kept")
    bay.run("data", "export", "backup")
    bay.env["XDG_DATA_HOME"] = str(bay.folder / "new")
    bay.run("secret", "set", "TOKEN", stdin="works here")
    key_file = bay.folder / "new/toolbay/secrets.key"
    assert f"as a line of {key_file}" in bay.run("data", "import", "backup", "--yes", status=1).stderr
    client = bay.connect()
    assert (got(client), token_sent(client, api)) == ("kept", "works here")
    key_file.write_text(key_file.read_text() + bay.plugins.with_name("secrets.key").read_text())
    bay.run("data", "import", "backup", "--yes")
    assert token_sent(client, api) == "from the backup"


def test_a_new_secrets_key_does_not_break_the_running_host(host, api):
    host.env["KEY"] = "k" * 32
    host.configure('secrets-key = { env = "KEY" }\n' + host.config.read_text())
    host.logged("reloaded the config")
    host.run("tenant", "list")
    assert token_sent(host.users["a-ann"], api) == "the value of a"


def test_a_key_that_cannot_be_printed_replaces_nothing(host):
    before = host.config.read_text()
    with open("/dev/full", "w") as full:
        done = subprocess.run([TOOLBAY, "key", "add", "a", "ann", "--replace"], env=host.env, stdout=full)
    assert (done.returncode, host.config.read_text()) == (2, before)
    assert "has no key in a" in host.run("key", "add", "a", "anne", "--overlap", "1h", status=2).stderr


def test_suspending_the_template_reaches_its_followers_and_a_typo_is_pointed_out(bay):
    url = bay.configure(tenant("*", "") + tenant("acme", "template = true", "ci")).listen()
    assert "Did you mean acme?" in bay.run("tenant", "suspend", "acmee").stderr
    bay.run("tenant", "suspend", "*")
    eventually(lambda: status(url, "acme-ci") == 403)
    assert "suspended through the template" in bay.run("tenant", "resume", "acme", status=2).stderr


def test_removing_a_tenant_from_a_copied_config_leaves_the_live_folder(bay):
    (bay.home / "data").mkdir()
    bay.install(
        "probe", config=tenant("a", 'plugins.probe.write = [{ path = "~/data/{tenant}", at = "/data" }]', "ann")
    )
    bay.connect("http", key="a-ann").ok("probe_write", path="/data/file", text="live")
    (bay.folder / "copy.toml").write_text(bay.config.read_text())
    assert "is left as it is" in bay.run("tenant", "remove", "a", "--yes", "--config", "copy.toml").stderr
    assert (bay.home / "data/a/file").read_text() == "live"


def test_data_goes_from_sqlite_to_postgres_and_back_unchanged(bay, postgres):
    client = bay.install("probe", config=STORAGE).connect()
    small = {f"k\0é{number}": f"{number}\n" for number in range(4500)}
    client.ok("probe_batch", bucket="many", set=small, delete=[], get=[])
    for name in "abc":
        client.ok("probe_set", key=name, value=name, times=5_000_000)
    exported = bay.run("data", "export", "-").stdout
    assert exported.count('{"entry":') == 4503
    for name, text in [("postgres.toml", f'database = "{postgres.new_database()}"'), ("sqlite.toml", "")]:
        (bay.folder / name).write_text(text)
        bay.run("data", "import", "-", "--config", name, stdin=exported)
        assert bay.run("data", "export", "-", "--config", name).stdout == exported
        sizes = [json.loads(bay.run("data", "usage", "--json", *each).stdout) for each in ([], ["--config", name])]
        assert sizes[0]["storage"] == sizes[1]["storage"]


def test_a_suspended_tenant_is_shut_out_and_loses_nothing(host):
    before = host.config.read_text()
    host.run("tenant", "suspend", "a")
    eventually(lambda: status(host.url, "a-ann") == 403)
    assert "suspended" in post(host.url, "tools/list", key="a-amy").text and status(host.url, "b-ann") == 200
    assert [line.split()[:3] for line in host.run("tenant", "list").stdout.splitlines()[1:]] == [
        ["a", "suspended", "2"],
        ["b", "active", "1"],
    ]
    host.run("tenant", "resume", "a")
    eventually(lambda: status(host.url, "a-ann") == 200)
    assert got(host.users["a-ann"]) == "note of a-ann" and host.config.read_text() == before
    for command in ("suspend", "resume", "remove"):
        assert "there is no tenant c" in host.run("tenant", command, "c", status=2).stderr


def test_a_removed_tenants_name_is_free_for_another(host, api):
    host.users["a-ann"].ok("probe_write", path="/data/file", text="of the first a")
    host.run("tenant", "remove", "a", "--yes")
    eventually(lambda: status(host.url, "a-ann") == 401)
    assert usage(host) == {("b", "key:ann", "probe")} and not files_with(host, "note of a-")
    (aside,) = (host.home / "data").glob("a%removed-*")
    assert (aside / "file").read_text() == "of the first a"

    host.run("grant", "probe", "--tenant", "a")
    client = host.connect("http", url=host.url, key=new_key(host, host.url, "a", "ann"))
    assert got(client) is None and "it is not set" in token_failure(client, api)
    assert "No such file" in client.failure("probe_read", path="/data/file")


def test_a_tenant_that_is_removed_without_its_data_can_return(host):
    for name in "ab":
        host.run("tenant", "remove", name, "--keep-data", "--yes")
    assert {each["status"] for each in json.loads(host.run("tenant", "list", "--json").stdout)} == {"gone"}
    assert status(host.listen(), None) == 401
    host.run("tenant", "resume", "a")
    host.run("grant", "probe", "--tenant", "a")
    key = new_key(host, host.url, "a", "ann", "--keep-data")
    assert got(host.connect("http", url=host.url, key=key)) == "note of a-ann"


def test_a_new_key_can_overlap_the_old_until_that_expires(host):
    key = new_key(host, host.url, "a", "ann", "--overlap", "24h", "--expires", "2999-01-31")
    assert got(host.connect("http", url=host.url, key=key)) == got(host.users["a-ann"]) == "note of a-ann"
    old, new = (each for each in json.loads(host.run("key", "list", "a", "--json").stdout) if each["subject"] == "ann")
    assert (old["created"], new["expires"]) == (None, "2999-01-31T00:00:00Z") and new["created"] < old["expires"]

    host.configure(host.config.read_text().replace(old["expires"], "2020-01-01"))
    eventually(lambda: "this key has expired" in post(host.url, "tools/list", key="a-ann").text)
    assert "expired 2020-01-01T00:00:00Z" in host.run("key", "list").stdout
    host.run("key", "revoke", "a", "ann", "--digest", old["digest"][:19])
    assert old["digest"] not in host.config.read_text() and status(host.url, key) == 200
    assert "expired already" in host.run("key", "add", "a", "bob", "--expires", "2020-01-01", status=2).stderr


def test_a_subjects_own_secret_takes_the_place_of_the_tenants(host, api):
    ann, amy, other_ann = host.users.values()
    host.run("secret", "set", "TOKEN", "--tenant", "a", "--subject", "ann", stdin="ann's own")
    assert [token_sent(client, api) for client in (ann, amy)] == ["ann's own", "the value of a"]
    assert "it is not set" in token_failure(other_ann, api)
    host.run("secret", "remove", "TOKEN", "--tenant", "a")
    assert "toolbay secret set TOKEN --tenant a --subject key:amy" in token_failure(amy, api)
    assert token_sent(ann, api) == "ann's own" and not files_with(host, "ann's own")


def test_stored_secrets_reach_every_replica_that_has_the_key(bay, postgres, api):
    database = postgres.new_database()
    text = f'database = "{database}"\nfolders = ["{bay.plugins}"]\n' + tenant("a", sends_token_to(api), "ann")
    bay.install("probe", config=text).run("secret", "set", "TOKEN", "--tenant", "a", stdin="first value")
    assert "first value" not in sql(database, "SELECT encode(sealed, 'escape') FROM toolbay.secrets")

    bay.env["XDG_DATA_HOME"] = str(bay.folder / "another machine")
    assert "a key that this host does not have" in token_failure(bay.connect("http", key="a-ann"), api)
    assert "secrets-key" in bay.run("secret", "set", "OTHER", "--tenant", "a", stdin="value", status=2).stderr

    bay.env["KEY"] = "0123456789abcdef" * 2
    replica = bay.configure('secrets-key = { env = "KEY" }\n' + text).connect("http", key="a-ann")
    del bay.env["XDG_DATA_HOME"]
    bay.listen()
    eventually(
        lambda: not replica.call("probe_request", url=api.url, headers={"authorization": PLACEHOLDER})["isError"]
    )
    assert token_sent(replica, api) == "first value"
    bay.run("secret", "set", "TOKEN", "--tenant", "a", stdin="second value")
    assert token_sent(replica, api) == "second value"


def test_the_key_to_secrets_is_neither_written_in_the_config_nor_granted(bay):
    refusal = bay.configure('secrets-key = "0123456789abcdef"').run("check", status=2).stderr
    assert "never goes in the config" in refusal and "0123" not in refusal
    bay.configure('secrets-key = { file = "~/keys/key" }\nplugins.probe.read = ["~/keys"]')
    assert "the key to stored secrets" in bay.run("check", status=2).stderr


def test_the_steps_in_the_hosting_guide(bay, database, mock):
    guide = (ROOT / "docs/hosting.md").read_text()
    bay.env["PATH"] = f"{TOOLBAY.parent}:{bay.env['PATH']}"
    config = ["--config", "toolbay.toml"]

    def follow(heading):
        steps = re.search(f"## {heading}\n.*?```sh\n(.*?)```", guide, re.DOTALL)[1]
        return subprocess.check_output(["sh", "-ec", steps], env=bay.env, cwd=bay.folder, text=True)

    def version():
        return with_manifest(wasm("probe").read_bytes(), version=site.version)

    site = mock({"/github.wasm": lambda _: (200, {}, version())})
    site.version = "1"
    (bay.folder / "toolbay.toml").write_text(database + tenant("acme", "", "ci") + tenant("globex", "", "ci"))
    bay.run("add", f"{site.url}/github.wasm", "--tenant", "acme", "--storage", "--yes", *config)
    url = bay.listen(*config)
    client = bay.connect("http", url=url, key="acme-ci")
    client.ok("github_set", key="note", value="good")
    assert "storage of github" in follow("Backup")

    def served_digest():
        client.ok("github_set", key="note", value="damaged")
        return bay.audit(1)[-1]["digest"]

    first = served_digest()
    site.version = "2"
    bay.run("update", "--yes", *config)
    eventually(lambda: served_digest() != first)
    follow("Rollback")
    eventually(lambda: served_digest() == first)
    follow("Restore")
    assert client.ok("github_get", key="note")["value"] == "good"

    assert [line.split()[0] for line in follow("Offboarding").splitlines()] == ["TENANT", "globex"]
    eventually(lambda: status(url, "acme-ci") == 401)
    assert usage(bay, *config) == set() and "good" in (bay.folder / "acme.jsonl").read_text()
