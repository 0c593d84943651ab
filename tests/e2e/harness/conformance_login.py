"""The client that the conformance suite's authorization scenarios drive: a person who adds a server and calls it.

python -m harness.conformance_login FOLDER CACHE SERVER_URL
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from .bay import Bay
from .provider import login, with_browser
from .sources import install_runtimes

# The suite expects this address, and never fetches it.
CLIENT_METADATA_URL = "https://conformance-test.local/client-metadata.json"


def client_flags(bay, context):
    flags = ["--client-metadata-url", CLIENT_METADATA_URL]
    if "client_secret" in context:
        bay.run("secret", "set", "APP_SECRET", stdin=context["client_secret"])
        flags += ["--client-id", context["client_id"], "--client-secret", "APP_SECRET"]
    if "client-credentials" in os.environ["MCP_CONFORMANCE_SCENARIO"]:
        flags.append("--client-credentials")
    return flags


def main(folder, cache, url):
    bay = install_runtimes(Bay(Path(tempfile.mkdtemp(dir=folder)), cache))
    flags = client_flags(bay, json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")))
    grants = ["--network", "http://localhost:*", "--accept-recipe"]
    adding = ["add", f"mcp:{url}", "--name", "far", "--yes", *grants, *flags]
    print(said := with_browser(bay, *adding))
    if "To sign in to far, run: toolbay add" in said:
        print(with_browser(bay, *adding))
    called = bay.run("call", "far_test-tool", status=None)
    print(called.stdout, called.stderr)
    if "To sign in, run" in called.stdout + called.stderr:
        print(login(bay, "far"))
        bay.run("call", "far_test-tool")


if __name__ == "__main__":
    main(*sys.argv[1:])
