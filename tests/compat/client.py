"""An MCP client over stdio that is the same for both sides, and gives fixed answers to a server's questions."""

import json
import queue
import subprocess
import threading
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .pins import ROOT, Json

REVISION = "2025-11-25"
# A server sees Toolbay as its client, and some put the client's name in their requests.
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
CLIENT = {"name": "toolbay", "version": VERSION}
CAPABILITIES: dict[str, Json] = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
ANSWERS: dict[str, Json] = {
    "ping": {},
    "roots/list": {"roots": [{"uri": "file:///garden", "name": "Garden"}]},
    "sampling/createMessage": {"role": "assistant", "model": "fixed", "content": {"type": "text", "text": "Rain."}},
    "elicitation/create": {"action": "decline"},
}


class NoAnswer(Exception):
    """The server has ended, or has been silent for too long."""


@dataclass
class Launch:
    """How to start one side."""

    command: list[str]
    env: dict[str, str]
    folder: Path
    log: Path


class Client:
    def __init__(self, launch: Launch, timeout: float = 180) -> None:
        self.timeout = timeout
        self.last_id = 0
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        with launch.log.open("ab") as log:
            self.process = subprocess.Popen(
                launch.command,
                env=launch.env,
                cwd=launch.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        threading.Thread(target=self.read_lines, daemon=True).start()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def read_lines(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(b"")

    def send(self, **message: Json) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()
        except BrokenPipeError:
            raise NoAnswer("the server has ended") from None

    def receive(self) -> dict[str, Json]:
        while True:
            try:
                line = self.lines.get(timeout=self.timeout)
            except queue.Empty:
                raise NoAnswer(f"the server was silent for {self.timeout} s") from None
            if not line:
                raise NoAnswer("the server has ended")
            # Some servers print other lines too, which clients pass over.
            if line.startswith(b'{"'):
                message: dict[str, Json] = json.loads(line)
                return message

    def request(self, method: str, params: Json) -> dict[str, Json]:
        """The whole response, which has a `result` or an `error`."""
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        while True:
            message = self.receive()
            if "method" not in message and message.get("id") == self.last_id:
                return message
            if "method" in message and "id" in message:
                self.send(id=message["id"], result=ANSWERS.get(message["method"], {}))

    def initialize(self) -> None:
        hello = {"protocolVersion": REVISION, "capabilities": CAPABILITIES, "clientInfo": CLIENT}
        response = self.request("initialize", hello)
        if "error" in response:
            raise NoAnswer(f"the server refused to start: {response['error']}")
        self.send(method="notifications/initialized")

    def list_all(self, method: str, key: str) -> list[Json]:
        """Every page of a list. A server that lacks the method has an empty one."""
        items: list[Json] = []
        params: dict[str, str] = {}
        while True:
            page = self.request(method, params).get("result", {})
            items += page.get(key, [])
            if not page.get("nextCursor"):
                return items
            params = {"cursor": page["nextCursor"]}
