"""Watched folders, the config, and the cache of compiled code."""

import json
import os
import shutil
import stat

import pytest
import wasmtime
from harness import RpcError, eventually, text, wasm


def test_adding_replacing_and_deleting_reach_the_client(bay, transport, era):
    client = bay.connect(transport, era)
    client.follow()
    assert client.tools() == {}
    file = bay.plugins / "My_Plugin.wasm"
    for source, tool in [("echo", "my-plugin_echo"), ("rogue", "my-plugin_count")]:
        shutil.copy(wasm(source), file)
        client.notice("tools/list_changed")
        assert tool in client.tools()
    assert "my-plugin_echo" not in client.tools()
    file.unlink()
    client.notice("tools/list_changed")
    assert client.tools() == {}


def test_a_call_in_flight_finishes_on_the_old_code(bay):
    client = bay.install(p="rogue").connect()
    id = client.begin("p_sleep", seconds=2)
    bay.install(p="echo")
    eventually(lambda: "p_echo" in client.tools())
    assert text(client.result(id)) == "rested"


def test_a_replacement_updates_its_own_resources(bay, era):
    client = bay.install("showcase").connect(revision=era)
    client.tools()
    client.follow("ui://showcase/canvas", "other://resource")
    (bay.plugins / "showcase.wasm").write_bytes(wasm("showcase").read_bytes().replace(b"<canvas>", b"<CANVAS>"))
    assert client.notice("resources/updated")["uri"] == "ui://showcase/canvas"
    assert client.request("resources/read", uri="ui://showcase/canvas")["contents"][0]["text"] == "<CANVAS></canvas>"
    assert client.notices("resources/updated") == []


@pytest.mark.parametrize("name", ["R\u00e9sum\u00e9", "Re\u0301sume\u0301"])
def test_accents_leave_a_plugins_name(bay, name):
    assert list(bay.install(**{name: "echo"}).connect().tools()) == ["resume_echo"]


def test_a_config_whose_link_breaks_stays_in_force(bay):
    (bay.folder / "real.toml").write_text('plugins.time.tools = ["get_*"]')
    bay.config.symlink_to(bay.folder / "real.toml")
    client = bay.install("time").connect()
    (bay.folder / "real.toml").unlink()
    assert "symlink" in bay.logged("keeping the last good config")
    assert list(client.tools()) == ["time_get_current_time"]


def test_a_broken_replacement_leaves_the_old_version_serving(bay):
    client = bay.install(p="echo").connect()
    client.follow()
    assert client.ok("p_echo", message="a") == "a"
    whole = wasm("rogue").read_bytes()
    # The last one compiles, and cannot list its tools.
    for count, broken in enumerate([b"", whole[:50_000], wasm("shapeshift").read_bytes()], 1):
        (bay.plugins / "p.wasm").write_bytes(broken)
        eventually(lambda count=count: bay.log.count("old version is still served") >= count)
        assert client.ok("p_echo", message="a") == "a"
    assert client.notices("tools/list_changed") == []
    (bay.plugins / "p.wasm").write_bytes(whole)
    client.notice("tools/list_changed")
    assert client.ok("p_count") == 1


def test_symlink_swaps_as_kubernetes_makes_them(bay):
    def publish(version, source, config):
        (bay.plugins / version).mkdir()
        shutil.copy(wasm(source), bay.plugins / version / "p.wasm")
        (bay.plugins / version / "toolbay.toml").write_text(config)
        (bay.plugins / "..data_tmp").symlink_to(version)
        (bay.plugins / "..data_tmp").replace(bay.plugins / "..data")

    publish("..1", "echo", "")
    (bay.plugins / "p.wasm").symlink_to("..data/p.wasm")
    bay.config.symlink_to(bay.plugins / "..data/toolbay.toml")
    client = bay.connect()
    assert list(client.tools()) == ["p_echo"]
    publish("..2", "rogue", 'plugins.p.tools = ["c?unt", "ex*"]')
    shutil.rmtree(bay.plugins / "..1")
    eventually(lambda: list(client.tools()) == ["p_exit", "p_count"])
    with pytest.raises(RpcError, match="unknown tool"):
        client.call("p_flood", bytes=1)


def test_a_folder_made_later_is_found(bay):
    client = bay.install(config='folders = ["later"]').connect()
    bay.logged("cannot read the plugin folder")
    (bay.config.parent / "later").mkdir()
    shutil.copy(wasm("echo"), bay.config.parent / "later")
    eventually(lambda: "echo" in client.tools())


def test_the_last_good_config_stays_in_force(bay):
    client = bay.install("rogue", config='limits.output = "1KiB"').connect()
    assert "1.0 KiB" in client.failure("rogue_flood", bytes=2000)
    bay.configure("limits.output = ")
    assert "line 1" in bay.logged("keeping the last good config")
    assert "1.0 KiB" in client.failure("rogue_flood", bytes=2000)
    bay.configure("")
    eventually(lambda: not client.call("rogue_flood", bytes=2000).get("isError"))


