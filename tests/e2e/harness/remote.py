"""Plugins that front a remote MCP server."""

import json
import sys

from .bay import ROOT, eventually
from .client import RpcError
from .isolation import isolated
from .packaged import attachment
from .registry import with_manifest
from .sources import install_runtime

RUNTIME = ROOT / "target/runtimes/mcp.wasm"


def front(bay, url, settings="", name="far"):
    """Installs a plugin for this server with no pin, and gives its table for the config. Its tools have no prefix."""
    component = RUNTIME.read_bytes() + attachment("server", json.dumps({"url": url}).encode())
    (bay.plugins / f"{name}.wasm").write_bytes(with_manifest(component, name=name, stateful=True, lenient=True))
    prefix = "prefix = false\n" if name == "far" else ""
    origin = "/".join(url.split("/")[:3])
    network = "" if "network" in settings else f'network = ["{origin}"]\n'
    return f"[plugins.{name}]\n{prefix}{network}{settings}\n"


def connect(bay, server, settings="", **options):
    """A client of a Toolbay that fronts this server."""
    return bay.configure(front(bay, server.url, settings)).connect(**options)


def call_in_time(client, tool, **params):
    """Makes a call again for as long as a busy machine has it pass a short `limits.timeout`, and gives its result."""

    def attempt():
        try:
            result = client.request("tools/call", name=tool, **params)
        except RpcError:
            # The plugin has not listed in time.
            return None
        return None if "(limits.timeout)" in json.dumps(result) else result

    return eventually(attempt)


def add_server(bay, url, *flags):
    """Runs `toolbay add`, so that the plugin `far` is pinned."""
    install_runtime(bay, "mcp")
    return bay.run("add", f"mcp:{url}", "--name", "far", "--yes", "--accept-recipe", *flags)


def beside(bay, servers):
    """The words to put before a command, so that it runs in a namespace with these servers, each under its port."""
    launcher = [sys.executable, "-P", ROOT / "tests/e2e/harness/beside.py", json.dumps(servers, default=str)]
    return isolated(launcher, **bay.env)


def compile_runtime(bay):
    """Fills the cache, for a client that does not wait for the compiler."""
    bay.run("inspect", RUNTIME)
