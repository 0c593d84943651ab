"""The sql plugin beside @modelcontextprotocol/server-postgres, on one PostgreSQL with pgbench's tables."""

import atexit
import functools
import glob
import json
import os
import shutil
import statistics
import subprocess
import time
from functools import partial

from row import Row
from servers import BUILD, ENV, ROOT, TOOLBAY, Server, folder, free_port, request, running

PLUGIN = ROOT / "target/plugins/sql.wasm"
PEER = BUILD / "tools/server-postgres/node_modules/@modelcontextprotocol/server-postgres/dist/index.js"
# PostgreSQL refuses to run as root, which is the only user in the benchmark's namespace.
AS_NOBODY = ["unshare", "--map-user=65534", "--map-group=65534"]
CALLS = 500


def program(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join([*glob.glob("/usr/lib/postgresql/*/bin"), ENV["PATH"]]))
    assert found, f"the benchmark needs {name}"
    return found


@functools.cache
def database() -> tuple[str, int]:
    """Starts the server, and gives its URL and its port."""
    data, port = folder(), free_port()
    url = f"postgres://bench:a-dummy-password@127.0.0.1:{port}/postgres"
    run = partial(subprocess.run, env=ENV, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    run([*AS_NOBODY, program("initdb"), "--no-sync", "--auth=trust", "--username=bench", "--encoding=UTF8", data])
    control = [*AS_NOBODY, program("pg_ctl"), "--pgdata", str(data)]
    run([*control, "--options", f"-h 127.0.0.1 -p {port} -k ''", "start"])
    atexit.register(run, [*control, "--mode=immediate", "stop"])
    run([program("pgbench"), "--initialize", url])
    return url, port


def median_time(server: Server, calls: list[bytes]) -> tuple[str, float]:
    """The text of the last result, and the median in µs of the second half of the calls."""
    times = []
    for call in calls:
        reply, seconds = server.exchange(call)
        result = json.loads(reply)["result"]
        assert not result.get("isError") and len(result["content"]) == 1, reply[:500]
        times.append(seconds)
        # A model does not call again at once, and the peer still has its ROLLBACK under way.
        time.sleep(0.0005)
    return result["content"][0]["text"], statistics.median(times[len(times) // 2 :]) * 1e6


def plugin_time(sql: str, rows: int) -> float:
    url, port = database()
    config = folder() / "toolbay.toml"
    secret = f"secrets.DATABASE_URL = {{ file = '{config.with_name('url')}', reveal = true }}"
    config.with_name("url").write_text(url)
    config.write_text(f"[plugins.sql]\nsource = '{PLUGIN}'\nnetwork = ['tcp://127.0.0.1:{port}']\n{secret}")
    # This leaves fully optimized code in the cache.
    subprocess.run([TOOLBAY, "list", "--config", config], env=ENV, check=True, capture_output=True)
    calls = [request(id, "tools/call", name="sql_query", arguments={"sql": sql.format(id)}) for id in range(1, CALLS)]
    with running([TOOLBAY, "serve", "--config", config]) as server:
        text, median = median_time(server, calls)
    assert len(text.splitlines()) == 1 + rows
    return median


def peer_time(sql: str, rows: int) -> float:
    def message(id: int, method: str, **params: object) -> bytes:
        return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode()

    client = {"name": "bench", "version": "1"}
    calls = [message(id, "tools/call", name="query", arguments={"sql": sql.format(id)}) for id in range(1, CALLS)]
    with running(["node", PEER, database()[0]]) as server:
        server.exchange(message(0, "initialize", protocolVersion="2024-11-05", capabilities={}, clientInfo=client))
        text, median = median_time(server, calls)
    assert len(json.loads(text)) == rows
    return median


def row(name: str, sql: str, rows: int) -> Row:
    peer = partial(peer_time, sql, rows)
    return Row(f"sql: PostgreSQL, {name}, µs", partial(plugin_time, sql, rows), {"server-postgres": peer}, 1, rounds=3)


def rows() -> list[Row]:
    totals = (
        "SELECT b.bid, count(*), sum(a.abalance) FROM pgbench_accounts a JOIN pgbench_branches b ON b.bid = a.bid "
        "WHERE a.aid BETWEEN {0} AND {0} + 999 GROUP BY b.bid"
    )
    return [
        row("a row by its key", "SELECT * FROM pgbench_accounts WHERE aid = {}", 1),
        row("totals of a join", totals, 1),
        row("300 rows", "SELECT * FROM pgbench_accounts WHERE aid > {} ORDER BY aid LIMIT 300", 300),
    ]
