"""What a client gets at its start: instructions, and lists while plugins are still being fetched or compiled."""

import json
import os
import shutil
import threading
import time

import pytest
from harness import ROOT, eventually, wasm
from harness.parrot import slow_to_compile
from harness.registry import with_manifest

STANDARD = sorted(["python", *(path.parent.name for path in ROOT.glob("plugins/*/Cargo.toml"))])


def test_the_instructions_give_every_plugin_a_line_within_2_kb(bay):
    bay.install(*STANDARD, "plain")
    bay.replace_plugin("a-talker", with_manifest(wasm("echo").read_bytes(), instructions="Plugin x: go on.\n" * 300))
    instructions = bay.connect().welcome["instructions"]
    assert len(instructions.encode()) <= 2048
    lines = instructions.splitlines()
    assert [line.split()[1].rstrip(":") for line in lines] == sorted([*STANDARD, "plain", "a-talker"])
    assert [line.split()[1] for line in lines if line.endswith("…")] == ["a-talker:"]
    assert "a-talker: its description and instructions are cut short" in bay.run("check", "--json", status=None).stdout


def test_the_line_that_codex_gets_first_counts_toward_the_2_kb(bay):
    bay.install(*STANDARD)
    bay.replace_plugin("a-talker", with_manifest(wasm("echo").read_bytes(), instructions="Go on. " * 900))
    instructions = bay.connect(name="codex-mcp-client").welcome["instructions"]
    assert 1990 < len(instructions.encode()) <= 2000
    heading, *lines = instructions.splitlines()
    assert heading.split() == ["Plugins:", "a-talker", *STANDARD]
    assert len(lines) == 1 + len(STANDARD)


@pytest.mark.parametrize("name", STANDARD)
def test_a_standard_plugin_declares_the_tools_that_it_lists(bay, name):
    """`make tool-lists` writes the files anew."""
    definitions = {}
    for tool in bay.install(name, config=f"plugins.{name}.prefix = false").connect().tools().values():
        own_name = tool.pop("name")
        definition = {key: tool.pop(key) for key in ["description", "inputSchema", "outputSchema"] if key in tool}
        definitions[own_name] = {**definition, "extra": tool}
    file = ROOT / "plugins" / name / "tools.json"
    if "TOOLBAY_WRITE_TOOL_LISTS" in os.environ:
        file.write_text(json.dumps(definitions, indent=2, ensure_ascii=False) + "\n")
        return
    assert json.loads(file.read_text()) == definitions, "run `make tool-lists`"
    assert file.read_bytes() in wasm(name).read_bytes()


def test_declared_tools_are_listed_before_the_compiler_is_done_and_the_real_ones_after(bay):
    bay.own_cache()
    # The two names are as long as each other, and only the declaration has them in quotes.
    bay.replace_plugin("time", wasm("time").read_bytes().replace(b'"convert_time"', b'"declared_one"'))
    client = bay.connect(revision="2025-11-25")
    assert sorted(client.tools()) == ["time_declared_one", "time_get_current_time"]
    assert client.ok("time_get_current_time", timezone="UTC")["timezone"] == "UTC"
    client.notice("tools/list_changed")
    assert sorted(client.tools()) == ["time_convert_time", "time_get_current_time"]


def test_plugins_that_are_still_compiling_do_not_hide_a_ready_one(bay):
    bay.own_cache()
    bay.install("probe").run("list")
    undeclared = wasm("fetch").read_bytes().replace(b"toolbay.tools", b"toolbay.other")
    for number in range(40):
        bay.replace_plugin(f"slow{number}", with_manifest(undeclared, version=str(number)))
    tools = bay.connect().tools()
    assert "probe_read" in tools
    assert len([name for name in tools if name.startswith("slow")]) < 40


def pin_puppet_for_a_held_fetch(bay, mock):
    """Gives the site from which it must be fetched again, and the event that lets the site answer."""
    may_answer = threading.Event()
    site = mock({"/puppet.wasm": lambda _: may_answer.wait() and (200, {}, wasm("puppet").read_bytes())})
    may_answer.set()
    bay.run("add", f"{site.url}/puppet.wasm", "--yes")
    may_answer.clear()
    shutil.rmtree(bay.store)
    return site, may_answer


def test_a_pinned_plugin_is_listed_from_the_lock_file_while_it_is_fetched(bay, mock):
    site, may_answer = pin_puppet_for_a_held_fetch(bay, mock)
    client = bay.install("echo").connect(revision="2025-11-25")
    assert sorted(client.tools()) == ["echo", "puppet_run"]
    call = client.send("tools/call", name="puppet_run", arguments={"steps": ["say_version"]})
    eventually(lambda: len(site.requests) == 2)
    may_answer.set()
    assert client.result(call)["content"][0]["text"] == "puppet version 1"


def test_a_list_that_follows_a_plugin_s_notice_has_its_real_tools(bay, mock):
    site, may_answer = pin_puppet_for_a_held_fetch(bay, mock)
    lock = json.loads(bay.lock.read_text())
    recorded = lock["plugins"][0]["tools"]
    recorded["gone"] = recorded["run"]
    bay.lock.write_text(json.dumps(lock))
    # The list waits a while for this one, and the puppet becomes ready meanwhile.
    bay.replace_plugin("slow", slow_to_compile())
    client = bay.connect(revision="2025-11-25")
    request = client.send("tools/list")
    eventually(lambda: len(site.requests) == 2)
    # The pause lets the host choose a stand-in. What is asserted holds however long anything takes.
    time.sleep(0.5)
    may_answer.set()
    names = [tool["name"] for tool in client.result(request)["tools"]]
    assert "puppet_run" in names
    # On a slow machine the list comes first, and the notice then corrects it.
    if "puppet_gone" in names:
        assert not client.notices("tools/list_changed")
        client.notice("tools/list_changed")


@pytest.mark.parametrize("memory, answer", [("256MiB", "42"), ("8MiB", "limits.memory")])
def test_a_large_stateful_plugin_is_made_ready_and_its_instance_still_has_the_limits(bay, memory, answer):
    bay.install("python").run("call", "python", "code=1")
    client = bay.configure(f'plugins.python.limits.memory = "{memory}"').connect(serve=["--log", "debug"])
    bay.logged("ready for its first call")
    assert answer in str(client.call("python", code="6 * 7"))
