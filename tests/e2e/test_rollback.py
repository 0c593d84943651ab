"""Going back to an earlier version, and what the store of fetched plugins keeps for that."""

import json
import shutil

import pexpect
import pytest
from harness import ROOT, TOOLBAY, eventually, tenant, wasm
from harness.registry import digest, registry, served, with_manifest

ECHO = wasm("echo").read_bytes()


def version(number):
    """The echo plugin, whose tool's description starts with the version."""
    return with_manifest(ECHO.replace(b"Repeat a ", b"V%02d of a " % number), version=str(number))


def version_at(client):
    return int(client.tools()["echo"]["description"][1:3])


def stored(store):
    numbers = {digest(version(number)): number for number in range(20)}
    return sorted(numbers[f"sha256:{file.stem}"] for file in store.glob("*.wasm"))


@pytest.fixture
def site(bay, mock):
    """A URL that holds only its newest version. `site.install(1, 2)` adds version 1, and updates to version 2."""

    def install(*numbers, config=bay.config):
        for site.number in numbers:
            is_added = config.exists() and site.source in config.read_text()
            bay.run(*(["update"] if is_added else ["add", site.source]), "--yes", "--config", config)

    site = mock({path: lambda _: (200, {}, version(site.number)) for path in ["/echo.wasm", "/other/echo.wasm"]})
    site.source, site.install = f"{site.url}/echo.wasm", install
    return site


@pytest.fixture
def hub(tmp_path):
    with registry(tmp_path / "registry") as hub:
        yield hub


def start_replica(bay, data_folder):
    """A host with a store of its own, and a client of it."""
    bay.env["XDG_DATA_HOME"] = str(data_folder)
    client = bay.connect("http", key="a-ann")
    del bay.env["XDG_DATA_HOME"]
    return client


@pytest.mark.parametrize("way", ["command", "old lock file"])
def test_every_replica_goes_back_while_it_runs_and_after_a_restart(bay, site, way):
    def start_both():
        return [bay.connect("http", key="a-ann"), start_replica(bay, bay.folder / "replica")]

    def both_reach(number):
        eventually(lambda: [version_at(client) for client in clients] == [number, number])

    site.install(1)
    bay.configure(bay.config.read_text() + tenant("a", "plugins.echo = {}", "ann"))
    old_lock, clients = bay.lock.read_text(), start_both()
    both_reach(1)
    site.install(2)
    both_reach(2)
    new_lock, site.number = bay.lock.read_text(), 3
    site.requests.clear()

    if way == "command":
        bay.run("rollback", "echo", "--yes")
        assert bay.lock.read_text() == old_lock
    else:
        bay.lock.write_text(old_lock)
    both_reach(1)
    bay.stop()
    clients = start_both()
    both_reach(1)
    assert [client.ok("echo", message="hi") for client in clients] == ["hi", "hi"]
    bay.lock.write_text(new_lock)
    both_reach(2)
    assert site.requests == []


def test_a_rollback_is_shown_and_each_goes_one_version_further(bay, site):
    site.install(1, 2, 3, 4, 5)
    lock = bay.lock.read_text()
    shown = bay.run("rollback", "echo", status=1).stdout
    for line in [f"- {digest(version(5))}", f"+ {digest(version(4))}", '+ version: "4"', '+   "description": "V04']:
        assert line in shown
    assert bay.lock.read_text() == lock
    for number in [4, 3, 2]:
        bay.run("rollback", "echo", "--yes")
        assert served(bay) == [digest(version(number))]
    assert "no earlier version of echo" in bay.run("rollback", "echo", "--yes", status=2).stderr
    site.install(5)
    bay.run("rollback", "echo", "--yes")
    assert served(bay) == [digest(version(2))]


def test_a_plugin_that_cannot_be_rolled_back_is_explained(bay, site):
    def refusal(name):
        return bay.run("rollback", name, "--yes", status=2).stderr

    site.install(1, 2)
    bay.install(
        "time",
        config=f'plugins.jq.source = "standard:jq"\nplugins.new.source = "{site.source}"\n'
        f'plugins.echo.source = "{site.url}/other/echo.wasm"',
    )
    assert "no plugin is named nothing" in refusal("nothing")
    assert "time.wasm" in refusal("time") and "put the earlier file there" in refusal("time")
    assert "install the earlier Toolbay" in refusal("jq")
    assert "toolbay update new" in refusal("new")
    assert f"set `source` to {site.source}" in refusal("echo")
    bay.run("remove", "echo")
    bay.configure("")
    site.install(3)
    assert "no earlier version" in refusal("echo")


def test_going_back_to_another_url_needs_replace(bay, site):
    site.install(1)
    before, site.number = bay.config.read_text(), 2
    bay.run("add", f"{site.url}/other/echo.wasm", "--replace", "--dynamic", "--yes")
    assert "add --replace" in bay.run("rollback", "echo", "--yes", status=2).stderr
    bay.run("rollback", "echo", "--replace", "--yes")
    assert served(bay) == [digest(version(1))] and bay.config.read_text() == before


