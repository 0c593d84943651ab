"""What a tenant may keep in its folders, and the room that is left on the disk."""

import os
import shlex
import subprocess

import pytest
from harness import eventually, tenant, text

BLOCK = 4096
FULL = "insufficient-space"
FOLDERS = """
plugins.probe.write = [{ path = "~/data/{tenant}/{subject}", at = "/data" }]
plugins.files.write = [{ path = "~/files/{tenant}", at = "/files" }]
"""
PLUGINS = "plugins = { probe = {}, files = {} }"


def configure(bay, blocks):
    """The tenant a has room for so many blocks, and b has the default."""
    for name in ("data", "files"):
        (bay.home / name).mkdir(exist_ok=True)
    limited = tenant("a", f'quota.disk = "{blocks * 4}KiB"\n{PLUGINS}', "ann", "amy")
    return bay.install("probe", "files").configure(FOLDERS + limited + tenant("b", PLUGINS, "bob"))


def connect(bay, blocks):
    return configure(bay, blocks).connect("http", key="a-ann")


def steps(client, *steps):
    """How each step ended."""
    return client.call("probe_file_steps", at="/data", steps=steps)["structuredContent"]["ended"]


def files_in(folder):
    return {file.name: file.stat().st_size for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "fill, one_more",
    [
        ("write f 0 16384", "write f 16383 2"),
        ("write f 16383 1", f"write f {2**64 - 1} 1"),
        ("stream f 0 16384", "stream f 16384 1"),
        ("append f 16384", "append f 1"),
        ("set-size f 16384", "set-size f 16385"),
        ("set-size f 16384", "create g"),
        ("set-size f 16384", "mkdir d"),
    ],
)
def test_each_way_of_taking_space_stops_at_the_quota(bay, fill, one_more):
    assert steps(connect(bay, 4), "create f", fill, one_more) == ["ok", "ok", FULL]
    assert files_in(bay.home / "data") == {"f": 16384}


def test_empty_files_and_folders_count_and_links_cannot_be_made(bay):
    ended = steps(connect(bay, 3), "create a", "link a b", "mkdir d", "create d/b", "create c", "mkdir e", "mkdir d")
    assert ended == ["ok", "not-permitted", "ok", "ok", FULL, FULL, "exist"]


def test_streams_write_all_of_their_data_in_the_right_place(bay):
    ended = steps(connect(bay, 100), "create f", "stream f 5 200000", "append f 100000", "write f 1 1")
    assert ended == ["ok"] * 4
    assert (bay.home / "data/a/ann/f").read_bytes() == b"\0x\0\0\0" + b"x" * 300_000


@pytest.mark.parametrize(
    "freeing", [["unlink f"], ["truncate f"], ["create f", "set-size f 0"], ["rename g f"], ["rmdir d"]]
)
def test_space_is_given_back(bay, freeing):
    client = connect(bay, 4)
    assert steps(client, "create f", "set-size f 8192", "create g", "mkdir d", "create h")[-2:] == ["ok", FULL]
    assert steps(client, *freeing, "create h") == ["ok"] * (len(freeing) + 1)


@pytest.mark.parametrize("opening", ["create f", "open f"])
@pytest.mark.parametrize("deleting", ["unlink f", "rename g f"])
def test_a_deleted_file_counts_for_as_long_as_it_is_open(bay, opening, deleting):
    client = connect(bay, 4)
    steps(client, "create f", "set-size f 12288", "create g")
    assert steps(client, opening, deleting, "create h", "close f", "create h") == ["ok", "ok", FULL, "ok", "ok"]


def test_a_deleted_file_cannot_grow_past_the_quota(bay):
    assert steps(connect(bay, 4), "create f", "unlink f", "append f 16384", "append f 1") == ["ok", "ok", "ok", FULL]


def test_calls_at_the_same_time_share_one_quota(bay):
    client = connect(bay, 64)
    calls = []
    for number in range(12):
        arguments = {"at": "/data", "steps": [f"create f{number}"] + [f"append f{number} {BLOCK}"] * 16}
        calls.append(client.send("tools/call", name="probe_file_steps", arguments=arguments))
    for call in calls:
        client.result(call)
    assert sum(max(size, BLOCK) for size in files_in(bay.home / "data").values()) == 64 * BLOCK


