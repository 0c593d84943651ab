"""Runs Toolbay and its peers in interleaved rounds, and prints a table. Arguments choose rows by their names."""

import os
import shutil
import statistics
import sys
from collections.abc import Callable
from functools import partial

import api_rows
import fetch_rows
import files_rows
import git_rows
import jq_rows
import language_rows
import loop_rows
import measures
import memory_rows
import npm_rows
import postgres_rows
import python_rows
import sql_rows
import stored
from chart import draw
from measures import latency, rate, resident, start
from row import Measure, Row
from servers import BUILD, ECHO, PEERS, ROOT, TOOLBAY, Command, copies, has_only_loopback, hosting


def copying(name: str, ours: Callable[[int, int], float], peer: Callable[[int, int], float], *size: int) -> Row:
    return Row(name, partial(ours, *size), {"SQLite's dump": partial(peer, *size)}, 1.0, rounds=3)


def rows() -> list[Row]:
    serve: Command
    rmcp: Command
    serve, rmcp = [TOOLBAY, "serve"], [BUILD / "release/rmcp-peer", "serve"]
    node = language_rows.typescript_sdk("echo")
    fastmcp = language_rows.fastmcp("echo")
    act: Command = [PEERS / "act", "run", BUILD / "bench/act/echo.wasm", "--mcp", "--no-audit"]
    python = language_rows.plugin("python", "echo")
    natives = {"rmcp": rmcp, "ACT": act, "TypeScript SDK": node, "FastMCP": fastmcp}
    echo, ten, hundred, thousand = [*serve, ECHO], copies(10), [*serve, copies(100)], [*serve, copies(1000)]
    shutil.copy(ROOT / "target/test-plugins/rogue.wasm", with_rogue := copies(1))
    hosts = [hosting(1, copies(1), audit=True), hosting(1, ten), hosting(10_000, ten), hosting(2, with_rogue)]
    audited, alone, crowd, pair = ([*command, "--http"] for command in hosts)
    rates: dict[str, Measure] = {
        "rmcp": partial(rate, rmcp),
        "bare server (the limit)": partial(rate, [BUILD / "release/rmcp-peer", "bare"]),
        "ACT": partial(rate, [*act, "--http", "--listen"]),
    }
    starts: dict[str, Measure] = {"TypeScript SDK": partial(start, node)}
    compiles: dict[str, Measure] = {"Cranelift alone": partial(measures.full_compile, python)}

    def latencies(size: int) -> dict[str, Measure]:
        return {name: partial(latency, command, size) for name, command in natives.items()}

    def compiled(plugin: object) -> Measure:
        return partial(measures.optimized_latency, str(plugin))

    # fmt: off
    return [
        Row("stdio call, µs", partial(latency, echo), latencies(5), 0.65),
        Row("stdio call with 64 KiB, µs", partial(latency, echo, 64 << 10), latencies(64 << 10), 1.0),
        Row("HTTP calls a second", partial(rate, [*echo, "--http"]), rates, at_least=1.3),
        Row("HTTP calls a second, with a key and audit", partial(rate, audited, "key-0"), {"rmcp": rates["rmcp"]}, at_least=1.1),
        Row("warm start with 1 plugin, ms", partial(start, echo), starts, 0.05),
        Row("warm start with 20 plugins, ms", partial(start, [*serve, copies(20)], 20), starts, 0.2),
        Row("cold start of a Python plugin, ms", partial(measures.cold_start, python), compiles, 0.4, rounds=3),
        Row("resident with the standard plugins, MiB", partial(measures.optimized_resident, str(ECHO.parent)), {"TypeScript SDK": partial(resident, node)}, 0.4),
        Row("idle wake-ups a second", partial(measures.idle_wakeups, audited), {}, 1, rounds=1),
        Row("warm start with 1,000 plugins, ms", partial(start, thousand, 1000), {"100 plugins": partial(start, hundred, 100)}, 10),
        Row("stdio call with 1,000 plugins, µs", compiled(thousand[-1]), {"100 plugins": compiled(hundred[-1])}, 1.1),
        Row("stdio call with 10 MiB, µs", partial(latency, measures.roomy(ECHO), 10 << 20), {"1 MiB": partial(latency, echo, 1 << 20)}, 10),
        Row("start with 10,000 tenants, ms", partial(measures.tenants_load, crowd), {}, 2000),
        Row("idle tenant, before any call, KiB", partial(measures.tenant_size, crowd, alone, 10_000, 1), {}, 20, rounds=1),
        Row("idle tenant, after calling 10 plugins, KiB", partial(measures.tenant_size, crowd, alone, 10_000, 10_000), {}, 20, rounds=1),
        Row("HTTP call with 10,000 tenants, µs", partial(measures.tenant_latency, crowd, 10_000), {"1 tenant": partial(measures.tenant_latency, alone, 1)}, 1.1),
        Row("p99 beside 16 busy loops, ms", partial(measures.latency_beside_loops, pair), {}, 10, rounds=3),
        copying("export of 50,000 subjects with 1 KiB each, ms", stored.export_time, stored.dump_time, 50_000, 1 << 10),
        copying("export of 200 subjects with 1 MiB each, ms", stored.export_time, stored.dump_time, 200, 1 << 20),
        copying("import of 50,000 subjects with 1 KiB each, ms", stored.import_time, stored.load_time, 50_000, 1 << 10),
        copying("import of 200 subjects with 1 MiB each, ms", stored.import_time, stored.load_time, 200, 1 << 20),
        *language_rows.rows(),
        *fetch_rows.rows(),
        *files_rows.rows(),
        *jq_rows.rows(),
        *memory_rows.rows(),
        *python_rows.rows(),
        *sql_rows.rows(),
        *postgres_rows.rows(),
        *git_rows.rows(),
        *npm_rows.rows(),
        *api_rows.rows(),
        *loop_rows.rows(),
    ]
    # fmt: on


