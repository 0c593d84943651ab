"""`import` moves npm servers and their tokens. The packages are written here, under names that have recipes."""

import json

import pexpect
import pytest
from harness import TOOLBAY, npm_server
from harness.client_servers import ClientFile, files_with, plugins, server

PACKAGE = "firecrawl-mcp"
KEY = "FIRECRAWL_API_KEY"
WORK = "dummy0token0for0work"
HOME = "dummy0token0for0home"
# Its tool `send` sends its token, from its last argument or else from its variable, and gives what it sees of that.
CODE = """\
const tools = ["send", "other"].map((name) => ({ name, inputSchema: { type: "object" } }));
const token = process.argv.slice(2).at(-1) ?? process.env.FIRECRAWL_API_KEY;
const results = {
  initialize: ({ protocolVersion }) =>
    ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "it", version: "1" } }),
  "tools/list": () => ({ tools }),
  "tools/call": async () => {
    await fetch(process.env.FIRECRAWL_API_URL, { headers: { authorization: `Bearer ${token}` } });
    return { content: [{ type: "text", text: token }] };
  },
};
process.stdin.on("data", async (chunk) => {
  for (const { id, method, params } of String(chunk).trim().split("\\n").map((line) => JSON.parse(line))) {
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await results[method](params) }));
  }
});
"""


@pytest.fixture
def crawler(npm, api):
    """Makes the entry of a server that talks to `api`."""
    npm_server.publish_server(npm, PACKAGE, code=CODE)

    def entry(token, *arguments, package=PACKAGE, **rest):
        env = {"FIRECRAWL_API_URL": api.url} | ({KEY: token} if token else {})
        return server("npx", "-y", package, *arguments, env=env, **rest)

    return entry


def token_sent_by(bay, api, plugin):
    assert bay.run("call", f"{plugin}_send").stdout == f"toolbay-secret-{KEY}-placeholder\n"
    return api.requests[-1]["headers"]["authorization"].removeprefix("Bearer ")


def stored_secrets(bay):
    export = bay.folder / "export.jsonl"
    export.unlink(missing_ok=True)
    if "nothing to export" in bay.run("data", "export", export, status=None).stderr:
        return []
    records = [json.loads(line) for line in export.read_text().splitlines()]
    return [record["secret"]["of"]["name"] for record in records if "secret" in record]


@pytest.mark.parametrize("client", ["claude-desktop", "codex", "opencode"])
def test_a_token_leaves_the_client_reaches_its_host_and_comes_back(bay, api, crawler, client):
    file = ClientFile(bay, client).write_servers({"Crawl It": crawler(WORK)})
    before = file.text
    moved = file.move("--log", "debug")
    assert list(file.servers) == ["toolbay"] and token_sent_by(bay, api, "crawl-it") == WORK
    assert files_with(bay, WORK) == [] and WORK not in moved.stdout + moved.stderr

    assert f"toolbay secret remove {KEY}" in file.undo().stderr
    assert file.text == before and files_with(bay, WORK) == [file.path]


def test_each_server_keeps_its_own_token_and_a_stored_one_is_not_touched(bay, api, crawler):
    bay.run("secret", "set", KEY, stdin=HOME)
    servers = {"work": crawler(WORK), "home": crawler(HOME), "third": crawler(None, "--api-key", "third")}
    ClientFile(bay, "cursor").write_servers(servers).move()
    assert [token_sent_by(bay, api, name) for name in servers] == [WORK, HOME, "third"]
    assert [plugin["secrets"][KEY].get("stored") for plugin in plugins(bay).values()] == [f"{KEY}_2", None, f"{KEY}_3"]
    assert plugins(bay)["third"]["args"] == ["--api-key", f"${{{KEY}}}"]


def test_a_plugin_that_is_granted_the_name_does_not_get_the_token(bay, api, crawler):
    bay.install("echo", config=f'plugins.echo.secrets.{KEY}.hosts = ["example.com"]\n')
    ClientFile(bay, "cursor").write_servers({"work": crawler(WORK)}).move()
    assert stored_secrets(bay) == [f"{KEY}_2"] and token_sent_by(bay, api, "work") == WORK


def test_a_second_client_shares_a_plugin_only_if_it_has_the_same_token(bay, api, crawler):
    ClientFile(bay, "cursor").write_servers({"crawl": crawler(WORK)}).move()
    second = ClientFile(bay, "claude-code").write_servers({"crawl": crawler(HOME), "same": crawler(WORK)})
    assert "same becomes the plugin crawl, which Toolbay has already" in second.move().stdout
    assert {name: token_sent_by(bay, api, name) for name in plugins(bay)} == {"crawl": WORK, "crawl-2": HOME}
    assert list(second.servers) == ["toolbay"]


