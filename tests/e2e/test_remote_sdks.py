"""Remote servers on the official SDKs, with sessions and without, that answer in JSON or in streams."""

import sys

from harness import ROOT, Client, accept, text
from harness.remote import beside, front
from harness.wires import Stdio

PORT = 8500
ASKED = {"capabilities": {"elicitation": {}}, "answer": lambda *_: accept(name="Ada")}


def connect(bay, command, paths):
    """A client of a Toolbay that has a plugin for each path, named as it is."""
    config = "".join(front(bay, f"http://127.0.0.1:{PORT}/{path}", name=path) for path in paths)
    process = bay.configure(config).start(prefix=beside(bay, {PORT: [*command, str(PORT)]}))
    client = Client(Stdio(process), "2025-11-25", **ASKED)
    for path in paths:
        assert client.ok(f"{path}_echo", message="héllo\n") == "héllo\n", path
        assert client.request("prompts/get", name=f"{path}_essay")["messages"][0]["content"]["text"] == "Write."
    return client


def test_servers_on_the_typescript_sdks(bay):
    paths = ["newest", "sessions", "sessions-json", "plain", "plain-json", "sse"]
    client = connect(bay, ["node", ROOT / "tests/clients/remote-servers.js"], paths)
    for path in ["sessions", "sessions-json", "sse"]:
        assert [client.ok(f"{path}_count") for _ in range(3)] == ["1", "2", "3"], path
        assert client.ok(f"{path}_job") == "finished", path
    for path in ["newest", "sessions", "sessions-json", "sse"]:
        assert client.ok(f"{path}_ask") == "Ada", path
    for path in ["sessions", "plain", "sse"]:
        assert text(client.result(client.begin(f"{path}_progress"))) == "done", path
    assert client.ok("sessions_hang_up") == "resumed"


def test_servers_on_the_python_sdk(bay):
    paths = ["newest", "newest-json", "sessions", "sessions-json", "plain", "plain-json", "sse"]
    client = connect(bay, [sys.executable, ROOT / "tests/clients/remote_servers.py"], paths)
    for path in ["newest", "newest-json", "sessions", "sse"]:
        assert client.ok(f"{path}_ask") == "Ada", path
    for path in ["newest", "sessions", "plain", "sse"]:
        assert text(client.result(client.begin(f"{path}_progress"))) == "done", path
