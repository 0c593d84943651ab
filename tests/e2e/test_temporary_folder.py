"""The temporary folder that each instance has without a grant."""

import signal

import pytest
from harness import eventually, text, wasm
from harness.keeper import keeper_tenant
from harness.registry import with_manifest

MIB = 1 << 20


@pytest.fixture
def stored(bay, tmp_path):
    """Gives the names of the files that temporary folders have on disk. The compiled code stays shared."""
    cache = tmp_path / "own-cache/toolbay"
    cache.mkdir(parents=True)
    shared = tmp_path.joinpath(bay.env["XDG_CACHE_HOME"], "toolbay/compiled")
    shared.mkdir(parents=True, exist_ok=True, mode=0o700)
    (cache / "compiled").symlink_to(shared)
    bay.env["XDG_CACHE_HOME"] = str(cache.parent)
    return lambda: [path.name for path in cache.glob("temporary/process-*/*/*")]


def steps(client, *steps):
    result = client.call("probe_file_steps", at="/.tmp", steps=steps)
    return result["structuredContent"]["ended"], text(result)


def test_it_needs_no_grant_and_is_gone_with_its_instance(bay, stored):
    client = bay.install("probe").connect()
    assert client.ok("probe_settings", key="")["env"]["TMPDIR"] == "/.tmp"
    ended, _ = steps(client, "unlink a", "mkdir d", "create d/a", "write d/a 0 10", "rename d/a a", "open a", "rmdir d")
    assert ended == ["no-entry", *["ok"] * 6]
    assert steps(client, "open a")[0] == ["no-entry"]
    eventually(lambda: stored() == [])


def test_it_is_not_taken_for_a_granted_folder(bay, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    client = bay.install("probe", "files", config=f'plugins.probe.write = ["{folder}"]').connect()
    assert client.ok("probe_folders") == {
        "granted": [str(folder)],
        "temporary": "/.tmp",
        "flagged": [[str(folder), True], ["/.tmp", True]],
    }
    for path in ("note.txt", "/.tmp/note.txt"):
        assert "Granted folders: none" in client.failure("files_write_file", path=path, content="meant to last")


def test_a_plugin_that_could_take_it_for_its_users_folder_does_without(bay, tmp_path):
    bay.replace_plugin("earlier", with_manifest(wasm("probe").read_bytes(), name="earlier"))
    client = bay.install("probe", config=f'plugins.probe.write = ["{tmp_path}/unmounted"]').connect()
    for plugin in ("earlier", "probe"):
        assert client.call(f"{plugin}_folders")["structuredContent"]["flagged"] == []
    assert "TMPDIR" not in client.ok("earlier_settings", key="")["env"]


def test_at_most_256_files_are_open(bay):
    creations = [f"create {number}" for number in range(257)]
    ended, said = steps(bay.install("probe").connect(), *creations, "close 0", "create another")
    assert ended == [*["ok"] * 256, "quota", "ok", "ok"]
    assert "probe may not have more than 256 temporary files open" in said


def test_nothing_leaves_it_or_is_moved_in_or_out(bay, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "note").write_text("mine")
    client = bay.install("probe", config=f'plugins.probe.write = ["{folder}"]').connect()
    assert steps(client, "open ..", "create ../lock", "create a", "link a b")[0] == [
        "not-permitted",
        "not-permitted",
        "ok",
        "not-permitted",
    ]
    for source, target in ((str(folder), "/.tmp"), ("/.tmp", str(folder))):
        arguments = {"operation": "rename", "from": source, "path": "note", "to": target, "other": "moved"}
        assert "cross-device" in client.failure("probe_raw", **arguments)
    assert [path.name for path in folder.iterdir()] == ["note"]


def test_it_is_bounded_and_a_deleted_file_counts_until_it_is_closed(bay):
    client = bay.install("probe", config='plugins.probe.limits.temporary = "1MiB"').connect()
    most = MIB * 3 // 4
    ended, said = steps(
        client,
        *("create a", f"set-size a {2 * MIB}", f"write a 0 {most}", "unlink a"),
        *("create b", f"stream b 0 {most}", "close a", f"write b 0 {most}"),
    )
    assert ended == ["ok", "insufficient-space", "ok", "ok", "ok", "insufficient-space", "ok", "ok"]
    assert "its temporary folder would hold more than 1.0 MiB (limits.temporary)" in said


def test_a_kept_instance_keeps_its_own_and_a_tenants_folders_have_one_quota(bay, stored):
    quota = 'quota.disk = "1MiB"'
    config = keeper_tenant("acme", "ann", "bob", quota=quota) + keeper_tenant("other", "cy", quota=quota)
    url = bay.install("keeper", config=config).listen()
    ann, bob, cy = (bay.connect("http", url=url, key=key) for key in ("acme-ann", "acme-bob", "other-cy"))
    most = "x" * (MIB * 3 // 4)
    ann.ok("keeper_append", path="/.tmp/ann", text=most)
    assert ann.ok("keeper_read", path="/.tmp/ann") == most
    assert "No such file" in bob.failure("keeper_read", path="/.tmp/ann")
    assert "this tenant's temporary folders would hold" in bob.failure("keeper_append", path="/.tmp/bob", text=most)
    cy.ok("keeper_append", path="/.tmp/cy", text=most)

    ann.ok("keeper_end")
    eventually(lambda: sorted(stored()) == ["bob", "cy"])

    def has_room():
        bob.ok("keeper_end")
        return not bob.call("keeper_append", path="/.tmp/again", text=most)["isError"]

    eventually(has_room)
    bay.stop()
    assert stored() == []


def test_what_a_killed_host_leaves_goes_at_the_next_start(bay, stored):
    bay.install("keeper").connect().ok("keeper_append", path="/.tmp/living", text="a")
    bay.connect().ok("keeper_append", path="/.tmp/killed", text="a")
    killed = bay.processes.pop()
    killed.send_signal(signal.SIGKILL)
    killed.wait()
    assert sorted(stored()) == ["killed", "living"]
    bay.connect().tools()
    eventually(lambda: stored() == ["living"])


def test_no_grant_can_reach_another_plugins(bay, stored):
    steps(bay.install("probe").connect(), "create a")
    refused = bay.run("grant", "probe", "--read", f"{bay.env['XDG_CACHE_HOME']}/toolbay/temporary", status=None)
    assert "it is inside Toolbay's" in refused.stderr
