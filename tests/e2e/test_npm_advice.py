"""What `add` says of an npm server that does not start, or that cannot do its job in the sandbox."""

import shlex

import pytest
from harness.npm_server import ask, publish_library, publish_server, server, write_files

COMPLAINT = "Please set NOTES_TOKEN"
NEEDS_TOKEN = f'if (!process.env.NOTES_TOKEN) {{ console.error("{COMPLAINT}"); process.exit(1); }}'
STARTS_PROGRAM = 'require("child_process").execSync("git --version");'


def test_a_servers_last_words_are_shown_once_and_its_chatter_only_when_asked_for(bay, npm):
    publish_server(npm, code=server(NEEDS_TOKEN + 'console.error("Running on stdio");'))
    for words in (["add", "npm:notes-mcp", "--yes"], ["update"], ["list"], ["check"]):
        done = bay.run(*words, status=None)
        assert (done.stdout + done.stderr).count(COMPLAINT) == 1, words

    added = bay.run("add", "npm:notes-mcp", "--yes", "--env", "NOTES_TOKEN=1")
    assert "New tool argv()\n  | argv\n" in added.stdout
    assert COMPLAINT not in added.stderr and "Running" not in added.stderr
    assert "Running on stdio" in bay.run("check", "--log", "info").stderr


def test_a_server_that_no_grant_could_start_is_not_added(bay, npm):
    publish_server(npm, code=server(f'if (process.argv[2] !== "--plain") {STARTS_PROGRAM}'))
    error = bay.run("add", "npm:notes-mcp", "--yes", status=2).stderr
    assert "The sandbox cannot" in error and "keep it in your client" in error and "--secret" not in error
    assert not bay.config.exists() and not list(bay.store.glob("*.builds"))
    bay.run("add", "npm:notes-mcp", "--yes", "--", "--plain")
    assert ask(bay, "notes_argv") == ["--plain"]


def test_a_server_that_looks_for_its_token_with_a_program_is_added(bay, npm):
    publish_server(npm, code=server(f"try {{ {STARTS_PROGRAM} }} catch {{}} {NEEDS_TOKEN}"))
    assert "--secret NOTES_TOKEN@HOST" in bay.run("add", "npm:notes-mcp", "--yes").stderr


def test_a_server_that_was_refused_a_folder_gets_one_piece_of_advice(bay, npm):
    publish_server(npm, code=server('require("fs").readdirSync(process.argv[2]);'))
    folder = write_files(bay.folder / "notes", {"a.txt": ""})
    said = bay.run("add", "npm:notes-mcp", "--yes", "--", folder).stderr
    [advice] = {line.partition("To allow it, run: toolbay ")[2] for line in said.splitlines() if "To allow" in line}
    assert "--secret" not in said and "command above" in said
    bay.run(*shlex.split(advice))
    assert "New tool argv" in bay.run("update", "--yes").stdout


@pytest.mark.parametrize("flag", ["--network HOST", "--secret TOKEN@HOST", "--env TEAM=VALUE"])
def test_a_suggested_command_must_be_filled_in(bay, flag):
    assert " in place of " in bay.run("add", "npm:notes-mcp", "--yes", *flag.split(), status=2).stderr


@pytest.mark.parametrize(
    ("name", "dependencies", "caution"),
    [
        ("@playwright/mcp", {}, "it needs a browser"),
        ("notes-mcp", {"puppeteer-core": "1"}, "it depends on puppeteer-core"),
        ("@modelcontextprotocol/server-memory", {}, "toolbay add memory --storage"),
    ],
)
def test_what_its_tools_would_not_show_is_said_before_the_question(bay, npm, name, dependencies, caution):
    publish_library(npm, "puppeteer-core")
    publish_server(npm, name, dependencies=dependencies)
    assert caution in bay.run("add", f"npm:{name}", status=1).stderr


def test_a_folder_is_not_mistaken_for_a_component_or_for_the_registrys_package(bay, npm):
    write_files(bay.folder, {"notes/package.json": {}, "servers/mail/package.json": {}})
    assert "write it as npm:./notes" in bay.run("add", "./notes", status=2).stderr
    assert "write it as npm:./servers/mail" in bay.run("add", "servers/mail", status=2).stderr
    assert "write npm:./notes" in bay.run("add", "npm:notes", status=2).stderr


def test_inspect_starts_a_server_as_its_recipe_says(bay, npm):
    check = 'if (!process.env.FIGMA_API_KEY || !process.argv.includes("--stdio")) process.exit(1);'
    publish_server(npm, "figma-developer-mcp", code=server(check))
    shown = bay.run("inspect", "npm:figma-developer-mcp").stdout
    assert "figma_argv" in shown and "problem" not in shown
