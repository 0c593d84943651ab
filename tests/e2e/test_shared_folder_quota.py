"""A shared folder has a quota of its own, so what one tenant does in it stops no write elsewhere."""

import os

import pytest
from harness import eventually, tenant, text

BLOCK = 4096
FULL = "insufficient-space"
FOLDERS = '[{ path = "~/data/{tenant}", at = "/data" }, { path = "~/common", at = "/common", shared = true }]'
TENANT = 'quota.disk = "800KiB"\nplugins = { probe = {}, files = {} }'
QUOTA = 200 * BLOCK
# While `files` moves a file, its lock is a folder with an empty draft in it.
LOCK = 2 * BLOCK


@pytest.fixture
def clients(bay):
    for name in ("data", "common"):
        (bay.home / name).mkdir()
    config = f"plugins.probe.write = {FOLDERS}\nplugins.files.write = {FOLDERS}\n"
    url = bay.install(
        "probe", "files", config=config + tenant("a", TENANT, "ann") + tenant("b", TENANT, "bob")
    ).listen()
    return [bay.connect("http", url=url, key=key) for key in ("a-ann", "b-bob")]


def steps(client, at, *steps):
    return client.call("probe_file_steps", at=at, steps=steps)["structuredContent"]["ended"]


@pytest.mark.parametrize(
    "filling", [["create f", f"set-size f {QUOTA}"], ["mkdir " + "/".join("d" * depth) for depth in range(1, 201)]]
)
def test_a_full_shared_folder_refuses_only_writes_to_itself(clients, filling):
    ann, bob = clients
    assert set(steps(ann, "/common", *filling)) == {"ok"}
    assert "this shared folder would hold more than 800.0 KiB" in bob.failure("probe_write", path="/common/g", text="")
    assert steps(bob, "/data", "create f", f"set-size f {QUOTA}", "create g") == ["ok", "ok", FULL]


def test_a_file_that_moves_between_quotas_must_fit_and_keeps_its_mode_and_time(bay, clients):
    ann, _ = clients
    contents = os.urandom(QUOTA - LOCK)
    for name in ("one", "two"):
        (bay.home / "common" / name).write_bytes(contents)
        (bay.home / "common" / name).chmod(0o640)
        os.utime(bay.home / "common" / name, (1000, 1000))
    ann.ok("files_move_file", source="/common/one", destination="/data/one")
    assert "quota.disk" in ann.failure("files_move_file", source="/common/two", destination="/data/two")
    [moved] = (bay.home / "data/a").iterdir()
    assert (moved.name, moved.stat().st_mode & 0o777, moved.stat().st_mtime) == ("one", 0o640, 1000)
    assert moved.read_bytes() == contents
    assert os.listdir(bay.home / "common") == ["two"]
    eventually(lambda: steps(ann, "/common", "create g", "create h", "create i") == ["ok", "ok", FULL])


def test_a_folder_does_not_move_between_quotas(bay, clients):
    (bay.home / "common/d").mkdir()
    assert "move each file" in text(clients[0].call("files_move_file", source="/common/d", destination="/data/d"))
    assert os.listdir(bay.home / "common") == ["d"]
