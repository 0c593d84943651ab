"""What `add` does with a recipe. The packages have the names of real servers, and a few lines of code of their own."""

import json

import pytest
from harness import text
from harness.npm_registry import NpmRegistry
from harness.sources import run_advice, table
from harness.stored import usage
from harness.terminal import converse, terminal

SLACK, GITLAB, FIGMA = "@modelcontextprotocol/server-slack", "@zereight/mcp-gitlab", "figma-developer-mcp"
TOKEN = "glpat-hunter2-hunter2"

SERVER = """
const { name } = require("./package.json");
const { env } = process;
if (name.includes("slack") && !(env.SLACK_BOT_TOKEN && env.SLACK_TEAM_ID)) {
  console.error("Please set SLACK_BOT_TOKEN and SLACK_TEAM_ID");
  process.exit(1);
}
if (env.STRICT_TOKEN && !env.STRICT_TOKEN.startsWith("glpat-")) {
  console.error("Invalid API key format");
  process.exit(1);
}
async function call(tool) {
  if (tool === "user") {
    await fetch(`${env.GITLAB_API_URL}/user`, { headers: { "Private-Token": env.GITLAB_PERSONAL_ACCESS_TOKEN } });
  }
  return { content: [{ type: "text", text: JSON.stringify(process.argv.slice(2)) }] };
}
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name, version: "1" } }),
  "tools/list": () => ({ tools: ["arguments", "user"].map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": ({ name }) => call(name),
};
require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) }));
});
"""


@pytest.fixture
def registry(bay):
    registry = NpmRegistry().serve_to(bay)
    for name in (SLACK, GITLAB, FIGMA, "unknown-server"):
        registry.publish(name, files={"index.js": SERVER}, bin="index.js")
    yield registry
    registry.close()


def test_add_with_no_source_lists_the_standard_plugins_and_the_recipes(bay):
    lines = [line.split() for line in bay.run("add").stdout.splitlines() if line.startswith("  ")]
    assert ["time"] in [line[:1] for line in lines] and [f"npm:{SLACK}", "slack:"] in [line[:2] for line in lines]
    assert not bay.config.exists()


def test_at_a_terminal_the_recipe_is_one_question_and_then_its_values(bay, registry):
    session = terminal(bay, "add", f"npm:{SLACK}")
    session.expect_exact("Tool arguments()")
    session.expect_exact("have the secret SLACK_BOT_TOKEN sent to slack.com, in header:Authorization")
    rest = converse(
        session,
        (f"Add slack from npm:{SLACK}?", "y"),
        ("Grant slack what the recipe says?", "y"),
        ("A value for SLACK_TEAM_ID", "T123"),
        ("Value of SLACK_BOT_TOKEN", TOKEN),
    )
    assert TOKEN not in rest + bay.config.read_text() + bay.lock.read_text()
    assert table(bay, "slack") == {
        "source": f"npm:{SLACK}",
        "env": {"SLACK_TEAM_ID": "T123"},
        "network": ["slack.com"],
        "secrets": {"SLACK_BOT_TOKEN": {"hosts": ["slack.com"]}},
    }
    assert ("default", None, "SLACK_BOT_TOKEN") in usage(bay)
    assert bay.run("call", "slack_arguments").stdout == "[]\n"


def test_yes_grants_nothing_and_gives_the_command_that_accepts_the_recipe(bay, registry):
    added = bay.run("add", f"npm:{FIGMA}", "--yes", "--name", "design", "--", "--json")
    assert not {"network", "secrets"} & set(table(bay, "design"))
    assert json.loads(text(bay.connect().call("design_arguments"))) == ["--json", "--stdio"]
    stored = [file.read_bytes() for file in bay.store.rglob("*") if file.is_file()]
    assert stored and not any(b"api.figma.com" in contents or b"FIGMA_API_KEY" in contents for contents in stored)

    assert "toolbay secret set FIGMA_API_KEY" in run_advice(bay, added.stderr, "add").stderr
    settings = table(bay, "design")
    assert (settings["args"], settings["network"]) == (["--json", "--stdio"], ["api.figma.com"])
    assert settings["secrets"] == {"FIGMA_API_KEY": {"hosts": ["api.figma.com"], "in": ["header:X-Figma-Token"]}}
    assert "recipe" not in bay.run("add", f"npm:{FIGMA}", "--yes", "--name", "design").stderr


