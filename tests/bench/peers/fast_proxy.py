"""FastMCP in front of the remote MCP server whose URL is the first argument.

By default it connects anew for each request. With `--keep-connection` it connects once, at its start.
"""

import asyncio
import sys

from fastmcp import Client
from fastmcp.server import create_proxy


async def serve_with_one_connection(url: str) -> None:
    async with Client(url) as client:
        await create_proxy(client).run_async(show_banner=False)


if "--keep-connection" in sys.argv:
    asyncio.run(serve_with_one_connection(sys.argv[1]))
else:
    create_proxy(sys.argv[1]).run(show_banner=False)
