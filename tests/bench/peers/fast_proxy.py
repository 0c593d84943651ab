"""FastMCP in front of the remote MCP server whose URL is the argument."""

import sys

from fastmcp.server import create_proxy

create_proxy(sys.argv[1]).run(show_banner=False)
