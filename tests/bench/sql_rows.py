"""The sql plugin beside SQLite's own program, which an agent would otherwise start for each call."""

import functools
import json
import random
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from row import Row
from servers import ENV, ROOT, TOOLBAY, folder, request, running

PLUGIN = ROOT / "target/plugins/sql.wasm"
SALES = 1_000_000
TABLE = "CREATE TABLE sales(id INTEGER, day TEXT, city TEXT, product INTEGER, count INTEGER, price REAL)"
GROUPING = "SELECT city, count(*), sum(count), max(price) FROM sales GROUP BY city"
LOOK_UP = "SELECT city, count FROM sales WHERE rowid = 500000"


def import_commands(csv: Path) -> list[str]:
    return [TABLE, f".import --csv --skip 1 {csv} sales"]


@functools.cache
def data() -> Path:
    """A folder with the same rows in sales.csv and sales.db."""
    place = folder()
    pick = random.Random(1).randrange
    with (place / "sales.csv").open("w") as csv:
        csv.write("id,day,city,product,count,price\n")
        for number in range(SALES):
            day = f"2024-{pick(1, 13):02}-{pick(1, 29):02}"
            csv.write(f"{number},{day},city {pick(500)},{pick(10_000)},{pick(1, 20)},{pick(100_000) / 100}\n")
    subprocess.run(["sqlite3", place / "sales.db", *import_commands(place / "sales.csv")], env=ENV, check=True)
    return place


def run_native(sql: str, file: str) -> tuple[list[list[object]], float]:
    """The rows, and the seconds that it took."""
    path = data() / file
    source = [":memory:", *import_commands(path)] if path.suffix == ".csv" else [str(path)]
    begun = time.perf_counter()
    output = subprocess.check_output(["sqlite3", "-json", *source, sql], env=ENV)
    seconds = time.perf_counter() - begun
    return [list(row.values()) for row in json.loads(output)], seconds


def native_time(sql: str, file: str, calls: int) -> float:
    """The median, in µs."""
    return statistics.median(run_native(sql, file)[1] for _ in range(calls)) * 1e6


def plugin_time(sql: str, file: str, calls: int, earlier_calls: int) -> float:
    """The median over stdio, in µs."""
    expected, _ = run_native(sql, file)
    config = folder() / "toolbay.toml"
    config.write_text(f"[plugins.sql]\nsource = '{PLUGIN}'\nread = ['{data()}']")
    # This leaves fully optimized code in the cache.
    warm_up = ["call", "sql_query", "sql=SELECT 1", "--config", str(config)]
    subprocess.run([TOOLBAY, *warm_up], env=ENV, check=True, capture_output=True)
    call = request(1, "tools/call", name="sql_query", arguments={"sql": sql, "files": [file]})
    times = []
    with running([TOOLBAY, "serve", "--config", config]) as server:
        server.exchange(request(0, "tools/call", name="sql_query", arguments={"sql": "SELECT 1"}))
        for _ in range(earlier_calls + calls):
            reply, seconds = server.exchange(call)
            [block] = json.loads(reply)["result"]["content"]
            assert [json.loads(line) for line in block["text"].splitlines()[1:]] == expected, reply[:500]
            times.append(seconds)
    return statistics.median(times[earlier_calls:]) * 1e6


def row(name: str, sql: str, file: str, at_most: float, calls: int = 1, earlier_calls: int = 0) -> Row:
    ours = partial(plugin_time, sql, file, calls, earlier_calls)
    return Row(f"sql {name}, µs", ours, {"sqlite3": partial(native_time, sql, file, calls)}, at_most, rounds=3)


def rows() -> list[Row]:
    return [
        row("finding one row", LOOK_UP, "sales.db", 1, calls=200),
        row("grouping a million rows", GROUPING, "sales.db", 2),
        row("grouping a million lines of CSV", GROUPING, "sales.csv", 2),
        row("grouping them again", GROUPING, "sales.csv", 1, earlier_calls=1),
    ]
