"""A name is not an owner: neither a subject's nor a tenant's."""

import json
import subprocess

import pytest
from harness import eventually, tenant, text
from harness.issuer import Issuer
from harness.stored import STORAGE, got, new_key, put, sends_token_to, status, token_failure, token_sent, usage

FOLDER = 'plugins.probe.write = [{ path = "~/data/{tenant}/{subject}", at = "/data" }]\n'
HELD = "an earlier tenant of this name left data here"


@pytest.fixture
def bay(bay):
    (bay.home / "data").mkdir()
    return bay.install("probe", "showcase", config=" ")


@pytest.fixture
def issuer():
    issuer = Issuer()
    issuer.audience = "https://tools.example.com"
    issuer.table = f'http.url = "{issuer.audience}"\nhttp.oauth = {{ issuer = "{issuer.url}", tenant-claim = "org" }}\n'
    yield issuer
    issuer.shutdown()
    issuer.server_close()


def remember(client, note):
    put(client, note)
    client.ok("probe_write", path="/data/note", text=note)


def recall(client):
    """What it finds in storage, and in its folder."""
    file = client.call("probe_read", path="/data/note")
    return got(client), None if file.get("isError") else file["content"][0]["text"]


def test_a_token_never_gets_the_data_of_a_key_of_its_name(bay, database, issuer):
    base = database + issuer.table + tenant("*", STORAGE + FOLDER)
    with_key = base + tenant("acme", "template = true", "ci")
    url = bay.configure(with_key).listen()
    key, token = (bay.connect("http", url=url, key=key) for key in ("acme-ci", issuer.token(sub="ci")))
    assert recall(token) == (None, None)
    remember(key, "the key's")
    remember(token, "the token's")
    assert (bay.home / "data/acme/ci/note").read_text() == "the key's"
    assert (bay.home / "data/acme/token%3aci/note").read_text() == "the token's"
    assert {(line["subject"], line["credential"]) for line in bay.audit(8)} == {("ci", "key"), ("ci", "token")}

    bay.configure(base)
    eventually(lambda: status(url, "acme-ci") == 401)
    assert recall(token) == ("the token's", "the token's")
    assert recall(bay.connect("http", key=issuer.token(sub="ci"))) == ("the token's", "the token's")
    bay.configure(with_key)
    eventually(lambda: status(url, "acme-ci") == 200)
    assert recall(key) == ("the key's", "the key's")


def test_a_later_key_does_not_get_the_data_of_a_token(bay, database, issuer):
    url = bay.configure(database + issuer.table + tenant("*", STORAGE + FOLDER)).listen()
    token = bay.connect("http", url=url, key=issuer.token(sub="ann"))
    remember(token, "the token's")
    key = bay.connect("http", url=url, key=new_key(bay, url, "acme", "ann"))
    assert recall(key) == (None, None)
    remember(key, "the key's")
    assert recall(token) == ("the token's", "the token's")
    assert sorted(folder.name for folder in (bay.home / "data/acme").iterdir()) == ["ann", "key%3aann"]
    assert usage(bay, "--subject", "ann") == {("acme", "key:ann", "probe"), ("acme", "token:ann", "probe")}
    assert usage(bay, "--subject", "key:ann") == {("acme", "key:ann", "probe")}


def test_a_revoked_keys_name_is_reused_only_when_asked(bay, database):
    url = bay.configure(database + tenant("acme", STORAGE + FOLDER, "ci")).listen()
    remember(bay.connect("http", url=url, key="acme-ci"), "the first key's")
    bay.run("key", "revoke", "acme", "ci")
    refusal = bay.run("key", "add", "acme", "ci", status=2).stderr
    assert "an earlier user named ci left" in refusal and str(bay.home / "data/acme/ci") in refusal
    assert "an earlier user" in bay.run("key", "add", "acme", "ci", "--replace", status=2).stderr
    client = bay.connect("http", url=url, key=new_key(bay, url, "acme", "ci", "--keep-data"))
    assert recall(client) == ("the first key's", "the first key's")


@pytest.fixture
def left(bay, database, api):
    """A host from whose config acme has been deleted by hand. `left.table(subject)` is a config that has it again."""
    base = database + STORAGE + FOLDER + sends_token_to(api) + tenant("other", "", "bob")
    bay.table = lambda subject: base + tenant("acme", "plugins.probe = {}", subject)
    bay.url = bay.configure(bay.table("old")).listen()
    bay.run("secret", "set", "TOKEN", "--tenant", "acme", stdin="the old token")
    remember(bay.connect("http", url=bay.url, key="acme-old"), "the old customer's")
    bay.configure(base)
    eventually(lambda: status(bay.url, "acme-old") == 401)
    return bay


