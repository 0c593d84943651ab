"""Which file `connect` writes, what it adds for particular clients, and how `disconnect` undoes it."""

import json
import stat
import tomllib

import pytest
from harness import TOOLBAY
from harness.client_settings import FILES, URL, entry, settings

PROGRAM = str(TOOLBAY.resolve())
OPENCODE = ".config/opencode"
GRACE = "mcp_optional_startup_grace_ms"
PLACES = FILES | {"opencode": (f"{OPENCODE}/opencode.json", "mcp")}


def write(bay, path, text):
    file = bay.home / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file


@pytest.mark.parametrize(
    ("client", "variable", "path"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("claude-desktop", "XDG_CONFIG_HOME", "Claude/claude_desktop_config.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "OPENCODE_CONFIG_DIR", "opencode.jsonc"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.jsonc"),
        ("vscode", "VSCODE_APPDATA", "Code/User/mcp.json"),
        ("vscode", "VSCODE_PORTABLE", "user-data/User/mcp.json"),
    ],
)
def test_a_variable_moves_the_file(bay, client, variable, path):
    file = bay.folder / "moved" / path
    bay.env[variable] = str(bay.folder / "moved")
    bay.run("connect", client)
    assert PROGRAM in file.read_text()
    bay.run("disconnect", client)
    assert PROGRAM not in file.read_text()


def test_claude_code_s_early_file_counts_where_it_exists(bay):
    early = write(bay, ".claude/.config.json", "{}")
    bay.run("connect", "claude-code")
    assert PROGRAM in early.read_text()
    assert not settings(bay, "claude-code").exists()


def test_opencode_s_entries(bay):
    file = write(bay, f"{OPENCODE}/opencode.json", "{}")
    bay.run("connect", "opencode")
    assert "already" in bay.run("connect", "opencode").stderr
    bay.run("connect", "opencode", "--name", "work", "--url", URL, "--key-env", "KEY")
    environment = {"XDG_CACHE_HOME": bay.env["XDG_CACHE_HOME"]}
    assert json.loads(file.read_text())["mcp"] == {
        "toolbay": {"type": "local", "command": [PROGRAM, "serve"], "environment": environment},
        "work": {"type": "remote", "url": URL, "headers": {"Authorization": "Bearer {env:KEY}"}, "oauth": False},
    }
    assert "already" in bay.run("connect", "opencode", "--name", "work", "--url", URL, "--key-env", "KEY").stderr
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    ("old", "refusal"),
    [
        ({"command": ["npx", "serve"]}, "another server"),
        ({"command": ["toolbay", "serve", "a.wasm"]}, "other arguments"),
        ({"command": ["toolbay", "serve"], "environment": {"XDG_DATA_HOME": "/gone"}}, "other XDG_* folders"),
    ],
)
def test_an_entry_in_any_of_opencode_s_files_is_respected(bay, old, refusal):
    preferred = write(bay, f"{OPENCODE}/opencode.jsonc", "// mine\n{}")
    other = write(bay, f"{OPENCODE}/opencode.json", json.dumps({"mcp": {"toolbay": old}}))
    assert refusal in bay.run("connect", "opencode", status=2).stderr
    bay.run("connect", "opencode", "--replace")
    assert json.loads(other.read_text())["mcp"]["toolbay"]["command"] == [PROGRAM, "serve"]
    bay.run("disconnect", "opencode")
    assert json.loads(other.read_text()) == {"mcp": {}}
    assert preferred.read_text() == "// mine\n{}"


def test_codex_keeps_what_its_user_has_chosen(bay):
    text = f"""{GRACE} = 5000
[mcp_servers.toolbay]
command = "toolbay"
startup_timeout_ms = 9000
env_vars = [
  "MINE", # kept
  {{ name = "OTHER", source = "local" }},
  "TZ",
]
"""
    file = settings(bay, "codex", text)
    assert "now waits" not in bay.run("connect", "codex").stderr
    written = entry("codex", file.read_text())
    assert written["env_vars"][:3] == ["MINE", {"name": "OTHER", "source": "local"}, "TZ"]
    assert written["env_vars"].count("TZ") == 1
    assert "HTTPS_PROXY" in written["env_vars"]
    assert "startup_timeout_sec" not in written
    assert '"MINE", # kept' in file.read_text()
    bay.run("disconnect", "codex")
    assert file.read_text() == f"{GRACE} = 5000\n"


def test_codex_waits_while_it_has_a_toolbay_and_never_requires_one(bay):
    file = settings(bay, "codex")
    assert "now waits" in bay.run("connect", "codex").stderr
    assert "required" not in entry("codex", file.read_text())
    bay.run("connect", "codex", "--name", "second")
    assert "--name second" in bay.run("disconnect", "codex").stderr
    assert tomllib.loads(file.read_text())[GRACE] == 0
    bay.run("disconnect", "codex", "--name", "second")
    assert file.read_text() == ""


@pytest.mark.parametrize("client", PLACES)
def test_no_secret_is_written_into_a_client_s_settings(bay, client):
    bay.configure('secrets-key = { env = "SEAL" }\nplugins.echo.secrets.T = { env = "TOKEN", hosts = ["a.test"] }')
    bay.env |= dict.fromkeys(["SEAL", "TOKEN", "HTTPS_PROXY", "DOCKER_AUTH_CONFIG"], "hunter2")
    bay.env["SSL_CERT_FILE"] = "/etc/own.pem"
    printed = bay.run("connect", client, "--print").stdout
    assert "hunter2" not in printed
    assert ("SEAL" in printed and "TOKEN" in printed) == (client in ("codex", "gemini"))
    assert ("/etc/own.pem" in printed) == (client in ("claude-desktop", "gemini"))


