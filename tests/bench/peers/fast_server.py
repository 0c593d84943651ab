"""FastMCP with one tool. The arguments are the tool's name, and an address if it is to serve over HTTP."""

import os
import sys

import httpx2
from fastmcp import FastMCP

client = httpx2.AsyncClient(base_url=os.environ.get("ISSUES_URL", ""))


def echo(message: str) -> str:
    """Repeat a message back."""
    return message


async def title(number: int) -> str:
    """Give an issue's title."""
    response = await client.get(f"/{number}")
    return str(response.json()["title"])


name, *address = sys.argv[1:]
server = FastMCP(name, tools=[echo if name == "echo" else title])
if address:
    host, port = address[0].split(":")
    server.run("http", show_banner=False, host=host, port=int(port), json_response=True, log_level="error")
else:
    server.run(show_banner=False)
