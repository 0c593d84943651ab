"""`import` moves the reference servers to the standard plugins."""

import json

import pytest
from harness import TOOLBAY
from harness.client_servers import (
    CLIENTS,
    FILESYSTEM,
    MEMORY,
    TIME,
    ClientFile,
    install_standard_plugins,
    plugins,
    server,
)

ADA = json.dumps({"type": "entity", "name": "Ada", "entityType": "person", "observations": ["Born in 1815"]})


@pytest.fixture(autouse=True)
def standard_plugins(bay):
    install_standard_plugins(bay)


def folder(bay, name):
    (bay.home / name).mkdir(parents=True)
    return bay.home / name


def remembered(bay, plugin="memory"):
    return [entity["name"] for entity in json.loads(bay.run("call", f"{plugin}_read_graph").stdout)["entities"]]


@pytest.mark.parametrize("client", CLIENTS)
def test_servers_move_with_their_settings_and_the_others_stay(bay, client):
    (folder(bay, "notes") / "a.txt").write_text("first")
    servers = {
        "filesystem": server(*FILESYSTEM, bay.home / "notes"),
        "git": server("uvx", "mcp-server-git"),
        "clock": server(*TIME, "--local-timezone=Asia/Kathmandu"),
    }
    file = ClientFile(bay, client).write_servers(servers)
    before = file.servers
    file.move()
    assert list(file.servers) == ["git", "toolbay"] and file.servers["git"] == before["git"]
    assert plugins(bay) == {
        "files": {"source": "standard:files", "write": ["~/notes"]},
        "time": {"source": "standard:time", "env": {"TZ": "Asia/Kathmandu"}},
    }
    assert bay.run("call", "files_read_text_file", "path=~/notes/a.txt").stdout == "first\n"

    moved = file.text
    assert "no server to move" in file.move().stderr and file.text == moved


def test_fetch_keeps_its_options_and_reaches_the_public_web(bay):
    fetch = server("python", "-m", "mcp_server_fetch", "--ignore-robots-txt", "--user-agent", "Ann/1")
    ClientFile(bay, "cursor").write_servers({"web": fetch}).move()
    settings = {"IGNORE_ROBOTS_TXT": "true", "USER_AGENT": "Ann/1"}
    assert plugins(bay) == {"fetch": {"source": "standard:fetch", "network": ["*", "http://*"], "env": settings}}


def test_a_container_keeps_only_the_mounts_that_it_served_and_their_rights(bay):
    folder(bay, "work/public")
    mounts = [
        *("--mount", f"type=bind,src={folder(bay, 'papers')},dst=/projects/papers,ro"),
        *("-v", f"{folder(bay, 'notes')}:/projects/notes"),
        *("-v", f"{folder(bay, 'hidden')}:/hidden"),
        *("-v", f"{bay.home / 'work'}:/work:ro"),
    ]
    docker = server("docker", "run", "-i", "--rm", *mounts, "mcp/filesystem:latest", "/projects", "/work/public")
    ClientFile(bay, "claude-desktop").write_servers({"fs": docker}).move()
    expected = {"source": "standard:files", "read": ["~/papers", "~/work/public"], "write": ["~/notes"]}
    assert plugins(bay) == {"files": expected}


@pytest.mark.parametrize("place", ["variable", "npx's cache", "container"])
def test_a_graph_comes_with_its_server(bay, place):
    if place == "variable":
        graph = bay.home / "graph.jsonl"
        entry = server(*MEMORY, env={"MEMORY_FILE_PATH": str(graph)})
    elif place == "container":
        graph = folder(bay, "data") / "memory.jsonl"
        entry = server("docker", "run", "-i", "-v", f"{graph.parent}:/app/dist", "mcp/memory")
    else:
        graph = folder(bay, f".npm/_npx/0a1b/node_modules/{MEMORY[2]}/dist") / "memory.json"
        entry = server(*MEMORY)
    graph.write_text(ADA)
    ClientFile(bay, "cursor").write_servers({"memory": entry}).move()
    assert remembered(bay) == ["Ada"] and graph.read_text() == ADA
    assert set(plugins(bay)["memory"]) == {"source", "storage", "env"}


def test_two_graphs_stay_apart_and_a_second_client_finds_its_own(bay):
    entries = {}
    for name in ("Ada", "Alan"):
        (bay.home / name).write_text(ADA.replace("Ada", name))
        entries[name] = server(*MEMORY, env={"MEMORY_FILE_PATH": str(bay.home / name)})
    ClientFile(bay, "cursor").write_servers(entries).move()
    ClientFile(bay, "gemini").write_servers({"other": entries["Alan"]}).move()
    assert {name: remembered(bay, name) for name in plugins(bay)} == {"memory": ["Ada"], "alan": ["Alan"]}


