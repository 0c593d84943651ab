"""The jq plugin beside jq's own program, which an agent would otherwise start for each call."""

import functools
import json
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from row import Row
from servers import ENV, ROOT, TOOLBAY, folder, request, running

PLUGIN = ROOT / "target/plugins/jq.wasm"


def record(number: int) -> dict[str, object]:
    return {
        "id": number,
        "email": f"user{number}@example.com",
        "active": number % 3 == 0,
        "balance": number % 9973 / 4,
        "tags": ["new", "trial"],
        "address": {"street": f"{number} Long Road", "city": f"city {number % 100}"},
    }


@functools.cache
def data(records: int, as_lines: bool) -> Path:
    file = folder() / "data.json"
    values = [record(number) for number in range(records)]
    file.write_text("\n".join(map(json.dumps, values)) if as_lines else json.dumps(values))
    return file


def run_native(filter: str, file: Path) -> tuple[str, float]:
    """The output, and the seconds that it took."""
    begun = time.perf_counter()
    output = subprocess.check_output(["jq", "-c", filter, file], env=ENV, text=True)
    return output.strip(), time.perf_counter() - begun


def native_time(filter: str, records: int, as_lines: bool, calls: int) -> float:
    """The median, in µs."""
    file = data(records, as_lines)
    return statistics.median(run_native(filter, file)[1] for _ in range(calls)) * 1e6


def plugin_time(filter: str, records: int, as_lines: bool, calls: int) -> float:
    """The median over stdio, in µs."""
    file = data(records, as_lines)
    expected, _ = run_native(filter, file)
    assert expected
    config = folder() / "toolbay.toml"
    config.write_text(f"[plugins.jq]\nsource = '{PLUGIN}'\nread = ['{file.parent}']\nenv.MAX_RESULT_BYTES = '8000000'")
    # This leaves fully optimized code in the cache.
    subprocess.run([TOOLBAY, "call", "jq", "filter=.", "--config", config], env=ENV, check=True, capture_output=True)
    call = request(1, "tools/call", name="jq", arguments={"filter": filter, "files": [str(file)]})
    times = []
    with running([TOOLBAY, "serve", "--config", config]) as server:
        server.exchange(request(0, "tools/call", name="jq", arguments={"filter": "."}))
        for _ in range(calls):
            reply, seconds = server.exchange(call)
            assert [block["text"] for block in json.loads(reply)["result"]["content"]] == [expected], reply[:500]
            times.append(seconds)
    return statistics.median(times) * 1e6


def row(name: str, filter: str, records: int, at_most: float, as_lines: bool = False) -> Row:
    work = (filter, records, as_lines, 200 if records < 1000 else 1)
    return Row(
        f"jq {name}, µs", partial(plugin_time, *work), {"jq 1.8": partial(native_time, *work)}, at_most, rounds=3
    )


def rows() -> list[Row]:
    totals = "group_by(.address.city) | map({city: .[0].address.city, total: map(.balance) | add})"
    return [
        row("on 10 records", "map(select(.active) | .email)", 10, 0.5),
        row("grouping 100,000 records", totals, 100_000, 3),
        row("matching 100,000 JSON Lines", 'select(.email | test("99@")) | .id', 100_000, 2, as_lines=True),
    ]