@pytest.mark.parametrize(
    "contents, cause",
    [
        (lambda: wasm("echo").read_bytes()[:30_000], "damaged or incomplete"),
        (lambda: b"<html>", "it is not WebAssembly"),
        (lambda: wasmtime.wat2wasm("(module)"), "core WebAssembly module, not a component; `toolbay new` starts"),
        (
            lambda: wasmtime.wat2wasm('(component (import "acme:gpu/draw" (instance (export "f" (func)))))'),
            "acme:gpu/draw",
        ),
        (
            lambda: wasmtime.wat2wasm('(component (instance $i) (export "wasi:cli/run@0.2.0" (instance $i)))'),
            "it is a command",
        ),
        (
            lambda: wasmtime.wat2wasm('(component (instance $i) (export "toolbay:plugin/tools@9.0.0" (instance $i)))'),
            "another version",
        ),
    ],
)
def test_a_bad_file_is_named_and_its_neighbour_is_served(bay, contents, cause):
    (bay.plugins / "bad.wasm").write_bytes(contents())
    client = bay.install("echo").connect()
    assert list(client.tools()) == ["echo"]
    assert "bad.wasm" in bay.logged(cause)
    assert any("bad.wasm" in line and cause in line for line in bay.run("list").stdout.splitlines())
    with pytest.raises(RpcError, match="bad cannot be loaded"):
        client.call("bad_tool")


def test_a_fifo_among_the_plugins_hangs_nothing(bay):
    os.mkfifo(bay.plugins / "pipe.wasm")
    assert list(bay.install("echo").connect().tools()) == ["echo"]
    bay.logged("not a regular file")


def test_a_plugin_that_fails_to_list_is_tried_again(bay):
    bay.install("showcase")
    blocker = bay.plugins.parent / "storage"
    blocker.touch()
    client = bay.connect()
    client.follow()
    assert client.tools() == {}
    blocker.unlink()
    client.notice("tools/list_changed")
    assert "showcase_add" in client.tools()


def test_two_claims_to_one_name_are_both_refused(bay):
    config = "plugins.a.prefix = false\nplugins.b.prefix = false"
    client = bay.install("rogue", a="echo", b="echo", x_y="echo", **{"x-y": "echo"}, config=config).connect()
    assert {name.split("_")[0] for name in client.tools()} == {"rogue"}
    with pytest.raises(RpcError, match="both a and b could answer"):
        client.call("echo", message="hi")
    assert "x_y.wasm" in bay.logged("x-y is not served")


def test_the_first_list_is_complete_on_an_empty_cache(bay):
    bay.install("jq", **{f"e{index}": "echo" for index in range(19)}).own_cache()
    client = bay.connect(revision="2025-11-25")
    assert 'loaded plugin="jq"' not in bay.log, "the handshake waited for the compiler"
    assert len(client.tools()) == 20


def compiles(bay):
    done = bay.run("--log", "debug", "call", "echo", "message=hi")
    assert done.stdout == "hi\n"
    return "compiled" in done.stderr.replace("/compiled/", "")


def test_the_cache_is_used_private_and_recovers_from_damage(bay):
    cache = bay.install("echo").own_cache()
    assert [compiles(bay), compiles(bay)] == [True, False]
    [entry] = cache.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, entry)] == [0o700, 0o600]
    whole = entry.read_bytes()
    for damaged in (b"", whole[:5000], whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]):
        entry.write_bytes(damaged)
        assert [compiles(bay), compiles(bay)] == [True, False]


def test_a_cache_that_others_can_write_is_not_trusted(bay):
    cache = bay.install("echo").own_cache()
    compiles(bay)
    cache.chmod(0o777)
    done = bay.run("--log", "debug", "call", "echo", "message=hi")
    assert (done.stdout, "other users can write to it" in done.stderr, " compiled digest" in done.stderr) == (
        "hi\n",
        True,
        True,
    )


def test_the_cache_keeps_to_its_size_across_processes(bay):
    cache = bay.install("echo").own_cache()
    compiles(bay)
    size = next(cache.iterdir()).stat().st_size
    bay.configure(f'host.cache = "{size * 5 // 2}B"')
    for index in range(4):
        (bay.plugins / f"e{index}.wasm").write_bytes(wasm("echo").read_bytes() + b"\0\2\1" + b"%d" % index)
    for client in [bay.connect() for _ in range(3)]:
        assert [client.ok(tool, message="hi") for tool in client.tools()] == ["hi"] * 5
    assert 0 < sum(entry.stat().st_size for entry in cache.iterdir()) <= size * 5 // 2


def test_paths_on_the_command_line_are_all_that_is_served(bay):
    bay.install("rogue", config="not a config")
    (bay.folder / "toolbay.toml").write_text("nor is this")
    assert list(bay.connect(serve=[wasm("echo")]).tools()) == ["echo"]
    bay.configure("")
    assert [plugin["name"] for plugin in json.loads(bay.run("list", "--json").stdout)["plugins"]] == ["rogue"]


def test_a_plugin_that_another_could_rewrite_is_not_served(bay):
    (bay.home / "work").mkdir()
    (bay.home / "work/echo.wasm").write_bytes(wasm("echo").read_bytes())
    (bay.plugins / "echo.wasm").symlink_to(bay.home / "work/echo.wasm")
    assert "echo" not in bay.install("files", config='plugins.files.write = ["~/work"]').connect().tools()
    bay.logged("links into a folder that a plugin may write to")


def test_a_large_plugin_starts_on_quick_code_and_moves_to_optimized_code(bay):
    padding = b"\0\x80\x80\x80\x02\x01x" + bytes((4 << 20) - 2)
    (bay.plugins / "rogue.wasm").write_bytes(wasm("rogue").read_bytes() + padding)
    bay.configure('limits.timeout = "500ms"')
    cache = bay.own_cache()
    client = bay.connect(serve=["--log", "debug"])
    for is_optimized in [False, True]:
        assert client.ok("rogue_count") == 1
        assert bay.log.count("compiled digest") == 1 + is_optimized
        assert "its timeout" in client.failure("rogue_spin")
        assert "overflowed its stack" in client.failure("rogue_recurse", on_heap=False)
        bay.logged("optimized")
    assert len(list(cache.glob("*.cwasm"))) == 1