def returning(bay, subject):
    bay.configure(bay.table(subject))
    eventually(lambda: status(bay.url, f"acme-{subject}") == 200)
    return bay.connect("http", url=bay.url, key=f"acme-{subject}")


def test_a_table_that_is_put_back_has_its_data(left, api):
    client = returning(left, "old")
    assert recall(client) == ("the old customer's", "the old customer's")
    assert token_sent(client, api) == "the old token"


def test_a_new_tenant_of_an_old_name_is_held_until_the_data_has_gone(left, api):
    client = returning(left, "new")
    assert HELD in client.failure("probe_get", key="note") and HELD in token_failure(client, api)
    refusal = client.failure("probe_write", path="/data/note", text="")
    assert HELD in refusal and str(left.home) not in refusal
    assert "toolbay tenant resume acme" in left.logged("an earlier tenant named acme")
    statuses = {each["tenant"]: each["status"] for each in json.loads(left.run("tenant", "list", "--json").stdout)}
    assert statuses == {"acme": "held", "other": "active"}

    left.run("data", "delete", "--tenant", "acme", "--yes")
    assert "move those files away" in left.run("check", status=1).stdout
    (left.home / "data/acme").rename(left.home / "data/aside")
    eventually(lambda: not client.call("probe_get", key="note")["isError"])
    assert "it is not set" in token_failure(client, api) and not api.requests


def test_a_held_tenant_can_be_given_the_data(left, api):
    client = returning(left, "new")
    assert HELD in token_failure(client, api)
    assert "acme now has what was kept" in left.run("tenant", "resume", "acme").stderr
    eventually(lambda: not client.call("probe_get", key="note")["isError"])
    assert token_sent(client, api) == "the old token"


def test_commands_refuse_an_old_name_even_if_no_host_saw_it_go(bay, database):
    bay.configure(database + tenant("acme", STORAGE, "ci") + tenant("other", ""))
    put(bay.connect("http", key="acme-ci"), "the old customer's")
    bay.stop()
    before = bay.configure(database + tenant("other", "")).config.read_text()
    for command in (
        ["key", "add", "acme", "ci"],
        ["grant", "probe", "--tenant", "acme"],
        ["secret", "set", "TOKEN", "--tenant", "acme"],
    ):
        assert "an earlier tenant named acme left" in bay.run(*command, stdin="value", status=2).stderr
    assert bay.config.read_text() == before
    bay.run("data", "delete", "--tenant", "acme", "--yes")
    bay.run("grant", "probe", "--tenant", "acme", "--storage")
    assert got(bay.connect("http", key=bay.run("key", "add", "acme", "ci").stdout.strip())) is None


def test_a_folder_holds_the_name_even_if_its_grant_went_with_the_table(bay, database):
    bay.configure(database + tenant("acme", FOLDER, "ci"))
    bay.connect("http", key="acme-ci").ok("probe_write", path="/data/note", text="")
    bay.run("tenant", "remove", "acme", "--keep-data", "--yes")
    assert f"left {bay.home}/data/acme" in bay.run("key", "add", "acme", "new", status=2).stderr


@pytest.mark.parametrize("has_storage", [False, True])
def test_a_tenant_that_left_stays_gone_after_a_move_to_postgres(bay, postgres, has_storage):
    line = f'database = "{postgres.new_database()}"\n'
    if has_storage:
        put(bay.configure(line + STORAGE).connect(), "the database's")
        bay.stop()
    bay.configure(tenant("acme", "", "ci")).run("secret", "set", "TOKEN", "--tenant", "acme", stdin="old")
    bay.run("tenant", "remove", "acme", "--keep-data", "--yes")
    bay.configure(line + "[tenants.acme]")
    if has_storage:
        bay.run("key", "add", "acme", "new")
        assert usage(bay, "--tenant", "acme") == set() and "SQLite has 1 secret" in bay.run("tenant", "list").stderr
    else:
        assert "an earlier tenant named acme left 1 secret" in bay.run("key", "add", "acme", "new", status=2).stderr