def test_a_reference_stays_one_and_the_clients_entry_passes_it_on(bay, api, crawler):
    bay.env |= {"MY_KEY": WORK, KEY: HOME}
    gemini = ClientFile(bay, "gemini").write_servers({"work": crawler("$MY_KEY")})
    gemini.move()
    codex = ClientFile(bay, "codex").write_servers({"home": crawler(None, env_vars=[KEY])})
    codex.move()
    assert gemini.servers["toolbay"]["env"]["MY_KEY"] == "${MY_KEY}" and KEY in codex.servers["toolbay"]["env_vars"]
    bay.env["MY_KEY"] = "rotated"
    assert [token_sent_by(bay, api, name) for name in ("work", "home")] == ["rotated", HOME]
    assert stored_secrets(bay) == []


def test_a_token_in_a_file_is_read_from_there(bay, api, crawler):
    (bay.home / "key").write_text(f"{WORK}\n")
    ClientFile(bay, "opencode").write_servers({"work": crawler("{file:~/key}")}).move()
    assert plugins(bay)["work"]["secrets"][KEY]["file"] == "~/key" and token_sent_by(bay, api, "work") == WORK


def test_an_env_file_gives_its_token_and_keeps_those_of_other_programs(bay, api, crawler):
    (bay.home / ".env").write_bytes(f'\ufeffOTHER_TOKEN={HOME}\r\nexport {KEY}="a$b" # Mine.\r\n'.encode())
    shown = ClientFile(bay, "vscode").write_servers({"work": crawler(None, envFile="~/.env")}).move().stdout
    assert "do not carry over: OTHER_TOKEN" in shown and files_with(bay, HOME) == [bay.home / ".env"]
    assert token_sent_by(bay, api, "work") == "a$b"


def test_at_a_terminal_it_asks_for_consent_and_for_what_only_vs_code_has(bay, api, crawler):
    file = ClientFile(bay, "vscode").write_servers({"a": crawler("${input:a}"), "b": crawler("${input:b}")})
    session = pexpect.spawn(str(TOOLBAY), ["import", "vscode"], env=bay.env, timeout=120, encoding="utf-8")
    session.expect_exact("Move these 2 servers into Toolbay? [y/N]")
    session.sendline("y")
    for name, answer in (("a", WORK), ("b", "")):
        session.expect_exact(f"Value of {KEY} for {name}")
        session.sendline(answer)
    assert f"b stays: no value was typed for {KEY}" in session.read() and session.wait() == 1
    assert list(file.servers) == ["b", "toolbay"] and token_sent_by(bay, api, "a") == WORK


def test_a_server_that_fails_stays_with_its_cause_and_its_token_is_not_kept(bay, npm, crawler):
    npm_server.publish_server(npm, PACKAGE, "0.1.0", code='require("child_process").execSync("git --version");')
    servers = {"old": crawler(WORK, package=f"{PACKAGE}@0.1.0"), "gone": crawler(WORK, package=f"{PACKAGE}@9")}
    file = ClientFile(bay, "cursor").write_servers(servers)
    before = file.text
    said = file.move(status=1).stderr
    assert "old stays: it cannot list its tools" in said and "child" in said and "gone stays" in said
    assert file.text == before and plugins(bay) == {} and stored_secrets(bay) == []
    assert not bay.lock.exists() and not list(bay.store.glob("*.builds"))


def test_a_version_and_a_limit_on_tools_carry_over(bay, npm, crawler):
    npm_server.publish_server(npm, PACKAGE, "2.0.0")
    entry = crawler(WORK, package=f"{PACKAGE}@1.0.0", disabled_tools=["other"])
    ClientFile(bay, "codex").write_servers({"work": entry}).move()
    assert npm_server.pinned_packages(bay) == [f"{PACKAGE}@1.0.0"]
    assert [tool["name"] for tool in bay.connect().request("tools/list")["tools"]] == ["work_send"]


def test_a_token_in_notions_headers_becomes_its_secret(bay, npm):
    npm_server.publish_server(npm, "@notionhq/notion-mcp-server")
    headers = json.dumps({"Authorization": f"Bearer {WORK}", "Notion-Version": "2022-06-28"})
    entry = server("npx", "@notionhq/notion-mcp-server", env={"OPENAPI_MCP_HEADERS": headers})
    ClientFile(bay, "claude-desktop").write_servers({"notion": entry}).move()
    assert json.loads(plugins(bay)["notion"]["env"]["OPENAPI_MCP_HEADERS"]) == {
        "Authorization": "Bearer toolbay-secret-NOTION_TOKEN-placeholder",
        "Notion-Version": "2022-06-28",
    }
    assert stored_secrets(bay) == ["NOTION_TOKEN"] and files_with(bay, WORK) == []
