"""Remote servers on the official Python SDK, each at a path of its own. It takes the port as its argument."""

import contextlib
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount


class Person(BaseModel):
    name: str


def who():
    return Elicit("Who?", Person)


def new_server():
    server = MCPServer("python", log_level="ERROR")

    @server.tool(structured_output=False)
    def echo(message: str):
        return message

    @server.tool(structured_output=False)
    def ask(person: Annotated[Person, Resolve(who)]):
        return person.name

    @server.tool(structured_output=False)
    async def progress(context: Context):
        await context.report_progress(1)
        return "done"

    server.prompt("essay")(lambda: "Write.")
    return server


def without_newest_revision(app):
    """The SDK serves both eras, and a client that is refused the newer one falls back."""

    async def serve(scope, receive, send):
        is_newest = (b"mcp-protocol-version", b"2026-07-28") in scope["headers"]
        await (PlainTextResponse("Missing session ID", 400) if is_newest else app)(scope, receive, send)

    return serve


servers, routes = [], [Mount("/sse", new_server().sse_app(sse_path="/"))]
for path in ["newest", "newest-json", "sessions", "sessions-json", "plain", "plain-json"]:
    servers.append(new_server())
    options = {"json_response": "json" in path, "stateless_http": "plain" in path}
    app = servers[-1].streamable_http_app(streamable_http_path="/", **options)
    # A request for the path without its last slash is redirected.
    routes.append(Mount(f"/{path}", app if "newest" in path else without_newest_revision(app)))


@contextlib.asynccontextmanager
async def lifespan(_):
    async with contextlib.AsyncExitStack() as stack:
        for server in servers:
            await stack.enter_async_context(server.session_manager.run())
        yield


uvicorn.run(Starlette(routes=routes, lifespan=lifespan), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
