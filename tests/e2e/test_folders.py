"""Granted folders: each guard with what it allows and what it refuses."""

import json
import os
import stat

import pytest
from harness import FOR_THE_USER, eventually, text, wasm


@pytest.fixture
def tree(bay):
    for name in ("ro", "rw", "outside"):
        (bay.home / name).mkdir()
        (bay.home / name / "f").write_text(name)
    return bay.home


@pytest.fixture
def probe(bay, tree):
    grants = 'read = [{ path = "~/ro", at = "/ro" }]\nwrite = [{ path = "~/rw", at = "/rw" }]'
    return bay.install("probe", config=f"[plugins.probe]\n{grants}").connect()


def raw(client, operation, path, other=None, base="/rw", to=None):
    return text(client.call("probe_raw", operation=operation, path=path, other=other, to=to, **{"from": base}))


def test_nothing_is_granted_by_default(bay, tree):
    bay.env["HOST_ONLY"] = "x"
    client = bay.install("probe").connect()
    assert "No such file" in client.failure("probe_read", path=str(tree / "ro/f"))
    assert set(client.ok("probe_settings", key="")["env"]) - {"TOOLBAY_TIME_ZONE"} == {"TOOLBAY_GRANT", "TMPDIR", "PWD"}


def test_read_allows_reading_and_write_allows_both(probe, tree):
    assert probe.ok("probe_read", path="/ro/f") == "ro"
    probe.ok("probe_write", path="/rw/new", text="written")
    assert (tree / "rw/new").read_text() == "written"
    for operation in ("truncate", "create", "unlink", "rename"):
        assert "not-permitted" in raw(probe, operation, "f", "g", base="/ro")
    assert "not-permitted" in raw(probe, "rename", "f", "taken", base="/ro", to="/rw")
    assert "not-permitted" in raw(probe, "rename", "f", "f", to="/ro")
    assert (os.listdir(tree / "ro"), (tree / "ro/f").read_text()) == (["f"], "ro")


def test_no_path_leads_out(probe, tree):
    (tree / "rw/sub").mkdir()
    (tree / "rw/inner").symlink_to("sub/../f")
    (tree / "rw/up").symlink_to("../outside")
    (tree / "rw/absolute").symlink_to(tree / "outside/f")
    assert [raw(probe, "read", path) for path in ("sub/../f", "inner")] == ["rw", "rw"]
    for path in ("../outside/f", "sub/../../outside/f", str(tree / "outside/f"), "up/f", "absolute"):
        for operation in ("read", "truncate"):
            assert "not-permitted" in raw(probe, operation, path), (operation, path)
    for old, new in [("f", "../outside/g"), ("f", "up/g"), ("up/f", "g"), ("..", "g")]:
        assert raw(probe, "rename", old, new) != "done"
    assert (os.listdir(tree / "outside"), (tree / "outside/f").read_text()) == (["f"], "outside")


def test_links_cannot_be_made_or_moved(probe, tree):
    (tree / "rw/link").symlink_to("../outside")
    assert "probe may not create links" in raw(probe, "symlink", "new", "f")
    assert "probe may not create links" in raw(probe, "link", "f", "new", base="/ro", to="/rw")
    assert "not-permitted" in raw(probe, "rename", "link", "new")
    assert raw(probe, "rename", "f", "moved") == "done"
    assert sorted(os.listdir(tree / "rw")) == ["link", "moved"]


def test_moving_a_folder_with_a_symlink_redirects_no_grant(bay, tree):
    (tree / "rw/a/docs").mkdir(parents=True)
    (tree / "rw/a/docs/f").write_text("docs")
    (tree / "rw/b").mkdir()
    (tree / "rw/b/docs").symlink_to(tree / "outside")
    config = 'plugins.probe.write = [{ path = "~/rw", at = "/rw" }]\nplugins.reader.read = [{ path = "~/rw/a/docs", at = "/docs" }]'
    client = bay.install("probe", reader="probe", config=config).connect()
    assert client.ok("reader_read", path="/docs/f") == "docs"
    assert [raw(client, "rename", "a", "old"), raw(client, "rename", "b", "a")] == ["done", "done"]
    assert "where a plugin could swap it" in client.failure("reader_read", path="/docs/f")
    assert "where a plugin could swap it" in bay.run("list", status=2).stderr


def test_a_fifo_hangs_nothing(probe, tree):
    os.mkfifo(tree / "rw/fifo")
    for operation in ("read", "create"):
        assert "not-permitted" in raw(probe, operation, "fifo")