def test_a_tenant_that_falls_to_a_template_without_its_issuer_is_held_until_resumed(bay):
    bay.configure(tenant("*", "") + tenant("acme", "", "ci")).run("secret", "set", "T", "--tenant", "acme", stdin="old")
    bay.run("tenant", "remove", "acme", "--keep-data", "--yes")
    assert "an earlier tenant named acme" in bay.run("key", "add", "acme", "new", status=2).stderr
    assert "now has what was kept" in bay.run("tenant", "resume", "acme").stderr
    bay.run("key", "add", "acme", "new")


def test_a_secret_alone_holds_the_name_of_a_templates_tenant(bay, issuer):
    bay.configure(issuer.table + tenant("*", "")).run("secret", "set", "T", "--tenant", "acme", stdin="old")
    bay.configure(tenant("other", ""))
    assert "an earlier tenant named acme" in bay.run("key", "add", "acme", "new", status=2).stderr


def test_a_moved_config_remembers_who_its_tenants_are(bay):
    old = ["--config", bay.home / "old.toml"]
    new = ["--config", bay.home / "new.toml"]
    kept = 'plugins.probe.secrets.TOKEN.hosts = ["example.com"]\n' + tenant("kept", "plugins.probe = {}", "ci")
    old[1].write_text(FOLDER + kept + tenant("acme", "plugins.probe = {}", "ci"))
    bay.run("secret", "set", "TOKEN", "--tenant", "kept", *old, stdin="value")
    bay.run("data", "export", "backup", *old)
    (bay.home / "data/acme/ci").mkdir(parents=True)
    bay.run("tenant", "remove", "acme", "--keep-data", "--yes", *old)
    old[1].write_text(old[1].read_text() + tenant("acme", "plugins.probe = {}", "new"))
    old[1].rename(new[1])
    bay.run("data", "import", "--from", old[1], *new)
    assert "held" in bay.run("tenant", "list", *new).stdout
    bay.run("key", "add", "kept", "ci", "--replace", *new)
    bay.run("data", "import", "backup", "--yes", *new)


def test_a_running_host_follows_the_names_that_a_restore_brings(bay, issuer):
    url = bay.configure(f'folders = ["{bay.plugins}"]\n' + issuer.table + tenant("*", STORAGE + FOLDER)).listen()
    remember(bay.connect("http", url=url, key=issuer.token(sub="ann")), "the token's")
    key = new_key(bay, url, "acme", "ann")
    bay.run("data", "export", "backup")
    bay.env["XDG_DATA_HOME"] = str(bay.folder / "new")
    client = bay.connect("http", key=key)
    assert got(client) is None
    bay.run("data", "import", "backup")
    assert eventually(lambda: recall(client) == (None, None))


def test_a_secret_can_be_set_before_its_tenant_is_made(bay, database, api):
    url = bay.configure(database + sends_token_to(api) + tenant("other", "")).listen()
    bay.run("secret", "set", "TOKEN", "--tenant", "acme", stdin="early")
    bay.run("grant", "probe", "--tenant", "acme")
    assert token_sent(bay.connect("http", url=url, key=new_key(bay, url, "acme", "ci")), api) == "early"


def test_all_of_a_tenants_subjects_together_have_a_quota(bay, database):
    settings = 'plugins.probe.storage = "1MiB"\nquota.storage = "1500KiB"'
    url = bay.configure(database + tenant("a", settings, "ann", "amy") + tenant("b", settings, "bob")).listen()
    ann, amy, bob = (bay.connect("http", url=url, key=key) for key in ("a-ann", "a-amy", "b-bob"))
    large = {"key": "note", "value": "x", "times": 900_000}
    ann.ok("probe_set", **large)
    assert "(quota.storage)" in amy.failure("probe_set", **large)
    bob.ok("probe_set", **large)
    put(ann, "small")
    amy.ok("probe_set", **large)


def test_a_tenants_storage_leaves_room_on_a_small_disk_for_others(bay):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this machine allows no user namespaces, in which to mount a small disk")
    (disk := bay.folder / "disk").mkdir()
    bay.env["XDG_DATA_HOME"] = str(disk)
    bay.configure(f'folders = ["{bay.plugins}"]\n' + tenant("a", STORAGE, "ann") + tenant("b", STORAGE, "bob"))
    url = bay.listen(prefix=["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=20m none "$0" && exec "$@"', disk])
    ann, bob = (bay.connect("http", url=url, key=key) for key in ("a-ann", "b-bob"))
    for size in (500_000, 20_000):
        results = [ann.call("probe_set", key=f"{size}-{number}", value="x", times=size) for number in range(100)]
        assert "the host's disk is nearly full" in text(results[-1])
    for number in range(200):
        put(bob, str(number))
    assert got(bob) == "199"