def test_a_server_that_fails_stays_and_leaves_nothing_behind(bay):
    (bay.home / "graph").write_text(f"{ADA}\nnot JSON\n")
    servers = {"memory": server(*MEMORY, env={"MEMORY_FILE_PATH": str(bay.home / "graph")}), "time": server(*TIME)}
    file = ClientFile(bay, "cursor").write_servers(servers)
    said = file.move(status=1).stderr
    assert "memory stays: its graph could not be copied whole" in said and "line 2" in said
    assert list(file.servers) == ["memory", "toolbay"] and list(plugins(bay)) == ["time"]
    bay.run("add", "memory", "--storage", "--yes")
    assert remembered(bay) == []


def test_if_the_clients_file_cannot_be_edited_no_plugin_is_left(bay):
    clock = json.dumps({"time": server(*TIME)})
    file = ClientFile(bay, "cursor").write(f'{{"mcpServers": {{}}, "mcpServers": {clock}}}')
    assert "twice" in file.move(status=2).stderr and plugins(bay) == {}


def test_a_plugin_is_shared_if_it_does_the_job_and_is_never_changed(bay):
    bay.run("add", "files", "--write", folder(bay, "a"), "--write", folder(bay, "b"), "--yes")
    bay.install("echo")
    before = plugins(bay)
    servers = {"same": server(*FILESYSTEM, bay.home / "a"), "files": server(*FILESYSTEM, folder(bay, "c"))}
    shown = ClientFile(bay, "cursor").write_servers(servers).move()
    assert f"That plugin may also change {bay.home / 'b'}." in shown.stdout
    assert "also gets Toolbay's other plugins: echo." in shown.stderr
    assert plugins(bay) == before | {"files-2": {"source": "standard:files", "write": ["~/c"]}}


def test_a_name_with_an_earlier_plugins_data_is_not_reused(bay):
    bay.run("add", "memory", "--storage", "--yes")
    bay.run("call", "memory_create_entities", 'entities=[{"name": "Old", "entityType": "a", "observations": []}]')
    bay.run("remove", "memory")
    ClientFile(bay, "cursor").write_servers({"memory": server("docker", "run", "-i", "mcp/memory")}).move()
    assert list(plugins(bay)) == ["memory-2"] and remembered(bay, "memory-2") == []


@pytest.mark.parametrize(
    ("client", "entry", "settings"),
    [
        ("codex", {"disabled_tools": ["write_file", "edit_file"], "tool_timeout_sec": 90}, {}),
        ("gemini", {"excludeTools": ["write_file", "edit_file"], "timeout": 90000}, {}),
        ("opencode", {"timeout": 90000}, {"tools": {"fs_write_*": False}, "permission": {"fs_edit_file": "deny"}}),
        ("claude-code", {"timeout": 90000}, {}),
    ],
)
def test_excluded_tools_stay_off_and_no_new_tool_stands_in_for_them(bay, client, entry, settings):
    denials = {"permissions": {"deny": ["mcp__fs__write_file", "mcp__fs__edit_*", "mcp__fs2__read_text_file"]}}
    (folder(bay, ".claude") / "settings.json").write_text(json.dumps(denials))
    ClientFile(bay, client).write_servers({"fs": server(*FILESYSTEM, folder(bay, "a"), **entry)}, **settings).move()
    tools = {tool["name"] for tool in bay.connect().request("tools/list")["tools"]}
    assert {"files_read_text_file", "files_move_file"} <= tools
    assert not tools & {"files_write_file", "files_edit_file", "files_delete_file", "files_grep"}
    assert plugins(bay)["files"]["limits"] == {"timeout": "1m 30s"}


def test_a_list_of_allowed_tools_carries_over_and_other_keys_are_reported(bay):
    clock = server(*TIME, includeTools=["convert_time"], trust=True)
    shown = ClientFile(bay, "gemini").write_servers({"time": clock}).move()
    assert plugins(bay)["time"]["tools"] == ["convert_time"] and "does not carry over: `trust`" in shown.stdout


def test_a_limited_server_does_not_join_a_plugin_that_serves_more(bay):
    bay.run("add", "time", "--yes")
    file = ClientFile(bay, "codex").write_servers({"time": server(*TIME, disabled_tools=["convert_time"])})
    assert "serves tools that this client switches off: convert_time" in file.verdicts()["time"]


def test_only_the_chosen_servers_move_and_toolbay_gets_no_second_entry(bay):
    servers = {"a": server(*TIME), "b": server("uvx", "mcp-server-fetch"), "bay": server(TOOLBAY, "serve")}
    file = ClientFile(bay, "cursor").write_servers(servers)
    assert 'no server named "c"' in file.move("--only", "c", status=2).stderr
    file.move("--only", "a")
    assert list(file.servers) == ["b", "bay"] and list(plugins(bay)) == ["time"]


def test_another_config_gets_the_plugins_and_goes_into_the_entry(bay):
    config = folder(bay, "other") / "work.toml"
    file = ClientFile(bay, "cursor").write_servers({"time": server(*TIME)})
    file.move("--config", config)
    assert file.servers["toolbay"]["args"] == ["serve", "--config", str(config)]
    assert "standard:time" in config.read_text() and plugins(bay) == {}