def test_one_quota_covers_a_tenants_subjects_and_plugins_and_nobody_else(bay):
    url = configure(bay, 8).listen()
    ann, amy, bob = (bay.connect("http", url=url, key=key) for key in ("a-ann", "a-amy", "b-bob"))
    ann.ok("files_write_file", path="/files/f", content="x" * 4 * BLOCK)
    ann.ok("probe_write", path="/data/f", text="x" * 4 * BLOCK)
    said = amy.failure("probe_write", path="/data/f", text="x")
    assert "more than 32.0 KiB (quota.disk)" in said and 'raise quota.disk in [tenants."a"]' in said
    bob.ok("probe_write", path="/data/f", text="x" * 20 * BLOCK)
    assert steps(bob, "create g", f"set-size g {2**30}", f"set-size g {2**30 - 20 * BLOCK}") == ["ok", FULL, "ok"]

    bay.stop()
    restarted = bay.connect("http", key="a-amy")
    assert steps(restarted, "create f") == [FULL]
    configure(bay, 9)
    eventually(lambda: steps(restarted, "create f") == ["ok"])


@pytest.mark.parametrize("is_over_already", [False, True])
def test_a_refused_write_leaves_the_earlier_contents(bay, is_over_already):
    client = connect(bay, 8)
    files = [bay.home / "data/a/ann/f", bay.home / "files/a/f"]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text("earlier" * (5000 if is_over_already else 1000))
    earlier = files[0].read_text()
    assert "quota.disk" in client.failure("probe_write", path="/data/f", text="x" * 10 * BLOCK)
    assert "quota.disk" in client.failure("files_write_file", path="/files/f", content="x" * 10 * BLOCK)
    assert steps(client, "truncate f", "append f 1", "append f 99999", "write f 0 1") == ["ok", "ok", FULL, FULL]
    assert [file.read_text() for file in files] == [earlier, earlier]
    assert list(files_in(bay.home / "files")) == ["f"]


def test_changes_from_outside_are_noticed(bay):
    client = connect(bay, 4)
    assert steps(client, "create f", "unlink f") == ["ok", "ok"]
    (outside := bay.home / "data/a/ann/outside").write_bytes(bytes(4 * BLOCK))
    eventually(lambda: steps(client, "mkdir d", "rmdir d")[0] == FULL)
    outside.unlink()
    eventually(lambda: steps(client, "mkdir d") == ["ok"])


def test_a_tenant_that_is_far_over_can_read_and_work_its_way_back(bay):
    (bay.home / "files/a").mkdir(parents=True)
    (bay.home / "data/a/ann").mkdir(parents=True)
    for name in ("files/a/one", "files/a/two", "data/a/ann/three"):
        (bay.home / name).write_text("x" * 100 * BLOCK)
    client = connect(bay, 8)
    assert len(client.ok("probe_read", path="/data/three")) == 100 * BLOCK
    assert "quota.disk" in client.failure("files_write_file", path="/files/new", content="x")
    for name in ("one", "two"):
        client.ok("files_write_file", path=f"/files/{name}", content="short")
    assert steps(client, "create new", "unlink three") == [FULL, "ok"]
    client.ok("files_write_file", path="/files/new", content="x")


def test_files_count_however_deep_they_are(bay):
    (deepest := bay.home / "data/a/ann" / ("d/" * 300)).mkdir(parents=True)
    (deepest / "f").write_bytes(bytes(10 * BLOCK))
    assert steps(connect(bay, 311), "create f", "create g") == ["ok", FULL]


@pytest.mark.parametrize("blocks", [8, 160])
def test_a_full_tenant_can_shorten_a_large_file_and_cannot_lengthen_it(bay, blocks):
    client = connect(bay, blocks)
    files = [bay.home / "files/a/f", bay.home / "data/a/ann/f"]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text("x" * 600_000)
    for length in (600_000, 500_000, 400_000):
        client.ok("files_write_file", path="/files/f", content="y" * length)
        client.ok("probe_write", path="/data/f", text="y" * length)
    said = client.failure("files_write_file", path="/files/f", content="z" * 410_000)
    assert "No space left" in said and "quota.disk" in said
    assert "quota.disk" in client.failure("probe_write", path="/data/f", text="z" * 410_000)
    assert [file.read_text() for file in files] == ["y" * 400_000] * 2


def test_drafts_that_are_kept_under_other_names_get_past_the_quota_only_once(bay):
    client = connect(bay, 10)
    draft = ".f.toolbay-draft"
    steps(client, "create f", f"set-size f {10 * BLOCK}")
    for name, ending in [("g", "ok"), ("h", FULL), ("i", FULL)]:
        assert steps(client, f"create {draft}", f"append {draft} {10 * BLOCK}", f"rename {draft} {name}")[1] == ending
    assert sum(files_in(bay.home / "data").values()) == 20 * BLOCK


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a folder that belongs to someone else")
def test_a_closed_folder_beside_the_subjects_stops_nobody_and_a_closed_parent_is_named(bay):
    configure(bay, 2)
    (closed := bay.home / "data/a/lost+found").mkdir(parents=True, mode=0o700)
    os.chown(closed, 1, 1)
    # In a user namespace of its own, root has no rights over other users' files.
    client = bay.connect("http", url=bay.listen(prefix=in_namespace("true")), key="a-ann")
    assert steps(client, "create f", "create g", "create h") == ["ok", "ok", FULL]
    closed.parent.chmod(0o733)
    os.chown(closed.parent, 1, 1)
    eventually(lambda: 'data/a/{subject}": Permission denied' in client.failure("probe_write", path="/data/h", text=""))