def test_a_new_machine_goes_back_to_an_earlier_tag_and_checks_its_signature(bay, hub):
    ours, theirs = hub.key("ours"), hub.key("theirs")
    bay.run("add", hub.push("echo:0", version(0)), "--yes")
    for number in [1, 2]:
        source = hub.push(f"echo:{number}", version(number))
        hub.sign(f"echo:{number}", ours)
        bay.run("add", source, "--signed-by", ours, "--yes")
    hub.push("echo:1", version(3))
    shutil.rmtree(bay.store)

    config = bay.config.read_text()
    bay.configure(config.replace(ours.name, theirs.name))
    assert "signed by another key" in bay.run("rollback", "echo", "--yes", status=2).stderr
    bay.configure(config)
    bay.run("rollback", "echo", "--yes")
    assert served(bay) == [digest(version(1))] and bay.config.read_text() == config.replace("echo:2", "echo:1")
    assert "does not meet `signed-by`" in bay.run("rollback", "echo", "--yes", status=2).stderr
    assert served(bay) == [digest(version(1))]


def test_a_new_machine_is_told_what_to_copy_when_the_url_has_moved_on(bay, site):
    site.install(1, 2)
    lock, file = bay.lock.read_text(), bay.store / f"{digest(version(1))[7:]}.wasm"
    shutil.rmtree(bay.store)
    assert f"copy {file}" in bay.run("rollback", "echo", "--yes", status=2).stderr and bay.lock.read_text() == lock
    file.write_bytes(version(1))
    bay.run("rollback", "echo", "--yes")
    assert served(bay) == [digest(version(1))]


@pytest.mark.parametrize("state", ["in place", "moved", "in conflict"])
def test_no_command_deletes_what_another_config_pins_or_could_go_back_to(bay, site, state):
    other = bay.home / "other/toolbay.toml"
    site.install(1, 2, config=other)
    lock = other.with_suffix(".lock").read_text()
    if state == "moved":
        other = other.parent.rename(bay.home / "moved") / other.name
    if state == "in conflict":
        other.with_suffix(".lock").write_text(f"<<<<<<< HEAD\n{lock}")

    site.number = 1
    bay.run("add", site.source, status=1)
    site.install(*range(1, 9))
    bay.run("remove", "echo")
    assert stored(bay.store) == (list(range(1, 9)) if state == "in conflict" else [1, 2])
    other.with_suffix(".lock").write_text(lock)
    bay.run("rollback", "echo", "--yes", "--config", other)
    assert version_at(bay.connect(serve=["--config", other])) == 1


def test_a_version_under_review_outlasts_another_config_s_removal(bay, site):
    site.install(1, config=(other := bay.home / "other.toml"))
    session = pexpect.spawn(str(TOOLBAY), ["add", site.source], env=bay.env, timeout=120, encoding="utf-8")
    session.expect_exact("[y/N]")
    bay.run("remove", "echo", "--config", other)
    site.number = 2
    session.sendline("y")
    session.read()
    assert session.wait() == 0 and served(bay) == [digest(version(1))]


def test_a_rollback_that_was_overtaken_changes_nothing(bay, site):
    site.install(1, 2)
    session = pexpect.spawn(str(TOOLBAY), ["rollback", "echo"], env=bay.env, timeout=120, encoding="utf-8")
    session.expect_exact("[y/N]")
    site.install(3)
    session.sendline("y")
    assert "changed meanwhile" in session.read() and session.wait() == 2
    assert served(bay) == [digest(version(3))]


def test_the_store_is_bounded_even_on_a_replica_that_only_serves(bay, site):
    site.install(0)
    bay.configure(bay.config.read_text() + tenant("a", "plugins.echo = {}", "ann"))
    client = start_replica(bay, bay.folder / "replica")
    for number in range(9):
        site.install(number)
        eventually(lambda number=number: version_at(client) == number)
    assert stored(bay.store) == stored(bay.folder / "replica/toolbay/store") == [3, 4, 5, 6, 7, 8]


def test_the_files_of_a_deleted_config_and_of_none_go_after_their_grace(bay, site):
    site.install(1, config=bay.home / "gone/toolbay.toml")
    shutil.rmtree(bay.home / "gone")
    (bay.store / f"{digest(version(2))[7:]}.wasm").write_bytes(version(2))
    site.install(3)
    for days, expected in [(89, [1, 2, 3]), (2, [3])]:
        holds = json.loads((bay.store / "holds.json").read_text())
        for hold in holds:
            hold["released"] = hold["released"] and hold["released"] - days * 24 * 3600
        (bay.store / "holds.json").write_text(json.dumps(holds))
        bay.run("update")
        assert stored(bay.store) == expected
    assert len(list(bay.store.glob("*.user"))) == 1


def test_a_version_that_the_first_format_pinned_can_be_returned_to(bay, site):
    site.install(1)
    bay.lock.write_text(bay.lock.read_text().replace('"version": 2,', '"version": 1,'))
    (bay.store / "holds.json").unlink()
    site.install(2)
    assert json.loads(bay.lock.read_text())["version"] == 3
    bay.run("rollback", "echo", "--yes")
    assert served(bay) == [digest(version(1))]


def test_the_second_format_of_the_lock_file_opens(bay):
    bay.configure('plugins.p.source = "oci://127.0.0.1:1/p:2"')
    shutil.copy(ROOT / "tests/stored/lock-2.json", bay.lock)
    bay.store.mkdir()
    earlier = b"\0asm\x0d\0\x01\0"
    (bay.store / f"{digest(earlier)[7:]}.wasm").write_bytes(earlier)
    assert f"+ {digest(earlier)} from oci://127.0.0.1:1/p:1" in bay.run("rollback", "p", status=1).stdout