def test_a_required_variable_that_a_script_leaves_out_is_named(bay, registry):
    added = bay.run("add", f"npm:{SLACK}", "--yes", "--accept-recipe")
    assert "toolbay grant slack --env 'SLACK_TEAM_ID=VALUE'" in added.stderr


def test_a_self_hosted_instance_gets_the_token_and_the_public_one_does_not(bay, registry, mock):
    instance = mock({"/api/v4/user": (200, {}, "{}")})
    bay.run("secret", "set", "GITLAB_PERSONAL_ACCESS_TOKEN", stdin=TOKEN)
    added = bay.run(
        "add", f"npm:{GITLAB}", "--yes", "--accept-recipe", "--env", f"GITLAB_API_URL={instance.url}/api/v4"
    )
    assert f"your stored secret GITLAB_PERSONAL_ACCESS_TOKEN sent to {instance.url}" in added.stdout
    assert "gitlab.com" not in bay.config.read_text()
    bay.run("call", "gitlab_user")
    assert instance.requests[0]["headers"]["private-token"] == TOKEN


def test_a_secret_from_a_flag_gets_the_recipe_s_places_and_list_misses_them(bay, registry):
    bay.run("add", f"npm:{FIGMA}", "--yes", "--accept-recipe", "--secret", "FIGMA_API_KEY@figma.test")
    assert table(bay, "figma")["secrets"] == {
        "FIGMA_API_KEY": {"hosts": ["figma.test"], "in": ["header:X-Figma-Token"]}
    }
    bay.run("revoke", "figma", "--secret", "FIGMA_API_KEY", "--in", "header:X-Figma-Token")
    assert "figma asks for secret FIGMA_API_KEY in header:X-Figma-Token" in bay.run("list").stdout


def test_accepting_the_recipe_later_sends_the_token_of_another_host_nowhere_else(bay, registry):
    added = bay.run("add", f"npm:{GITLAB}", "--yes", "--secret", "GITLAB_PERSONAL_ACCESS_TOKEN@git.test")
    assert "its recipe sets `dynamic`" in added.stderr
    run_advice(bay, added.stderr, "add")
    settings = table(bay, "gitlab")
    assert settings["network"] == ["gitlab.com"]
    assert settings["secrets"]["GITLAB_PERSONAL_ACCESS_TOKEN"]["hosts"] == ["git.test"]


def test_a_package_that_only_claims_the_name_has_no_recipe(bay, registry):
    for source in (f"npm:{FIGMA}@npm:unknown-server", "npm:unknown-server"):
        assert "there is no recipe" in bay.run("add", source, "--yes", "--accept-recipe", status=2).stderr
    assert "recipe" not in bay.run("add", f"npm:{FIGMA}@npm:unknown-server", "--yes", "--name", "other").stdout
    assert set(table(bay, "other")) == {"source"}


def test_a_server_that_checks_its_token_leads_to_reveal(bay, registry):
    bay.run("secret", "set", "STRICT_TOKEN", stdin=TOKEN)
    flags = ["--yes", "--name", "strict", "--secret", "STRICT_TOKEN@strict.test", "--network", "strict.test"]
    added = bay.run("add", "npm:unknown-server", *flags)
    run_advice(bay, added.stderr, "grant")
    assert table(bay, "strict")["secrets"]["STRICT_TOKEN"]["reveal"] is True
    bay.run("add", "npm:unknown-server", "--yes", "--name", "strict")
    assert bay.run("call", "strict_arguments").stdout == "[]\n"
