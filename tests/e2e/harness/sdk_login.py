"""Signs in to the official SDK's example server, and prints a tool's result. It needs a network namespace of its own.

python -m harness.sdk_login FOLDER CACHE
"""

import socket
import subprocess
import sys
from pathlib import Path

from .bay import ROOT, Bay, eventually
from .provider import with_browser
from .sources import install_runtimes

EXAMPLE = ROOT / "tests/clients/node_modules/@modelcontextprotocol/sdk/dist/esm/examples/server/simpleStreamableHttp.js"
SERVER_PORT, ISSUER_PORT = 3000, 3001


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main(folder, cache):
    bay = install_runtimes(Bay(Path(folder) / "user", cache))
    with subprocess.Popen(["node", EXAMPLE, "--oauth", "--oauth-strict"], stdout=sys.stderr) as server:
        try:
            eventually(lambda: is_listening(SERVER_PORT) and is_listening(ISSUER_PORT))
            flags = ["--name", "demo", "--yes", "--accept-recipe", "--issuer", f"http://localhost:{ISSUER_PORT}"]
            with_browser(bay, "add", f"mcp:http://localhost:{SERVER_PORT}/mcp", *flags)
            print(bay.run("call", "demo_greet", "name=Ann").stdout)
        finally:
            server.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