def test_the_local_user_has_no_quota(bay):
    client = configure(bay, 1).connect()
    assert steps(client, "create f", f"set-size f {2**31}", "set-size f 1", "append f 1", "stream f 2 1") == ["ok"] * 5
    assert steps(client, "create f", "write f 3 1", "mkdir d", "rmdir d", "create g", "unlink g") == ["ok"] * 6
    assert files_in(bay.home / "data") == {"f": 4}


def test_a_folder_that_may_only_be_read_stays_so_beside_a_quota(bay):
    (bay.home / "manuals/d").mkdir(parents=True)
    (bay.home / "manuals/f").write_text("text")
    configure(bay, 100)
    bay.configure('plugins.probe.read = [{ path = "~/manuals", at = "/m", shared = true }]' + bay.config.read_text())
    changes = ["create g", "truncate f", "write f 0 1", "stream f 0 1", "append f 1", "set-size f 0"]
    changes += ["mkdir e", "rmdir d", "unlink f", "rename f g"]
    ended = bay.connect("http", key="a-ann").ok("probe_file_steps", at="/m", steps=["open f", *changes])["ended"]
    assert ended == ["ok"] + ["not-permitted"] * len(changes)


def in_namespace(command):
    """A prefix that runs a shell command, and then Toolbay, with mounts of their own."""
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this machine allows no user namespaces")
    return ["unshare", "-rm", "sh", "-c", f'{command} && exec "$@"', "sh"]


def listen_on_small_disk(bay, size, fill="true"):
    """The folders and the audit log are on a new disk, in which the shell command `fill` runs first."""
    configure(bay, 10_000)
    config = bay.config.read_text().replace("~/data", "~/disk/data").replace("~/files", "~/disk/files")
    bay.configure('audit.file = "~/disk/audit.jsonl"' + config)
    (disk := bay.home / "disk").mkdir()
    folder = shlex.quote(str(disk))
    mount = f"mount -t tmpfs -o size={size} none {folder} && (cd {folder} && mkdir data files && {fill})"
    return bay.listen(prefix=in_namespace(mount))


def test_files_can_be_replaced_on_a_disk_that_others_have_filled_into_the_reserve(bay):
    fill = "mkdir files/a && head -c 2000000 /dev/zero > files/a/big && head -c 95000000 /dev/zero > other"
    url = listen_on_small_disk(bay, "100m", fill)
    ann = bay.connect("http", url=url, key="a-ann")
    assert "Ask the operator to free space" in ann.failure("files_write_file", path="/files/new", content="x")
    assert "nearly full" in ann.failure("files_write_file", path="/files/big", content="x" * 2_100_000)
    for content in ("x" * 1_500_000, "x"):
        ann.ok("files_write_file", path="/files/big", content=content)
        assert f"size: {len(content)}\n" in ann.ok("files_get_file_info", path="/files/big")
        assert ann.ok("files_read_text_file", path="/files/big", startColumn=len(content)) == "x"


def test_a_tenant_leaves_room_on_a_small_disk_for_the_audit_log_and_other_tenants(bay):
    url = listen_on_small_disk(bay, "4m")
    ann, bob = (bay.connect("http", url=url, key=key) for key in ("a-ann", "b-bob"))

    # The space of a hole is taken only when it is filled.
    assert steps(ann, "create hole", f"set-size hole {2**20}", "create f", f"append f {2**22}")[-2:] == ["ok", FULL]
    result = ann.call("probe_file_steps", at="/data", steps=["create hole", f"write hole 0 {2**17}"])
    assert result["structuredContent"]["ended"] == ["ok", FULL] and "the disk is nearly full" in text(result)
    for _ in range(200):
        bob.ok("probe_settings", key="A")
    assert steps(ann, "create g") == [FULL]
    assert steps(bob, "create f", f"append f {4 * BLOCK}", f"append f {4 * BLOCK}") == ["ok", "ok", FULL]
    assert steps(ann, "unlink f", "create g", f"append g {2**20}") == ["ok"] * 3
