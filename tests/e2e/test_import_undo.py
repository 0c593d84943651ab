"""`import --undo` gives a client its file back."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.agents import AGENTS
from harness.client_servers import TIME, ClientFile, files_with, install_standard_plugins, plugins, server
from harness.isolation import isolated

TOKEN = "dummy0token0for0tests"
JSON = f"""\
{{
\t// Mine.
\t"inputs": [],
\t"servers": {{
\t\t// The clock.
\t\t"time": {{
\t\t\t"command": "uvx", // Not pipx.
\t\t\t"args": [ "mcp-server-time" ],
\t\t\t"env": {{ "UNUSED_TOKEN": "{TOKEN}" }},
\t\t}}, /* After it. */

\t\t"kept": {{ "command": "é" }},
\t\t// The web.
\t\t"fetch": {{"command":"uvx","args":["mcp-server-fetch"]}}
\t}},
}}
"""
TOML = f"""\
# Mine.
model = "x"

# The clock.
[mcp_servers.time]
command = 'uvx' # Not pipx.
args = [
  "mcp-server-time",
]

[mcp_servers.kept]
command = "é"

# Its variables.
[mcp_servers.time.env]
UNUSED_TOKEN = "{TOKEN}"

[profiles.a]
model = "y"

# The web.
[mcp_servers.fetch]
command = "uvx"
args = ["mcp-server-fetch"]
"""
TEXTS = {"vscode": JSON, "codex": TOML}
FORMS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    "mixed endings": lambda text: text.replace("Mine.\n", "Mine.\r\n"),
}


@pytest.fixture(autouse=True)
def standard_plugins(bay):
    install_standard_plugins(bay)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("client", TEXTS)
def test_the_file_comes_back_to_the_byte_with_the_edits_made_since(bay, client, form):
    text = FORMS[form](TEXTS[client])
    file = ClientFile(bay, client).write(text)
    file.move()
    assert "uvx" not in file.text and files_with(bay, TOKEN) == []
    kept_lines = [line for line in text.splitlines(keepends=True) if any(word in line for word in ("Mine", "é", "The"))]
    assert all(line in file.text for line in kept_lines)

    file.write(file.text.replace("Mine.", "Still mine."))
    said = file.undo().stderr
    assert file.text == text.replace("Mine.", "Still mine.")
    assert "toolbay remove time" in said and set(plugins(bay)) == {"time", "fetch"}
    assert "no import to undo" in file.undo().stderr


def test_a_file_that_the_client_has_written_anew_gets_its_servers_in_their_order(bay):
    servers = {"a": server("node"), "time": server(*TIME), "b": server("node")}
    file = ClientFile(bay, "claude-code").write_servers(servers)
    file.move()
    file.write(json.dumps({"numStartups": 2, "mcpServers": file.servers | {"new": server("deno")}}))
    file.undo()
    assert list(file.servers.items()) == list((servers | {"new": server("deno")}).items())
    assert file.text.startswith('{"numStartups": 2, ')


@pytest.mark.parametrize("client", TEXTS)
def test_a_file_that_was_deleted_gets_the_entries_with_their_comments(bay, client):
    file = ClientFile(bay, client).write(TEXTS[client])
    file.move()
    file.path.unlink()
    file.undo()
    assert TOKEN in file.text and "Not pipx." in file.text
    assert set(file.verdicts()) == {"time", "fetch"}


def test_an_entry_that_has_taken_a_name_is_never_overwritten(bay):
    servers = {"time": server(*TIME), "fetch": server("uvx", "mcp-server-fetch")}
    file = ClientFile(bay, "cursor").write_servers(servers)
    file.move()
    file.write_servers(file.servers | {"time": server("node")})
    assert '"time" was not put back' in file.undo(status=1).stderr
    assert set(file.servers) == {"time", "fetch", "toolbay"} and file.servers["time"] == server("node")

    file.write(file.text.replace('"time"', '"mine"'))
    file.undo()
    assert file.servers == servers | {"mine": server("node")}


def test_toolbays_entry_stays_if_it_was_there_before_or_has_been_changed(bay):
    file = ClientFile(bay, "codex").write_servers({"time": server(*TIME)})
    bay.run("connect", "codex")
    before = file.text
    file.move()
    assert "twice" in file.undo().stderr and file.text == before

    file = ClientFile(bay, "cursor").write_servers({"time": server(*TIME)})
    file.move()
    mine = file.servers["toolbay"] | {"timeout": 9000}
    file.write_servers({"toolbay": mine}).undo()
    assert file.servers == {"time": server(*TIME), "toolbay": mine}


def test_one_undo_takes_back_every_import_even_with_a_broken_config(bay):
    file = ClientFile(bay, "codex").write(TOML)
    file.move("--only", "fetch")
    file.move()
    bay.configure("[")
    file.undo()
    assert file.text == TOML


def test_a_server_that_was_imported_twice_comes_back_as_it_last_was(bay):
    file = ClientFile(bay, "cursor").write_servers({"time": server(*TIME)})
    file.move()
    newer = server(*TIME, "--local-timezone", "UTC")
    file.write_servers(file.servers | {"time": newer}).move()
    file.undo()
    assert file.servers == {"time": newer}


def test_opencodes_servers_go_back_to_the_files_that_they_came_from(bay):
    second = ClientFile(bay, "opencode").write_servers({"time": server(*TIME)})
    first = second.path.with_suffix(".jsonc")
    first.write_text('// Mine.\n{\n  "model": "x"\n}\n')
    before = (first.read_text(), second.text)
    second.move()
    assert "toolbay" in first.read_text() and second.servers == {}
    second.undo()
    assert (first.read_text(), second.text) == before


@pytest.mark.parametrize("next_step", ["import", "undo"])
def test_a_crash_before_the_clients_file_is_written_loses_nothing(bay, next_step):
    file = ClientFile(bay, "vscode").write(JSON)
    file.move()
    # This is what is on disk once the plugins and the journal are written.
    file.write(JSON)
    if next_step == "import":
        file.move()
        assert list(plugins(bay)) == ["time", "fetch"]
    file.undo()
    assert file.text == JSON


def test_a_journal_that_cannot_be_opened_is_not_replaced(bay):
    file = ClientFile(bay, "vscode").write(JSON)
    file.move("--only", "time")
    key = bay.plugins.with_name("secrets.key")
    key.rename(key.with_suffix(".old"))
    assert "another key" in file.move(status=2).stderr
    key.with_suffix(".old").rename(key)
    file.undo()
    assert file.text == JSON


@pytest.mark.parametrize(
    ("name", "path", "options"),
    [
        ("claude-code", ".claude.json", ["--scope", "user", "clock", "--env", "TZ=Asia/Tokyo", "--"]),
        ("codex", ".codex/config.toml", ["clock", "--env", "TZ=Asia/Tokyo", "--"]),
        (
            "gemini",
            ".gemini/settings.json",
            ["--scope", "user", "--env", "TZ=Asia/Tokyo", "--timeout", "9000", "clock"],
        ),
    ],
)
def test_what_an_agent_has_written_itself_moves_and_comes_back(bay, name, path, options):
    agent = AGENTS[name]
    env = agent.env | {"HOME": bay.home, "PATH": f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"}
    adding = isolated([agent.command[0], "mcp", "add", *options, *TIME], **env)
    subprocess.run(adding, cwd=bay.folder, stdin=subprocess.DEVNULL, check=True)
    file = ClientFile(bay, name)
    before = (bay.home / path).read_text()
    file.move()
    assert plugins(bay)["time"]["env"] == {"TZ": "Asia/Tokyo"} and list(file.servers) == ["toolbay"]
    file.undo()
    assert file.text == before
