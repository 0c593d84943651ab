"""A plugin's `args`, and servers that do not start without their settings."""

import shlex
import tomllib

import pytest
from harness import tenant
from harness.npm_server import ask, pins, publish_server, server

NEEDS_SETTINGS = """
if (!process.env.NOTES_TOKEN || !process.env.NOTES_TEAM) {
  console.error("Please set NOTES_TOKEN and NOTES_TEAM");
  process.exit(1);
}
"""
GRANTS = ["--secret", "NOTES_TOKEN@notes.example.com", "--network", "notes.example.com", "--env", "NOTES_TEAM=red"]


def table(bay):
    return tomllib.loads(bay.config.read_text())["plugins"]["notes"]


def test_arguments_are_written_kept_replaced_and_cleared(bay, npm):
    publish_server(npm)
    words = ["--yes", "two words", "", 'a "quote"\nand a line', "é", "--"]
    bay.run("add", "npm:notes-mcp", "--yes", "--", *words)
    assert table(bay)["args"] == words and ask(bay, "notes_argv") == words
    bay.run("add", "npm:notes-mcp", "--yes")
    assert table(bay)["args"] == words
    bay.run("add", "npm:notes-mcp", "--yes", "--", "other")
    assert ask(bay, "notes_argv") == ["other"]
    bay.run("add", "npm:notes-mcp", "--yes", "--")
    assert "args" not in table(bay) and ask(bay, "notes_argv") == []


def test_a_server_lists_with_its_arguments_from_the_first(bay, npm):
    publish_server(npm, code=server('if (process.argv[2] !== "acme") process.exit(2);'))
    added = bay.run("add", "npm:notes-mcp", "--yes", "--", "acme")
    assert "Tool argv()" in added.stdout and "With no grants" not in added.stderr


def test_a_tenants_arguments_replace_the_plugins(bay, npm):
    publish_server(npm)
    bay.run("add", "npm:notes-mcp", "--yes", "--", "common")
    bay.configure(bay.config.read_text() + tenant("acme", "plugins.notes = {}") + tenant("*", "plugins.notes = {}"))
    bay.run("add", "npm:notes-mcp", "--yes", "--tenant", "initech", "--", "own")
    seen = [ask(bay, "notes_argv", "--tenant", name) for name in ["acme", "initech"]]
    assert seen == [["common"], ["own"]]


def test_an_argument_names_a_secret_or_a_variable(bay, npm):
    publish_server(npm)
    bay.run("secret", "set", "NOTES_TOKEN", stdin="the-real-value")
    bay.env["HIDDEN_KEY"] = "of the host"
    words = ["--api-key=${NOTES_TOKEN}", "${NOTES_TEAM}", "$${NOTES_TEAM}", "${HIDDEN_KEY}"]
    notes = bay.run("add", "npm:notes-mcp", "--yes", *GRANTS, "--", *words).stderr
    expected = ["--api-key=toolbay-secret-NOTES_TOKEN-placeholder", "red", "${NOTES_TEAM}", "${HIDDEN_KEY}"]
    assert ask(bay, "notes_argv") == expected
    assert "has ${HIDDEN_KEY} in its arguments" in notes and "toolbay grant notes --secret HIDDEN_KEY@HOST" in notes
    assert "${HIDDEN_KEY}" in bay.run("check", status=1).stdout


@pytest.mark.parametrize("words", [["--api-key", "f00dfeed1234"], ["--api-key=f00dfeed1234"]])
def test_a_token_among_the_arguments_is_refused_and_not_repeated(bay, words):
    error = bay.run("add", "npm:notes-mcp", "--yes", "--", "--stdio", *words, status=2).stderr
    assert "toolbay secret set NOTES_API_KEY" in error and "${NOTES_API_KEY}'" in error
    assert "f00dfeed" not in error and not bay.config.exists()


def test_each_of_several_tokens_gets_a_secret_of_its_own(bay):
    words = ["https://ann:f00d@a", '{"token":"f00dfeed1","secret":"f00dfeed2"}']
    error = bay.run("add", "npm:notes-mcp", "--yes", "--", *words, status=2).stderr
    assert "ann:${NOTES_TOKEN}@a" in error and '{"token":"${NOTES_TOKEN_2}","secret":"${NOTES_TOKEN_3}"}' in error
    assert "f00d" not in error


def test_a_server_that_exits_without_its_settings_is_added_with_the_command_that_mends_it(bay, npm):
    publish_server(npm, code=server(NEEDS_SETTINGS))
    notes = bay.run("add", "npm:notes-mcp", "--yes").stderr
    assert "Please set NOTES_TOKEN and NOTES_TEAM" in notes and "notes serves nothing until it starts" in notes
    assert "Please set NOTES_TOKEN" in bay.run("list").stdout

    command = notes.splitlines()[-1].replace("HOST", "notes.example.com").replace("VALUE", "red")
    shown = bay.run(*shlex.split(command)[1:], "--yes")
    assert "New tool argv" in shown.stdout and "serves nothing" not in shown.stderr
    assert ask(bay, "notes_argv") == []


def test_tools_that_appear_after_a_grant_are_served_once_they_are_reviewed(bay, npm):
    publish_server(npm, code=server(NEEDS_SETTINGS))
    bay.run("add", "npm:notes-mcp", "--yes")
    assert "To serve them, run: toolbay update notes" in bay.run("grant", "notes", *GRANTS).stderr
    assert bay.connect().request("tools/list")["tools"] == []
    assert "New tool argv" in bay.run("update", "notes", "--yes").stdout
    assert ask(bay, "notes_argv") == []


def test_an_update_of_such_a_server_shows_only_what_has_changed_in_its_tools(bay, npm):
    publish_server(npm, code=server(NEEDS_SETTINGS))
    bay.run("add", "npm:notes-mcp", "--yes", *GRANTS)
    publish_server(npm, version="2.0.0", code=server(NEEDS_SETTINGS, more_tools=["erase"]))
    shown = bay.run("update", "--yes").stdout
    assert [line for line in shown.splitlines() if " tool " in line] == ["New tool erase()"]

    publish_server(npm, version="3.0.0", code="process.exit(3);")
    assert "notes is as it was" in bay.run("update", "--yes", status=2).stderr
    assert "erase" in pins(bay)[0]["tools"]
