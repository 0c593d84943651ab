"""Each function starts a server of its own, and gives one figure."""

import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import psutil
from servers import ENV, HERE, TOOLBAY, Command, Connection, folder, listening, request, running


def latency(command: Command, size: int = 5, seconds: float = 0.7) -> float:
    """The median round trip over stdio in µs, one call at a time, after as long to warm up."""
    with running(command) as server:
        server.echo(0, size)
        for _ in range(2):
            times: list[float] = []
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                times.append(server.echo(len(times), size))
    return statistics.median(times) * 1e6


def rate(command: Command, key: str = "") -> float:
    """Calls a second over 32 connections."""
    body = request(1, "tools/call", name="echo", arguments={"message": "hello"}).decode()
    with listening(command) as (_, port):
        load = ["wrk", "-t1", "-c32", "--script", str(HERE / "echo.lua"), f"http://127.0.0.1:{port}/mcp"]
        for seconds in (1, 2):
            report = subprocess.check_output([*load, f"-d{seconds}s", "--", key, body], text=True)
    found = re.search(r"Requests/sec:\s+([\d.]+)", report)
    assert found and "wrong replies: 0\n" in report and "Socket errors" not in report, report
    return float(found[1])


def start(command: Command, tools: int = 1, **env: str) -> float:
    """From starting the process to its first list of tools, in ms."""
    begun = time.perf_counter()
    with running(command, **env) as server:
        assert len(server.tools()) == tools
        return (time.perf_counter() - begun) * 1e3


def cold_start(plugin: Path) -> float:
    return start([TOOLBAY, "serve", plugin], XDG_CACHE_HOME=str(folder()))


def full_compile(plugin: Path, *cached: Path) -> float:
    """`list` compiles with Cranelift alone, into a cache that has only the `cached` plugins. In ms."""
    environment = ENV | {"XDG_CACHE_HOME": str(folder())}
    for other in cached:
        subprocess.run([TOOLBAY, "list", other], env=environment, check=True, stdout=subprocess.DEVNULL)
    begun = time.perf_counter()
    listed = subprocess.check_output([TOOLBAY, "list", plugin], env=environment, text=True)
    assert "Repeat a message" in listed
    return (time.perf_counter() - begun) * 1e3


def resident(command: Command) -> float:
    """After a list and a call, in MiB."""
    with running(command) as server:
        server.tools()
        server.echo(1, 5)
        return float(psutil.Process(server.process.pid).memory_info().rss) / (1 << 20)


def idle_wakeups(command: Command) -> float:
    """How often in a second the busiest thread wakes."""

    def counts(pid: int) -> dict[int, int]:
        threads = psutil.Process(pid).threads()
        return {thread.id: psutil.Process(thread.id).num_ctx_switches().voluntary for thread in threads}

    with listening(command) as (server, port):
        Connection(port).echo("key-0")
        time.sleep(1)
        before = counts(server.process.pid)
        time.sleep(4)
        return max(count - before.get(thread, 0) for thread, count in counts(server.process.pid).items()) / 4


def tenants_load(command: Command) -> float:
    """From starting the process to its first answer, in ms."""
    begun = time.perf_counter()
    with listening(command) as (_, port):
        Connection(port).echo("key-0")
        return (time.perf_counter() - begun) * 1e3


def tenant_size(command: Command, alone: Command, tenants: int, active: int) -> float:
    """The KiB that each tenant adds, once `active` of them have called all ten of their plugins."""
    sizes = []
    for each, count in [(command, active), (alone, 1)]:
        with listening(each) as (server, port):
            connection = Connection(port)
            for number in range(count):
                for tool in ["echo", *(f"p{plugin}_echo" for plugin in range(1, 10))]:
                    connection.echo(f"key-{number}", tool)
            sizes.append(psutil.Process(server.process.pid).memory_info().rss)
    return float(sizes[0] - sizes[1]) / tenants / 1024


def tenant_latency(command: Command, tenants: int) -> float:
    """The median round trip over HTTP in µs, with each call from the next tenant."""
    with listening(command) as (_, port):
        connection = Connection(port)
        times = [connection.echo(f"key-{number % tenants}") for number in range(20_000)]
    return statistics.median(times[10_000:]) * 1e6


def latency_beside_loops(command: Command) -> float:
    """One tenant's 99th percentile in ms, while another has 16 calls that never end."""
    with listening(command) as (server, port):
        connection, loops = Connection(port), [Connection(port) for _ in range(16)]
        connection.echo("key-1")
        for loop in loops:
            loop.send("key-0", "rogue_spin")
        times, host = [], psutil.Process(server.process.pid)
        host.cpu_percent()
        for _ in range(1000):
            times.append(connection.echo("key-1"))
            time.sleep(0.002)
        assert host.cpu_percent() > 60 * min(os.cpu_count() or 1, 16), "the loops did not run"
    return statistics.quantiles(times, n=100)[98] * 1e3


def serve_compiled(*arguments: str | Path) -> Command:
    """`list` fills the cache first, so that no compiler runs beside what is measured."""
    subprocess.run([TOOLBAY, "list", *arguments], env=ENV, check=True, stdout=subprocess.DEVNULL)
    return [TOOLBAY, "serve", *arguments]


def optimized_latency(plugins: str) -> float:
    return latency(serve_compiled(plugins))


def optimized_resident(plugins: str) -> float:
    return resident(serve_compiled(plugins))


def roomy(plugin: Path) -> Command:
    """With room for a result past the default 8 MiB."""
    (config := folder() / "toolbay.toml").write_text('limits.output = "16MiB"')
    return [TOOLBAY, "serve", "--config", config, plugin]
