"""What the rows on APIs call: nginx as a REST API, rmcp as a remote MCP server, and the API's documents."""

import atexit
import contextlib
import json
import shutil
from functools import cache
from pathlib import Path
from typing import Any

from servers import BUILD, folder, free_port, listening, running, wait_for_port

GITHUB = BUILD / "tools/documents/node_modules/@octokit/openapi/generated/api.github.com.json"
ISSUES_PATH = "/repos/acme/garden/issues"
NUMBER_OF_ISSUES = 2000

_servers = contextlib.ExitStack()
atexit.register(_servers.close)


def issue(number: int) -> dict[str, Any]:
    """It has about 1 KB."""
    return {
        "number": number,
        "title": f"Water bed {number}",
        "state": "open",
        "user": {"login": "ann", "id": 7, "site_admin": False},
        "labels": [{"id": label, "name": f"row {label}", "color": "00aa00"} for label in range(5)],
        "milestone": None,
        "body": "Water each bed in the morning, and note what has come up in the book.\n" * 9,
    }


@cache
def api() -> str:
    """Gives the address of an API that has GitHub's paths for one issue, and for a list of them."""
    site = folder()
    port = free_port()
    (site / "one").write_text(json.dumps(issue(17)))
    (site / "all").write_text(json.dumps([issue(number) for number in range(NUMBER_OF_ISSUES)]))
    temporary = "".join(f"{kind}_temp_path {site};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (site / "nginx.conf").write_text(f"""
        user root; daemon off; master_process off; pid {site}/pid; events {{}}
        http {{
            access_log off; keepalive_requests 1000000; default_type application/json; {temporary}
            server {{
                listen 127.0.0.1:{port};
                location = {ISSUES_PATH}/17 {{ alias {site}/one; }}
                location = {ISSUES_PATH} {{ alias {site}/all; }}
            }}
        }}""")
    nginx = shutil.which("nginx") or "nginx"
    wait_for_port(_servers.enter_context(running([nginx, "-e", "stderr", "-c", site / "nginx.conf"])), port)
    return f"http://127.0.0.1:{port}"


@cache
def remote_server() -> str:
    """Gives the URL of a server that has the tool `echo`."""
    _, port = _servers.enter_context(listening([BUILD / "release/rmcp-peer", "serve"]))
    return f"http://127.0.0.1:{port}/mcp"


def reading(name: str, *parameters: tuple[str, str]) -> dict[str, Any]:
    """A path item with one operation. Each parameter is its name and its type."""
    in_path = [("owner", "string"), ("repo", "string"), *parameters]
    described = [{"name": key, "in": "path", "required": True, "schema": {"type": kind}} for key, kind in in_path]
    responses = {"200": {"description": "OK", "content": {"application/json": {}}}}
    return {"get": {"operationId": name, "summary": f"Read {name}", "parameters": described, "responses": responses}}


@cache
def document(operations: int) -> Path:
    """Its first two operations are the API's, with the names that GitHub's have as tools."""
    paths = {
        "/repos/{owner}/{repo}/issues/{issue_number}": reading("issues_get", ("issue_number", "integer")),
        "/repos/{owner}/{repo}/issues": reading("issues_list_for_repo"),
    }
    for number in range(len(paths), operations):
        paths[f"/repos/{{owner}}/{{repo}}/things{number}"] = reading(f"things{number}")
    contents = {
        "openapi": "3.0.3",
        "info": {"title": "Garden", "version": "1"},
        "servers": [{"url": api()}],
        "paths": dict(list(paths.items())[:operations]),
    }
    file = folder() / "openapi.json"
    file.write_text(json.dumps(contents))
    return file