def test_a_login_in_an_address_is_not_written(bay):
    refusal = bay.run("connect", "cursor", "--url", "https://ann:hunter2@tools.example.com", status=2).stderr
    assert "--key-env" in refusal and "hunter2" not in refusal
    assert not settings(bay, "cursor").exists()


def test_a_reference_does_not_take_the_place_of_a_secret_that_the_user_wrote(bay):
    bay.configure('secrets-key = { env = "SEAL" }\nplugins.echo.secrets.T = { env = "TOKEN", hosts = ["a.test"] }')
    old = {"command": "toolbay", "env": {"TOKEN": "hunter2"}}
    file = settings(bay, "gemini", json.dumps({"mcpServers": {"toolbay": old}}))
    bay.run("connect", "gemini")
    variables = entry("gemini", file.read_text())["env"]
    assert (variables["TOKEN"], variables["SEAL"]) == ("hunter2", "${SEAL}")


JSON_SETTINGS = [
    '{\n  "SECTION": {\n    "a": {\n      "command": "é"\n    }\n  },\n  "big": 20000000000000000001\n}\n',
    '\ufeff// top\r\n{\r\n\t"SECTION": {\r\n\t\t// mine\r\n\t\t"a": { "command": "x" }, /* kept */\r\n\t},\r\n}',
    '{\n    "SECTION": {\n        "a": {} // beside\n        // "b": {}\n    }\n}\n',
]
TOML_SETTINGS = [
    "",
    "# top\nmodel = \"x\" # kept\n\n# mine\n[mcp_servers.a]\ncommand = 'é'\n\n[tui]\nx = 1e3\n# end\n",
    '\ufeff# top\r\n[mcp_servers.a]\r\ncommand = "x"\r\n',
]
SAMPLES = [(client, text) for client in PLACES for text in (TOML_SETTINGS if client == "codex" else JSON_SETTINGS)]


@pytest.mark.parametrize(("client", "text"), SAMPLES, ids=[client for client, _ in SAMPLES])
def test_disconnect_leaves_the_file_as_it_was_before_connect(bay, client, text):
    path, section = PLACES[client]
    text = text.replace("SECTION", section)
    file = write(bay, path, text)
    file.chmod(0o640)
    bay.run("connect", client)
    assert PROGRAM in file.read_text()
    assert "Removed" in bay.run("disconnect", client).stderr
    assert file.read_bytes().decode() == text
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
    assert "has no entry" in bay.run("disconnect", client).stderr


@pytest.mark.parametrize(
    ("client", "before", "ours", "after"),
    [
        (
            "cursor",
            '{\n  "mcpServers": {\n    // "old": {},\n',
            '    "toolbay": {"command": "toolbay"},\n',
            '    // mine\n    "a": {}\n  }\n}\n',
        ),
        (
            "codex",
            'model = "x"\n\n# [mcp_servers.old]\n',
            '[mcp_servers.toolbay]\ncommand = "toolbay"\n[mcp_servers.toolbay.tools.jq]\napproval_mode = "approve"\n',
            '\n# mine\n[mcp_servers.a]\ncommand = "x"\n',
        ),
        ("codex", "[mcp_servers]\n", 'toolbay = { command = "toolbay" }\n', 'a = { command = "x" }\n'),
    ],
)
def test_the_comments_around_a_removed_entry_stay(bay, client, before, ours, after):
    file = settings(bay, client, before + ours + after)
    bay.run("disconnect", client)
    assert file.read_text() == before + after


@pytest.mark.parametrize("client", PLACES)
def test_disconnect_makes_no_file(bay, client):
    before = set(bay.home.rglob("*"))
    assert 'has no entry "toolbay"' in bay.run("disconnect", client).stderr
    assert set(bay.home.rglob("*")) == before


@pytest.mark.parametrize(
    ("old", "refusal"),
    [
        ({"command": "npx"}, "another program"),
        ({"url": URL, "headers": {"Authorization": "Bearer k"}}, "holds a key"),
        ({"url": URL, "headers": {"authorization": "Bearer k"}}, "holds a key"),
        ({"url": URL, "headers": {"X-Key": "k"}}, 'holds a value for "X-Key"'),
        ({"command": "toolbay", "env": {"TZ": "UTC", "A": "${A}", "TOKEN": "k"}}, 'holds a value for "TOKEN"'),
    ],
)
def test_what_may_not_be_toolbay_s_to_remove_needs_force(bay, old, refusal):
    text = json.dumps({"mcpServers": {"toolbay": old}})
    file = settings(bay, "cursor", text)
    assert refusal in bay.run("disconnect", "cursor", status=2).stderr
    assert file.read_text() == text
    bay.run("disconnect", "cursor", "--force")
    assert json.loads(file.read_text()) == {"mcpServers": {}}


def test_disconnect_leaves_a_file_that_it_does_not_understand(bay):
    text = '{"mcpServers": {"toolbay": {"command": "toolbay"}'
    file = settings(bay, "cursor", text)
    assert "is unchanged" in bay.run("disconnect", "cursor", status=2).stderr
    assert file.read_text() == text


@pytest.mark.parametrize("command", ["connect", "disconnect"])
def test_a_file_with_two_lists_of_servers_is_refused(bay, command):
    text = '{"mcpServers": {}, "mcpServers": {"toolbay": {"command": "toolbay"}}}'
    file = settings(bay, "cursor", text)
    assert "`mcpServers` twice" in bay.run(command, "cursor", status=2).stderr
    assert file.read_text() == text
