"""Measures `echo` on Toolbay and on a native rmcp server, in interleaved rounds. Every reply is checked."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE = Path(os.environ.get("TOOLBAY_BUILD", ROOT / "target")) / "release"
SERVERS = {
    "toolbay": ([str(RELEASE / "toolbay"), "serve", str(ROOT / "target/plugins/echo.wasm")], ["--http", "0"]),
    "rmcp": ([str(RELEASE / "rmcp-peer"), "serve"], ["127.0.0.1:0"]),
}
ROUNDS = 5
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def request(id: int, message: str) -> str:
    params = {"name": "echo", "arguments": {"message": message}, "_meta": META}
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})


@contextlib.contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def stdio_latency(server: str, size: int, calls: int) -> float:
    """The median round trip in microseconds, one call at a time, after as many to warm up."""
    times = []
    with running(SERVERS[server][0]) as process:
        assert process.stdin and process.stdout
        for id in range(2 * calls):
            message = str(id).ljust(size, "x")
            line = request(id, message).encode() + b"\n"
            start = time.perf_counter()
            process.stdin.write(line)
            process.stdin.flush()
            reply = process.stdout.readline()
            times.append(time.perf_counter() - start)
            assert json.loads(reply)["result"]["content"][0]["text"] == message, reply
    return statistics.median(times[calls:]) * 1e6


def http_rate(server: str) -> float:
    """Calls a second over 32 connections."""
    command, http = SERVERS[server]
    with running(command + http) as process:
        assert process.stderr
        url = next(found[1] for line in process.stderr if (found := re.search(r'mcp="(.*?)"', line.decode())))
        load = ["wrk", "-t1", "-c32", "--script", str(Path(__file__).with_name("echo.lua")), url]
        for seconds in (1, 3):
            report = subprocess.check_output([*load, f"-d{seconds}s", "--", request(1, "hello")], text=True)
    rate = re.search(r"Requests/sec:\s+([\d.]+)", report)
    assert rate and "wrong replies: 0\n" in report and "Socket errors" not in report, report
    return float(rate[1])


MEASURES: dict[str, Callable[[str], float]] = {
    "stdio latency, µs": lambda server: stdio_latency(server, 5, 3000),
    "stdio latency with 64 KiB, µs": lambda server: stdio_latency(server, 64 << 10, 300),
    "HTTP calls a second": http_rate,
}


def main() -> None:
    print(f"| measure | {' | '.join(SERVERS)} | ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for name, measure in MEASURES.items():
            rounds = [[measure(server) for server in SERVERS] for _ in range(ROUNDS)]
            ours, theirs = (statistics.median(figures) for figures in zip(*rounds, strict=True))
            print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