@pytest.mark.parametrize("mode, kept", [(0o600, 0o600), (0o755, 0o755), (0o4755, 0o755)])
def test_replacing_by_rename_keeps_the_mode(probe, tree, mode, kept):
    (tree / "rw/f").chmod(mode)
    probe.ok("probe_write", path="/rw/draft", text="new")
    assert raw(probe, "rename", "draft", "f") == "done"
    assert (stat.S_IMODE((tree / "rw/f").stat().st_mode), (tree / "rw/f").read_text()) == (kept, "new")


@pytest.mark.parametrize(
    "flag, folder, why",
    [
        ("--read", "~", "contains Toolbay's"),
        ("--read", "~/alias", "contains Toolbay's config"),
        ("--read", "~/.local", "contains Toolbay's secrets and data"),
        ("--read", "~/.local/share/toolbay/plugins", "inside Toolbay's secrets and data"),
        ("--write", "~/.cache", "contains Toolbay's compiled code"),
        ("--read", "~/outside", "contains a secret"),
        ("--write", "~/ro", "contains plugins that Toolbay runs"),
        ("--read", "/proc", "the system's processes"),
    ],
)
def test_the_hosts_own_files_cannot_be_granted(bay, tree, flag, folder, why):
    (tree / "alias").symlink_to(".config")
    bay.own_cache().mkdir(parents=True)
    config = 'folders = ["~/ro"]\n[plugins.other]\nsecrets.T = { file = "~/outside/f", hosts = ["example.com"] }\n'
    bay.configure(config)
    assert why in bay.run("grant", "probe", flag, folder, status=2).stderr
    assert bay.config.read_text() == config
    bay.configure(f"{config}{flag[2:]} = [{json.dumps(folder)}]")
    assert why in bay.run("serve", status=2).stderr
    bay.run("revoke", "other", flag, folder)
    bay.run("grant", "probe", "--read", "~/ro")


def test_flags_grant_and_the_denial_names_the_flag(bay, tree):
    client = bay.connect(serve=[wasm("files"), "--read", tree / "ro"])
    assert client.ok("files_read_text_file", path="~/ro/f") == "ro"
    assert client.failure("files_write_file", path="~/ro/f", content="").endswith(
        f"add to the toolbay command: --write '{tree}/ro'"
    )


def test_a_denial_gives_a_command_that_works(bay, tree):
    client = bay.install("files", config='plugins.files.read = ["~/ro"]').connect()
    assert client.failure("files_read_text_file", path="~/outside/a.txt") == (
        f"files may not read {tree}/outside/a.txt\nGranted folders: {tree}/ro (read only)\n{FOR_THE_USER}\nTo allow it, run: toolbay grant files --read '{tree}/outside'"
    )
    bay.run("grant", "files", "--read", tree / "outside")
    eventually(lambda: text(client.call("files_read_text_file", path="~/outside/f")) == "outside")
    bay.run("revoke", "files", "--read", "~/outside/")
    eventually(lambda: client.call("files_read_text_file", path="~/outside/f").get("isError"))


def test_a_tenants_folder_is_made_on_first_use_and_a_missing_one_is_named(bay, tree):
    config = '[plugins.probe]\nwrite = [{ path = "~/rw/{tenant}", at = "/data" }]\nread = ["~/gone"]'
    result = bay.install("probe", config=config).connect().call("probe_write", path="/data/f", text="mine")
    assert (tree / "rw/default/f").read_text() == "mine"
    assert f'probe cannot use its folder "{tree}/gone": No such file' in text(result)


def test_the_status_of_files_is_told_only_within_a_granted_folder(bay, tmp_path):
    for name in ("granted/bin/run", "granted/bin/notes", "outside/run"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755 if name.endswith("run") else 0o644)
    (tmp_path / "granted/out").symlink_to("../outside")
    client = bay.install("probe", config=f'plugins.probe.read = ["{tmp_path}/granted"]').connect()

    def executable(folder, *paths):
        return client.ok("probe_executable", folder=f"{tmp_path}/{folder}", paths=paths)["executable"]

    assert executable("granted", "bin/run", "bin/notes", "bin/missing") == [True, False, None]
    assert executable("granted", "..", "../outside/run", "out/run", f"{tmp_path}/outside/run") == [None] * 4
    assert executable("outside", "run") == [None]
    assert "more than 1024 files" in client.failure("probe_executable", folder="/", paths=["a"] * 1025)
