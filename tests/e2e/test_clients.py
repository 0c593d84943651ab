"""MCP Inspector and the official SDKs, each over every transport that it has."""

import json
import subprocess

import anyio
import mcp
import pytest
from harness import BUILD, MODERN, ROOT, TOOLBAY
from mcp import types
from mcp.client.sse import sse_client

CLIENTS = ROOT / "tests/clients"
TOUR = {
    "asked": ["[showcase] Who are you?", "[showcase] Delete a?", "[showcase] Sign in"],
    "progress": [1, 2, 3],
    "logs": ["x"],
    "listed": True,
    "texts": [
        "hi",
        "3",
        "the scale is negative",
        "é None",
        "reported",
        "Ada deleted a",
        "signed in",
        "Roses in file:///w",
        "done for nobody",
    ],
    "structured": 1.5,
    "media": ["text", "image", "audio", "resource_link", "resource"],
    "updated": "note://a",
    "resources": 3,
    "template": "note://{name}",
    "read": "first",
    "prompts": 2,
    "prompt": "Greet Ada, warmly.",
    "completion": "A0",
}


@pytest.fixture(autouse=True)
def plugins(bay):
    bay.install("echo", "showcase", config='plugins.showcase = { storage = "1MiB", client = ["sampling", "roots"] }')


def printed(bay, *command, **env):
    done = subprocess.run(command, capture_output=True, text=True, env=bay.env | env, cwd=bay.folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("kind", ["stdio", "http", "sse"])
@pytest.mark.parametrize("major, era", [("1", "legacy"), ("2", "legacy"), ("2", "modern")])
def test_typescript(bay, major, era, kind):
    target = [TOOLBAY, "serve"] if kind == "stdio" else [bay.listen()]
    assert printed(bay, "node", CLIENTS / "tour.js", major, era, kind, *target) == TOUR


@pytest.mark.parametrize(
    "kind, era", [("stdio", "legacy"), ("stdio", "modern"), ("sse", "legacy"), ("http", "legacy"), ("http", "modern")]
)
def test_inspector(bay, kind, era):
    if kind == "stdio":
        target = [TOOLBAY, "serve", "-e", f"XDG_CACHE_HOME={bay.env['XDG_CACHE_HOME']}"]
    else:
        target = [bay.listen() + {"sse": "/sse", "http": "/mcp"}[kind], "--transport", kind]
    inspector = [CLIENTS / "node_modules/.bin/mcp-inspector", "--cli", *target, "--protocol-era", era, "--method"]
    called = printed(
        bay,
        *inspector,
        "tools/call",
        "--tool-name",
        "echo",
        "--tool-arg",
        "message=hi",
        MCP_INSPECTOR_SECRET_STORE="memory",
    )
    assert called["content"] == [{"type": "text", "text": "hi"}]


def test_inspector_finds_the_standard_plugins_schemas_portable(bay):
    url = bay.listen(ROOT / "target/plugins")
    inspector = [
        CLIENTS / "node_modules/.bin/mcp-inspector",
        "--cli",
        f"{url}/mcp",
        "--transport",
        "http",
        "--protocol-era",
        "modern",
    ]
    tools = printed(bay, *inspector, "--method", "tools/list", "--strict", MCP_INSPECTOR_SECRET_STORE="memory")["tools"]
    assert {tool["name"].split("_")[0] for tool in tools} == {
        path.parent.name for path in ROOT.glob("plugins/*/tools.json")
    }


@pytest.mark.parametrize("kind", ["stdio", "http"])
def test_rmcp(bay, kind):
    seen = printed(
        bay, BUILD / "debug/rmcp-peer", "call", *([TOOLBAY, "serve"] if kind == "stdio" else [f"{bay.listen()}/mcp"])
    )
    assert (seen["tools"][0]["name"], seen["echoed"]["content"][0]["text"]) == ("echo", "hi")


@pytest.mark.parametrize("kind", ["stdio", "http", "sse"])
@pytest.mark.parametrize("mode", ["legacy", MODERN])
def test_python(bay, kind, mode):
    async def elicit(_, params):
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    async def tour():
        if kind == "stdio":
            server = mcp.StdioServerParameters(command=str(TOOLBAY), args=["serve"], env=bay.env)
        else:
            server = f"{bay.listen()}/mcp" if kind == "http" else sse_client(f"{bay.listen()}/sse")
        async with mcp.Client(server, mode=mode, elicitation_callback=elicit) as client:
            assert (await client.list_tools()).tools[0].name == "echo"
            assert (await client.call_tool("showcase_draw", {"at": {"x": 1}})).structured_content["scale"] == 1.5
            assert (await client.call_tool("showcase_add", {"a": 1, "b": 2})).content[0].text == "3"
            assert (await client.call_tool("showcase_delete", {"what": "a"})).content[0].text == "Ada deleted a"
            assert (await client.read_resource("showcase://logo")).contents[0].blob == "AQID"
            assert (await client.get_prompt("showcase_greet", {"name": "Ada"})).messages[1].content.type == "audio"

    anyio.run(tour)
