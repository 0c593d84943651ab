"""Plugins in Go, TypeScript and Python, each beside a native server with the same tool.

`echo` does nothing. `title` makes a request, and parses its answer. Each reads a setting at its top level.
"""

import contextlib
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import api_mocks
import psutil
from measures import full_compile, serve_compiled
from row import Measure, Row
from servers import (
    BUILD,
    HERE,
    PEERS,
    ROOT,
    Command,
    Connection,
    check_echo,
    listening,
    request,
    running,
)

SECONDS = 1.0
ARGUMENTS: dict[str, dict[str, Any]] = {"echo": {"message": "hello"}, "title": {"number": 17}}
RESULTS = {"echo": "hello", "title": api_mocks.issue(17)["title"]}

# Makes one call, and gives the reply and the seconds that it took.
Call = Callable[[], tuple[bytes, float]]


@dataclass
class Figures:
    """Of one call, in µs."""

    round_trip: float
    cpu: float


def plugin(language: str, name: str) -> Path:
    return BUILD / "bench" / language / name / f"{name}.wasm"


def issues_url() -> str:
    return api_mocks.api() + api_mocks.ISSUES_PATH


def toolbay(language: str, tool: str, transport: str) -> Command:
    command = [*serve_compiled(plugin(language, tool))]
    if tool == "title":
        command += ["--network", api_mocks.api(), "--env", f"ISSUES_URL={issues_url()}"]
    if transport == "HTTP":
        command.append("--http")
    return command


def rmcp(tool: str) -> Command:
    return [BUILD / "release/rmcp-peer", "serve" if tool == "echo" else tool]


def typescript_sdk(tool: str) -> Command:
    return [shutil.which("node") or "node", ROOT / "tests/clients/bench-server.js", tool]


def fastmcp(tool: str) -> Command:
    return [PEERS / "python", HERE / "peers/fast_server.py", tool]


@contextlib.contextmanager
def connected(command: Command, tool: str, transport: str) -> Iterator[tuple[int, Call]]:
    """Gives the server's process id, and a way to call the tool."""
    if transport == "HTTP":
        with listening(command, ISSUES_URL=issues_url()) as (server, port):
            yield server.process.pid, partial(Connection(port).call, "", tool, **ARGUMENTS[tool])
    else:
        with running(command, ISSUES_URL=issues_url()) as server:
            message = request(1, "tools/call", name=tool, arguments=ARGUMENTS[tool])
            yield server.process.pid, partial(server.exchange, message)


def call_for_a_while(call: Call, tool: str) -> list[float]:
    times = []
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        reply, elapsed = call()
        check_echo(reply, RESULTS[tool])
        times.append(elapsed)
    return times


def cpu_seconds(pid: int) -> float:
    used = psutil.Process(pid).cpu_times()
    return float(used.user + used.system)


def measure(command: Command, tool: str, transport: str) -> Figures:
    with connected(command, tool, transport) as (pid, call):
        call()
        call_for_a_while(call, tool)
        before = cpu_seconds(pid)
        times = call_for_a_while(call, tool)
        return Figures(statistics.median(times) * 1e6, (cpu_seconds(pid) - before) / len(times) * 1e6)


@dataclass
class Contest:
    language: str
    peer_name: str
    peer: Callable[[str], Command]
    # For a real call, the target is this or to match the peer, whichever is more.
    at_most: float
    is_about_cpu: bool = False

    def figure(self, command: Command, tool: str, transport: str) -> float:
        figures = measure(command, tool, transport)
        return figures.cpu if self.is_about_cpu else figures.round_trip

    def row(self, tool: str, transport: str) -> Row:
        def ours() -> float:
            return self.figure(toolbay(self.language.lower(), tool, transport), tool, transport)

        def theirs() -> float:
            return self.figure(self.peer(tool), tool, transport)

        kind = "trivial" if tool == "echo" else "real"
        unit = "µs of CPU" if self.is_about_cpu else "µs"
        name = f"{self.language} plugin: a {kind} call over {transport}, {unit}"
        at_most = self.at_most if tool == "echo" else max(self.at_most, 1)
        return Row(name, ours, {self.peer_name: theirs}, at_most, rounds=3)


def rows() -> list[Row]:
    contests = [
        Contest("Go", "rmcp", rmcp, 2),
        Contest("TypeScript", "TypeScript SDK", typescript_sdk, 1.5),
        Contest("Python", "FastMCP", fastmcp, 0.3, is_about_cpu=True),
    ]
    calls = [each.row(tool, transport) for each in contests for tool in ARGUMENTS for transport in ["stdio", "HTTP"]]
    first, second = plugin("python", "title"), plugin("python", "echo")
    alone: dict[str, Measure] = {"the first": partial(full_compile, second)}
    shared = Row(
        "Python plugin: a second one's first load, ms", partial(full_compile, second, first), alone, 0.1, rounds=3
    )
    return [*calls, shared]
