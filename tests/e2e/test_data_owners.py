"""Each config, and each plugin file that is run by its path, has its own storage and secrets."""

import contextlib
import shutil
import sqlite3

import pytest
from harness import eventually, tenant, wasm
from harness.services import sql
from harness.stored import (
    STORAGE,
    files_with,
    got,
    put,
    sends_token_to,
    sqlite,
    sqlite_file,
    token_failure,
    token_sent,
    usage,
)

SOURCE = f'plugins.probe.source = "{wasm("probe")}"\n'


def config(bay, name, text=""):
    file = bay.home / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(SOURCE + STORAGE + text)
    return file


def client_of(bay, file):
    return bay.connect(serve=["--config", file])


def test_two_configs_touch_neither_each_others_storage_nor_secrets(bay, api):
    prod, staging = (config(bay, name, sends_token_to(api)) for name in ("prod.toml", "staging.toml"))
    bay.run("secret", "set", "TOKEN", "--config", prod, stdin="live")
    live, trial = client_of(bay, prod), client_of(bay, staging)
    put(live, "production")
    assert got(trial) is None
    assert token_failure(trial, api).endswith(f"run: toolbay secret set TOKEN --config '{staging}'")
    put(trial, "trial")
    bay.run("secret", "remove", "TOKEN", "--config", staging, status=2)
    bay.run("remove", "probe", "--delete-data", "--yes", "--config", staging)
    assert usage(bay, "--config", staging) == set()
    assert (got(live), token_sent(live, api)) == ("production", "live")


def test_a_config_can_name_another_whose_data_it_shares(bay):
    put(client_of(bay, config(bay, "prod.toml")), "shared")
    assert got(client_of(bay, config(bay, "other.toml", 'data = "prod.toml"'))) == "shared"


def test_a_config_is_the_same_by_any_path_and_when_a_link_to_it_is_swapped(bay):
    first, second = (config(bay, f"{release}/toolbay.toml") for release in "12")
    link = bay.home / "current"
    link.symlink_to(first.parent)
    put(client_of(bay, link / "toolbay.toml"), "kept")
    assert got(client_of(bay, bay.home / "2/../1/toolbay.toml")) == "kept"
    link.unlink()
    link.symlink_to(second.parent)
    shutil.rmtree(first.parent)
    assert got(client_of(bay, link / "toolbay.toml")) == "kept"


def test_a_moved_config_does_not_start_until_it_is_told_about_its_data(bay, api):
    old = config(bay, "old.toml", sends_token_to(api))
    bay.run("secret", "set", "TOKEN", "--config", old, stdin="mine")
    put(client_of(bay, old), "kept")
    new = old.rename(bay.home / "new.toml")
    for command in (["serve"], ["grant", "probe", "--env", "A=b"], ["data", "usage"]):
        assert "toolbay data import --from '~/old.toml'" in bay.run(*command, "--config", new, status=2).stderr
    assert "~/old.toml, which has gone" in bay.run("check", "--config", new, status=1).stdout
    assert "which has gone" in bay.run("call", "probe_get", "key=note", "--config", new, status=1).stderr

    assert "still serves it" in bay.run("data", "import", "--from", old, "--config", new, status=2).stderr
    bay.stop()
    bay.run("data", "import", "--from", "~/old.toml", "--config", new)
    client = client_of(bay, new)
    assert (got(client), token_sent(client, api)) == ("kept", "mine")

    put(client, "newer")
    bay.stop()
    new.rename(old)
    assert "--from '~/new.toml'" in bay.run("serve", "--config", old, status=2).stderr
    bay.run("data", "import", "--from", new, "--config", old)
    assert got(client_of(bay, old)) == "newer"
    bay.run("data", "delete", "--all", "--yes", "--config", old)
    assert not files_with(bay, '"kept"') and not files_with(bay, '"newer"')


def test_a_config_that_only_looks_moved_can_start_empty(bay):
    old = config(bay, "old.toml")
    put(client_of(bay, old), "the old one's")
    new = old.rename(bay.home / "new.toml")
    line = bay.run("serve", "--config", new, status=2).stderr.rpartition("to start empty: ")[2]
    new.write_text(line + new.read_text())
    assert got(client_of(bay, new)) is None


def test_a_copied_config_starts_empty_and_says_so(bay):
    put(client_of(bay, config(bay, "prod.toml")), "production")
    copy = config(bay, "copy.toml")
    assert got(client_of(bay, copy)) is None
    bay.logged("~/copy.toml has no storage of probe yet, and ~/prod.toml has its own")
    assert "toolbay data import --from '~/prod.toml'" in bay.run("check", "--config", copy, status=1).stdout


def test_a_file_that_only_has_a_plugins_name_gets_none_of_its_data(bay, api):
    put(bay.install("probe", config=STORAGE).connect(), "installed")
    first, second = (shutil.copy(wasm("probe"), folder) for folder in (bay.folder, bay.home))
    by_path = bay.connect(serve=[first, "--storage"])
    assert got(by_path) is None
    put(by_path, "first")
    assert [got(bay.connect(serve=[file, "--storage"])) for file in (first, second)] == ["first", None]
    assert got(bay.connect()) == "installed"

    bay.run("data", "import", "--from", first, "--to", second)
    assert got(bay.connect(serve=[second, "--storage"])) == "first"
    bay.run("secret", "set", "TOKEN", stdin="stored")
    assert token_sent(bay.connect(serve=[first, "--network", api.url, "--secret", f"TOKEN@{api.url}"]), api) == "stored"


