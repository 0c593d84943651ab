"""The mistakes that a newcomer makes with an npm server, and what the commands then print."""

import shlex

import pytest
from harness.npm_server import ask, publish_server, server, write_files

TOKEN = "pat0123456789abcdef.0123"
KEY = "-----BEGIN PRIVATE KEY-----\nbm8ga2V5\n-----END PRIVATE KEY-----\n"


@pytest.mark.parametrize("pair", [f"NOTES_API_KEY={TOKEN}", f'HEADERS={{"Authorization": "Bearer {TOKEN}"}}'])
def test_a_token_in_a_plain_variable_is_refused_and_not_repeated(bay, npm, pair):
    publish_server(npm)
    by_add = bay.run("add", "npm:notes-mcp", "--yes", "--env", pair, status=2).stderr
    bay.run("add", "npm:notes-mcp", "--yes", "--env", "MAX_TOKENS=100000000", "--env", "KEY=/srv/key.pem")
    by_grant = bay.run("grant", "notes", "--env", pair, status=2).stderr
    assert by_add == by_grant and f"--secret {pair.partition('=')[0]}@HOST" in by_add
    assert TOKEN not in by_add + bay.config.read_text()


@pytest.mark.parametrize(
    ("path", "text"),
    [("credentials.json", {"installed": {"client_secret": TOKEN}}), ("keys/app.pem", KEY), ("id_rsa", KEY)],
)
def test_a_folder_s_credentials_go_in_only_if_they_are_named(bay, npm, path, text):
    harmless = {"index.js": server(), "tokens.json": {"api_key": "The key of the API"}}
    folder = write_files(bay.home / "notes", {"package.json": {"bin": "index.js"}, path: text, **harmless})
    error = bay.run("add", f"npm:{folder}", "--yes", status=2).stderr
    assert f"built into the plugin: {path}\n" in error and TOKEN not in error
    stored = b"".join(file.read_bytes() for file in bay.store.rglob("*") if file.is_file())
    assert TOKEN.encode() not in stored and KEY.encode() not in stored

    write_files(folder, {"package.json": {"bin": "index.js", "files": [f"./{path}"]}})
    bay.run("add", f"npm:{folder}", "--yes")
    assert ask(bay, "notes_argv") == []


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["slack"], "write npm:@modelcontextprotocol/server-slack\n"),
        (["@acme/notes"], "write npm:@acme/notes\n"),
        (["notes-mcp"], "write npm:notes-mcp\n"),
        ([f"npx -y @acme/notes {TOKEN}"], "write npm:@acme/notes\n"),
        (["npm:notes-mcp", TOKEN], "arguments go after --"),
    ],
)
def test_a_mistyped_source_gets_the_right_spelling(bay, words, advice):
    error = bay.run("add", *words, status=2).stderr
    assert advice in error and TOKEN not in error


def test_add_ends_with_the_next_steps_and_list_names_the_package(bay, npm):
    publish_server(npm, code=server('console.error("Ready");'))
    assert "toolbay call notes_TOOL" in bay.run("add", "npm:notes-mcp", "--yes").stderr
    assert bay.run("list").stdout.startswith("notes (npm:notes-mcp, version 1.0.0)\n")
    assert bay.run("call", "notes_argv").stderr == "notes | Ready\n"
    assert "`toolbay list`" in bay.run("call", "something_else", status=2).stderr


@pytest.mark.parametrize(
    ("condition", "status"), [("true", 2), ("require('fs').existsSync(process.argv[2] + '/broken')", 1)]
)
def test_call_shows_the_last_words_of_a_server_once(bay, npm, condition, status):
    """The first server never starts. The second does when it is added, so its lists are on record."""
    publish_server(npm, code=server(f'if ({condition}) {{ console.error("Out of paper"); process.exit(1); }}'))
    folder = write_files(bay.home / "data", {"note": ""})
    bay.run("add", "npm:notes-mcp", "--yes", "--read", str(folder), "--", str(folder))
    write_files(folder, {"broken": ""})
    shown = bay.run("call", "notes_argv", status=status).stderr
    assert shown.count("Out of paper") == 1 and "cannot load" not in shown


def test_a_tenant_that_is_given_a_server_is_told_of_its_recipe(bay, npm):
    publish_server(npm, "figma-developer-mcp")
    bay.run("add", "npm:figma-developer-mcp", "--yes", "--accept-recipe", "--tenant", "acme")
    command = bay.run("grant", "figma", "--tenant", "globex").stderr.partition("run: toolbay ")[2]
    assert "Granted to figma of globex: network api.figma.com" in bay.run(*shlex.split(command)).stderr
    assert "recipe" not in bay.run("grant", "figma", "--tenant", "globex").stderr


def test_a_grant_of_only_a_host_tells_of_the_rest_of_the_recipe(bay, npm):
    publish_server(npm, "figma-developer-mcp")
    bay.run("add", "npm:figma-developer-mcp", "--yes")
    assert "--accept-recipe" in bay.run("grant", "figma", "--network", "api.figma.com").stderr


def test_secret_list_has_names_and_no_values(bay):
    assert bay.run("secret", "list").stdout == ""
    bay.run("secret", "set", "B", stdin=TOKEN)
    bay.run("secret", "set", "A", "--tenant", "acme", stdin=TOKEN)
    assert bay.run("secret", "list").stdout == "NAME  TENANT   SUBJECT\nA     acme     -\nB     default  -\n"
    assert bay.run("secret", "list", "--tenant", "acme").stdout.splitlines()[1:] == ["A     acme    -"]
