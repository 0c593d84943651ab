"""Starts a server, and talks to it as a stateless client that checks every reply."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("TOOLBAY_BUILD", ROOT / "target"))
TOOLBAY = BUILD / "release/toolbay"
PEERS = BUILD / "tools/peers/bin"
ECHO = ROOT / "target/plugins/echo.wasm"
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}

Command = Sequence[str | Path]

_scratch = tempfile.TemporaryDirectory()
HOME = Path(_scratch.name)
ENV = {"PATH": os.environ["PATH"], "HOME": str(HOME)}


def folder() -> Path:
    return Path(tempfile.mkdtemp(dir=HOME))


def copies(count: int) -> Path:
    """`echo`, and as many other plugins as make `count`. A last section makes each a different file."""
    plugins = folder()
    shutil.copy(ECHO, plugins)
    for number in range(1, count):
        (plugins / f"p{number}.wasm").write_bytes(ECHO.read_bytes() + b"\0\x07\x06%06d" % number)
    return plugins


def hosting(tenants: int, plugins: Path, audit: bool = False) -> Command:
    """The key of the tenant `tN` is `key-N`."""
    has = "".join(f"plugins.{file.stem} = {{}}\n" for file in plugins.iterdir())
    tables = (
        f'[tenants.t{number}]\nkeys.ci = "sha256:{hashlib.sha256(b"key-%d" % number).hexdigest()}"\n{has}'
        for number in range(tenants)
    )
    config = folder() / "toolbay.toml"
    logged = "audit.file = 'audit.jsonl'" if audit else "audit.enabled = false"
    config.write_text(f"folders = ['{plugins}']\n{logged}\n{''.join(tables)}")
    return [TOOLBAY, "serve", "--config", config]


def request(id: int, method: str, **params: Any) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": {**params, "_meta": META}}).encode()


def check_echo(reply: bytes, message: str) -> None:
    assert json.loads(reply)["result"]["content"][0]["text"] == message, reply[:500]


class Server:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process, self.log = process, log

    def exchange(self, message: bytes) -> tuple[bytes, float]:
        """The reply over stdio, and the seconds that it took."""
        assert self.process.stdin and self.process.stdout
        line = message + b"\n"
        start = time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        elapsed = time.perf_counter() - start
        assert reply, self.log.read_text()
        return reply, elapsed

    def echo(self, id: int, size: int) -> float:
        message = str(id).ljust(size, "x")
        reply, elapsed = self.exchange(request(id, "tools/call", name="echo", arguments={"message": message}))
        check_echo(reply, message)
        return elapsed

    def tools(self) -> list[dict[str, Any]]:
        page = json.loads(self.exchange(request(0, "tools/list"))[0])["result"]
        tools: list[dict[str, Any]] = page["tools"]
        return tools


def has_only_loopback() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


@contextlib.contextmanager
def running(command: Command, **env: str) -> Iterator[Server]:
    assert has_only_loopback(), "a server may run only in the namespace that bench.py makes"
    log = HOME / "log"
    with log.open("wb") as errors:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env=ENV | env)
    with process:
        try:
            yield Server(process, log)
        finally:
            process.kill()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    return port


def wait_for_port(server: Server, port: int) -> None:
    while True:
        assert server.process.poll() is None, server.log.read_text()
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.005)


@contextlib.contextmanager
def listening(command: Command, **env: str) -> Iterator[tuple[Server, int]]:
    """The command's last word is the flag that takes an address."""
    port = free_port()
    with running([*command, f"127.0.0.1:{port}"], **env) as server:
        wait_for_port(server, port)
        yield server, port


class Connection:
    """One HTTP connection, with little of Python between the clock and the socket."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.reader = self.socket.makefile("rb")

    def send(self, key: str, tool: str, **arguments: Any) -> None:
        body = request(1, "tools/call", name=tool, arguments=arguments)
        authorization = f"Authorization: Bearer {key}\r\n" if key else ""
        head = (
            "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            "Accept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
            f"{authorization}Content-Length: {len(body)}\r\n\r\n"
        )
        self.socket.sendall(head.encode() + body)

    def call(self, key: str, tool: str, **arguments: Any) -> tuple[bytes, float]:
        """The reply's body, and the seconds that it took."""
        start = time.perf_counter()
        self.send(key, tool, **arguments)
        length = re.search(rb"content-length: (\d+)", b"".join(iter(self.reader.readline, b"\r\n")))
        assert length
        reply = self.reader.read(int(length[1]))
        return reply, time.perf_counter() - start

    def echo(self, key: str, tool: str = "echo") -> float:
        reply, elapsed = self.call(key, tool, message=key)
        check_echo(reply, key)
        return elapsed
