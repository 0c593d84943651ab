"""What release 0.1.0 stored opens under each config that used it."""

import hashlib
import json
import shutil

import pytest
from harness import ROOT, tenant, wasm
from harness.issuer import Issuer
from harness.services import sql
from harness.stored import STORAGE, files_with, got, put, sends_token_to, sqlite, sqlite_file, token_sent, usage

SOURCE = f'plugins.probe.source = "{wasm("probe")}"\n'
# Its folder's name is a digest, since the escaped name would be too long.
LONG_NAME = "株式会社" * 4


def first_schema(kind, notes):
    """The script that makes a database of version 1, in which each (tenant, subject) has this note for the probe."""
    script = (ROOT / f"tests/stored/{kind}-1.sql").read_text()
    prefix = "toolbay." if kind == "postgres" else ""
    for id, ((tenant_name, subject), note) in enumerate(notes.items(), 2):
        value = json.dumps(note).encode().hex()
        value = f"'\\x{value}'" if kind == "postgres" else f"X'{value}'"
        script += f"""INSERT INTO {prefix}spaces (tenant, plugin, subject, used)
            VALUES ('{tenant_name}', 'probe', '{subject}', {77 + len(note)});
            INSERT INTO {prefix}entries VALUES ({id}, 'default', 'note', {value});"""
    return script


def store_secret(bay, folder, value):
    file = bay.plugins.with_name("secrets") / folder / "TOKEN"
    file.parent.mkdir(parents=True)
    file.write_text(value)


def config(bay, name, text):
    (bay.home / name).write_text(SOURCE + text)
    return ["--config", bay.home / name]


def test_each_config_gets_its_own_copy(bay, api):
    sqlite(sqlite_file(bay), first_schema("sqlite", {("default", ""): "from before"}))
    store_secret(bay, "default", "old token")
    first, second = (config(bay, name, STORAGE + sends_token_to(api)) for name in ("first.toml", "second.toml"))
    client = bay.connect(serve=first)
    assert (got(client), token_sent(client, api)) == ("from before", "old token")
    assert files_with(bay, "old token") == ["TOKEN"]
    put(client, "changed")
    assert "data delete --from 0.1.0" in bay.run("data", "delete", "--all", "--yes", *first).stderr

    client = bay.connect(serve=second)
    assert (got(client), token_sent(client, api)) == ("from before", "old token")
    assert got(bay.connect(serve=first)) is None

    later = config(bay, "later.toml", STORAGE)
    assert got(bay.connect(serve=later)) is None
    assert "toolbay data import --from 0.1.0" in bay.run("check", *later, status=1).stdout
    assert (
        "no config has taken a copy of 229 B" in bay.run("data", "delete", "--from", "0.1.0", *first, status=1).stderr
    )
    assert ("default", None, "memory") in usage(bay) - usage(bay, *second)
    assert "no config has taken" not in bay.run("data", "delete", "--from", "0.1.0", "--yes").stderr
    assert usage(bay, "--from", "0.1.0") == set() and got(client) == "from before"


def test_a_config_that_was_edited_since_keeps_its_tenants_or_is_told(bay):
    sqlite(
        sqlite_file(bay), first_schema("sqlite", {("acme", "ci"): "acme's", ("local", ""): "x", ("default", ""): "own"})
    )
    text = STORAGE + tenant("acme", "plugins.probe = {}", "ci") + tenant("local", "plugins.probe = {}")
    usage(bay, *config(bay, "staging.toml", text))
    prod = config(bay, "prod.toml", text)
    assert usage(bay, *prod) == {("acme", "key:ci", "probe")}
    assert "has no storage of probe for default and 1 more yet" in bay.run("tenant", "list", *prod).stderr
    assert got(bay.install("probe", config=STORAGE).connect()) == "own"


def test_another_configs_template_does_not_give_a_keys_data_to_a_token(bay):
    sqlite(sqlite_file(bay), first_schema("sqlite", {("acme", "ci"): "the key's", ("acme", "ann"): "a token's"}))
    oauth = 'http.url = "https://tools.example.com"\nhttp.oauth.issuer = "http://127.0.0.1:1"\n'
    staging = config(bay, "staging.toml", oauth + tenant("*", STORAGE))
    prod = config(bay, "prod.toml", oauth + tenant("acme", STORAGE, "ci"))
    assert usage(bay, *prod) == {("acme", "key:ci", "probe"), ("acme", "token:ann", "probe")}
    assert usage(bay, *staging) == {("acme", "token:ann", "probe")}
    assert "data import --from 0.1.0 --tenant acme --subject ci" in bay.run("tenant", "list", *staging).stderr
    bay.run("data", "import", "--from", "0.1.0", "--tenant", "acme", "--subject", "ci", *staging)
    assert bay.run("tenant", "list", *staging).stderr == ""


def test_a_config_that_had_its_storage_in_a_database_takes_none(bay, postgres):
    database = postgres.new_database()
    sql(database, first_schema("postgres", {("acme", "ci"): "its own"}))
    sqlite(sqlite_file(bay), first_schema("sqlite", {("acme", "ci"): "another config's"}))
    hosted = config(bay, "hosted.toml", f'database = "{database}"\n' + tenant("acme", STORAGE, "ci"))
    assert bay.run("tenant", "list", *hosted).stderr == ""
    assert got(bay.connect("http", key="acme-ci", serve=hosted)) == "its own"