def test_a_space_that_is_deleted_by_hand_leaves_nothing_for_the_next_user(bay):
    url = bay.install("probe", config=tenant("a", STORAGE, "leaver") + tenant("b", STORAGE, "new")).listen()
    put(bay.connect("http", url=url, key="a-leaver"), "the leaver's")
    sqlite(sqlite_file(bay), "DELETE FROM spaces")
    newcomer = bay.connect("http", url=url, key="b-new")
    newcomer.ok("probe_set", key="other", value="")
    assert newcomer.ok("probe_keys") == ["other"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_after_a_clean_stop_the_file_alone_is_a_backup(bay, transport):
    put(bay.install("probe", config=STORAGE).connect(transport), "monday")
    bay.stop()
    backup = shutil.copy(sqlite_file(bay), bay.folder / "backup")
    client = bay.connect(transport)
    for number in range(20):
        client.ok("probe_set", key="note" if number == 0 else str(number), value="tuesday", times=20_000)
    bay.stop()
    assert not list(sqlite_file(bay).parent.glob("storage.sqlite-*"))
    shutil.copy(backup, sqlite_file(bay))
    client = bay.connect(transport)
    assert (client.ok("probe_keys"), got(client)) == (["note"], "monday")


def test_a_config_that_is_given_a_database_brings_its_data_along(bay, postgres, api):
    text = tenant("a", STORAGE + sends_token_to(api), "ann")
    bay.install("probe", config=text).run("secret", "set", "TOKEN", "--tenant", "a", stdin="upstream")
    put(bay.connect("http", key="a-ann"), "from SQLite")
    bay.stop()
    database = postgres.new_database()
    bay.configure(f'database = "{database}"\n{text}')
    client = bay.connect("http", key="a-ann")
    assert (got(client), token_sent(client, api)) == ("from SQLite", "upstream")
    assert sql(database, "SELECT subject FROM toolbay.spaces") == "key:ann"
    put(client, "in PostgreSQL")
    assert got(bay.connect("http", key="a-ann")) == "in PostgreSQL"

    bay.configure(text)
    assert "has no secret TOKEN or storage of probe for a yet" in bay.run("check", status=1).stdout
    bay.configure(f'database = "{database}"\n{text}')
    assert files_with(bay, "from SQLite")
    bay.run("remove", "probe", "--delete-data", "--yes")
    assert not files_with(bay, "from SQLite") and sql(database, "SELECT count(*) FROM toolbay.entries") == "0"


def test_data_stays_in_sqlite_while_a_host_serves_it_from_there(bay, postgres):
    text = tenant("a", STORAGE, "ann")
    old = bay.install("probe", config=text).connect("http", key="a-ann")
    put(old, "early")
    bay.configure(f'database = "{postgres.new_database()}"\n{text}')
    assert "still serves this config's data from SQLite" in bay.run("tenant", "list").stderr
    new = bay.connect("http", key="a-ann")
    assert "the database is not available" in new.failure("probe_get", key="note")
    assert got(old) == "early"
    put(old, "late")
    bay.processes[0].terminate()
    bay.processes[0].wait()
    assert got(new) == "late"


def test_a_host_whose_config_has_lost_its_database_takes_nothing_from_sqlite(bay, postgres):
    database = postgres.new_database()
    client = bay.install("probe", config=f'database = "{database}"\n{STORAGE}').connect()
    put(client, "in PostgreSQL")
    bay.configure(STORAGE).logged("reloaded the config")
    bay.run("secret", "set", "TOKEN", stdin="for SQLite")
    bay.configure(STORAGE + "# changed")
    eventually(lambda: bay.log.count("reloaded the config") == 2)
    assert got(client) == "in PostgreSQL"
    assert sql(database, "SELECT count(*) FROM toolbay.secrets") == "0"
    assert usage(bay) == {("default", None, "TOKEN")}


def test_a_database_that_has_storage_keeps_it_and_what_is_left_behind_is_named(bay, postgres):
    line = f'database = "{postgres.new_database()}"\n'
    put(client_of(bay, config(bay, "other.toml", line)), "the database's")
    put(bay.install("probe", config=STORAGE).connect(), "left behind")
    bay.stop()
    client = bay.configure(line + STORAGE).connect()
    assert got(client) == "the database's"
    assert "toolbay data import --from '~/.config/toolbay/toolbay.toml'" in bay.logged("SQLite has")
    bay.run("data", "import", "--from", bay.config, "--yes")
    assert got(client) == "left behind"
    assert "SQLite has" not in bay.run("tenant", "list").stderr


def test_a_secret_that_differs_from_the_databases_stays_behind_and_is_named(bay, postgres, api):
    line = f'database = "{postgres.new_database()}"\n'
    bay.install("probe", config=line + sends_token_to(api)).run("secret", "set", "TOKEN", stdin="old")
    bay.configure(sends_token_to(api)).run("secret", "set", "TOKEN", stdin="rotated")
    client = bay.configure(line + sends_token_to(api)).connect()
    assert token_sent(client, api) == "old" and bay.logged("SQLite has 1 secret")
    bay.run("data", "import", "--from", bay.config, "--yes")
    assert token_sent(client, api) == "rotated"


def test_a_reload_does_not_make_reads_wait_for_another_process(bay):
    client = bay.install("probe", config=tenant("a", STORAGE, "ann")).connect("http", key="a-ann")
    put(client, "kept")
    with contextlib.closing(sqlite3.connect(sqlite_file(bay))) as importer:
        importer.execute("BEGIN IMMEDIATE")
        bay.configure(bay.config.read_text() + "# changed").logged("reloaded the config")
        assert got(client) == "kept"
