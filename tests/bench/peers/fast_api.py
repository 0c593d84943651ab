"""FastMCP in front of an API. The arguments are an OpenAPI document's path and the API's address."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

document = json.loads(Path(sys.argv[1]).read_bytes())
# Toolbay does not check an answer against its schema, so FastMCP is spared that too.
server = FastMCP.from_openapi(document, httpx2.AsyncClient(base_url=sys.argv[2]), validate_output=False)
server.run(show_banner=False)
