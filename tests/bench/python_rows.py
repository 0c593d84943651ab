"""The python plugin beside `python3 -c`, which an agent would otherwise start for each call."""

import functools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from row import Measure, Row
from servers import ENV, ROOT, TOOLBAY, Server, folder, request, running

PLUGIN = ROOT / "target/plugins/python.wasm"
# A link to the interpreter itself, with no shim before it. Its virtual environment keeps out the machine's `.pth` files,
# which can slow a start several times over.
NATIVE = sys.executable
PEER = f"python{sys.version_info.major}.{sys.version_info.minor} -c"

SHORT = "print(sum(range(100)))"
WITH_IMPORTS = "import json, statistics\nprint(json.dumps({'mean': statistics.mean([1, 2, 4])}))"
LOOP = """
def steps(n):
    count = 0
    while n > 1:
        n = 3 * n + 1 if n % 2 else n // 2
        count += 1
    return count
print(max(range(1, 30_000), key=steps))
"""


def run_native(code: str) -> tuple[str, float]:
    """The output, and the seconds that it took."""
    begun = time.perf_counter()
    output = subprocess.check_output([NATIVE, "-c", code], env=ENV, text=True)
    return output.strip(), time.perf_counter() - begun


def native_time(code: str, calls: int) -> float:
    """The median, in µs."""
    return statistics.median(run_native(code)[1] for _ in range(calls)) * 1e6


@functools.cache
def config() -> Path:
    file = folder() / "toolbay.toml"
    file.write_text(f"[plugins.python]\nsource = '{PLUGIN}'\nwrite = ['{folder()}']")
    # This leaves fully optimized code in the cache.
    subprocess.run([TOOLBAY, "call", "python", "code=1", "--config", file], env=ENV, check=True, capture_output=True)
    return file


def run_plugin(server: Server, code: str, expected: str) -> float:
    reply, seconds = server.exchange(request(1, "tools/call", name="python", arguments={"code": code}))
    assert [block["text"] for block in json.loads(reply)["result"]["content"]] == [expected], reply[:500]
    return seconds


def first_time(code: str, calls: int) -> float:
    """The median, in µs. Each call is the first that its host gets. The code is in the cache."""
    expected, _ = run_native(code)
    times = []
    for _ in range(calls):
        with running([TOOLBAY, "serve", "--config", config()]) as server:
            assert server.tools()
            # A model takes longer than this to write its first call.
            time.sleep(0.5)
            times.append(run_plugin(server, code, expected))
    return statistics.median(times) * 1e6


def new_session_time(code: str, calls: int) -> float:
    """The median, in µs. Each call is the first of its instance, in a host that has the code."""
    expected, _ = run_native(code)
    times = []
    with running([TOOLBAY, "serve", "--config", config()]) as server:
        for _ in range(calls):
            server.exchange(request(0, "tools/call", name="python_reset", arguments={}))
            times.append(run_plugin(server, code, expected))
    return statistics.median(times) * 1e6


def later_time(code: str, calls: int) -> float:
    """The median, in µs."""
    expected, _ = run_native(code)
    with running([TOOLBAY, "serve", "--config", config()]) as server:
        run_plugin(server, "1", "1")
        return statistics.median(run_plugin(server, code, expected) for _ in range(calls)) * 1e6


def row(name: str, measure: Callable[[str, int], float], code: str, calls: int, at_most: float) -> Row:
    peers: dict[str, Measure] = {PEER: partial(native_time, code, min(calls, 30))}
    return Row(f"python's {name}, µs", partial(measure, code, calls), peers, at_most, rounds=3)


def rows() -> list[Row]:
    return [
        row("first result", first_time, SHORT, 7, 0.5),
        row("first result with imports", first_time, WITH_IMPORTS, 7, 0.5),
        row("first result of another session", new_session_time, SHORT, 30, 0.5),
        row("later call", later_time, SHORT, 200, 0.1),
        row("tight loop", later_time, LOOP, 1, 5),
    ]