def test_folders_from_before_the_upgrade_go_to_no_new_tenant_or_key(bay):
    sqlite(sqlite_file(bay), first_schema("sqlite", {}))
    for folder in ("gone/ci", "acme/ann"):
        (bay.home / "data" / folder).mkdir(parents=True)
        (bay.home / "data" / folder / "file").touch()
    oauth = 'http.url = "https://tools.example.com"\nhttp.oauth.issuer = "http://127.0.0.1:1"\n'
    bay.configure(oauth + tenant("acme", 'plugins.probe.write = ["~/data/{tenant}/{subject}"]', "ci"))
    assert f"left {bay.home}/data/gone" in bay.run("key", "add", "gone", "ci", status=2).stderr
    assert f"left {bay.home}/data/acme/ann" in bay.run("key", "add", "acme", "ann", status=2).stderr


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_file_that_is_run_by_its_path_gets_the_data_unless_a_plugin_of_its_name_is_installed(bay, is_installed):
    sqlite(sqlite_file(bay), first_schema("sqlite", {("default", ""): "from before"}))
    if is_installed:
        bay.install("probe", config=STORAGE)
    file = shutil.copy(wasm("probe"), bay.folder)
    assert got(bay.connect(serve=[file, "--storage"])) == (None if is_installed else "from before")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_each_subject_keeps_its_data_as_the_key_or_the_token_that_it_was(bay, api, request, kind):
    notes = {("acme", "ci"): "key", ("acme", "gone"): "retired", ("acme", "ann"): "token", ("acme", "key:ci"): "odd"}
    top = ""
    if kind == "postgres":
        database = request.getfixturevalue("postgres").new_database()
        top = f'database = "{database}"\n'
        sql(database, first_schema(kind, notes))
    else:
        sqlite(sqlite_file(bay), first_schema(kind, notes))
    store_secret(bay, "acme", "acme's token")
    (bay.home / "data/acme/ann").mkdir(parents=True)
    (bay.home / "data/acme/ann/file").write_text("ann's file")
    issuer = Issuer()
    request.addfinalizer(issuer.shutdown)
    issuer.audience = "https://tools.example.com"
    top += f'http.url = "{issuer.audience}"\nhttp.oauth = {{ issuer = "{issuer.url}", tenant-claim = "org" }}\n'
    folder = 'plugins.probe.write = [{ path = "~/data/{tenant}/{subject}", at = "/data" }]\n'
    bay.install(
        "probe", config=top + tenant("acme", f'retired = ["gone"]\n{STORAGE}{folder}{sends_token_to(api)}', "ci")
    )

    returning = bay.run("key", "add", "acme", "gone", "--keep-data").stdout.strip()
    namesake = bay.run("key", "add", "acme", "ann").stdout.strip()
    url = bay.listen()
    keys = [bay.connect("http", url=url, key=key) for key in ("acme-ci", returning, namesake)]
    tokens = [bay.connect("http", url=url, key=issuer.token(sub=name)) for name in ("ci", "gone", "ann", "key:ci")]
    assert [got(client) for client in keys + tokens] == ["key", "retired", None, None, None, "token", "odd"]
    assert "No such file" in keys[2].failure("probe_read", path="/data/file")
    assert tokens[2].ok("probe_read", path="/data/file") == "ann's file"
    assert token_sent(keys[0], api) == "acme's token"


def test_replicas_that_share_no_key_each_keep_their_secrets(bay, postgres, api):
    top = f'database = "{postgres.new_database()}"\nfolders = ["{bay.plugins}"]\n'
    bay.install("probe", config=top + tenant("acme", sends_token_to(api), "ci"))
    clients = []
    for machine in ("one", "two"):
        bay.env["XDG_DATA_HOME"] = str(bay.folder / machine)
        file = bay.folder / machine / "toolbay/secrets/acme/TOKEN"
        file.parent.mkdir(parents=True)
        file.write_text("old token\n")
        clients.append(bay.connect("http", key="acme-ci"))
    assert [token_sent(client, api) for client in clients] == ["old token"] * 2


def test_the_secrets_of_tenants_with_escaped_names_are_found(bay):
    store_secret(bay, "%41cme%20%49nc%2e", "value")
    (bay.plugins.with_name("secrets") / "default/old").mkdir(parents=True)
    store_secret(bay, "%sha256-" + hashlib.sha256(LONG_NAME.encode()).hexdigest(), "value")
    bay.configure(tenant("Acme Inc.", "") + tenant(LONG_NAME, ""))
    assert usage(bay) == {("Acme Inc.", None, "TOKEN"), (LONG_NAME, None, "TOKEN")}


def test_entries_whose_space_was_deleted_by_hand_go_to_nobody(bay):
    script = first_schema("sqlite", {("default", ""): "the leaver's"})
    sqlite(sqlite_file(bay), script + "DELETE FROM spaces WHERE plugin = 'probe'")
    client = bay.connect(serve=config(bay, "prod.toml", STORAGE))
    client.ok("probe_set", key="other", value="")
    assert client.ok("probe_keys") == ["other"]


def test_an_export_of_the_first_format_opens_whole(bay, api):
    stored = ROOT / "tests/stored"
    top = f'secrets-key = {{ file = "{stored}/export-1.key" }}\n'
    bay.install("probe", config=top + tenant("acme", STORAGE + sends_token_to(api), "ci"))
    bay.run("data", "import", stored / "export-1.jsonl")
    client = bay.connect("http", key="acme-ci")
    assert (got(client), token_sent(client, api)) == ("née Byron", "the stored value")
    # The tenant has a new id here, so its line and the checksum differ.
    assert (
        bay.run("data", "export", "-").stdout.splitlines()[2:-1]
        == (stored / "export-1.jsonl").read_text().splitlines()[2:-1]
    )