def number(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 20 else f"{figure:.1f}"


def main(wanted: list[str]) -> None:
    print("| measure | Toolbay | against | ratio | target | |\n| --- | --- | --- | --- | --- | --- |")
    results = {}
    for row in rows():
        if wanted and not any(word in row.name for word in wanted):
            continue
        sides = {"Toolbay": row.ours, **row.peers}
        rounds = [[measure() for measure in sides.values()] for _ in range(row.rounds)]
        results[row.name] = figures = dict(zip(sides, map(statistics.median, zip(*rounds, strict=True)), strict=True))
        # Of each round's own ratio, so that a slow spell of the machine cancels out.
        judged = statistics.median(each[0] / each[1] for each in rounds) if row.peers else figures["Toolbay"]
        is_met = judged <= row.at_most if row.at_most else judged >= (row.at_least or 0)
        against = "; ".join(f"{name} {number(figures[name])}" for name in row.peers)
        target = f"≤ {row.at_most:,}" if row.at_most else f"≥ {row.at_least}"
        cells = [row.name, number(figures["Toolbay"]), against, f"{judged:.2f}" if row.peers else "", target]
        print(f"| {' | '.join(cells)} | {'met' if is_met else '**missed**'} |", flush=True)
    if not wanted:
        draw(results, ROOT / "target/performance.svg")


def start_again_in_namespace() -> None:
    """The peers are third parties' servers. With the whole run in one namespace, no side pays for entering it."""
    variables = [f"{name}={os.environ[name]}" for name in ("PATH", "TMPDIR", "TOOLBAY_BUILD") if name in os.environ]
    script = [sys.executable, __file__, *sys.argv[1:]]
    os.execv(sys.executable, [sys.executable, str(ROOT / "tests/isolate.py"), *variables, *script])


if __name__ == "__main__":
    if not has_only_loopback():
        start_again_in_namespace()
    main(sys.argv[1:])
