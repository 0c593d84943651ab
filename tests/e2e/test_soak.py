"""Steadiness under load. `make soak` runs these at full size on the release build, and prints what they measure."""

import asyncio
import collections
import itertools
import json
import os
import random
import resource
import socket
import statistics
import threading
import time

import psutil
import pytest
from harness import eventually, wasm
from harness.load import Connection, message, posted

FULL = "TOOLBAY_SOAK" in os.environ
CALLS, STREAMS = (500_000, 5000) if FULL else (3000, 300)
MIB = 1 << 20
LIMITS = "plugins.hasty.limits.timeout = '20ms'\n"

pytestmark = pytest.mark.timeout(1800)
resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)


def usage(process):
    host = psutil.Process(process.pid)
    return host.memory_info().rss // MIB, host.num_fds(), host.num_threads()


def pooled(process):
    """The MiB that the pool's slots keep for their next use. Each ends in a guard of gigabytes, which has some of it."""
    maps = psutil.Process(process.pid).memory_maps(grouped=False)
    return (
        sum(
            slot.rss + guard.rss
            for slot, guard in itertools.pairwise(maps)
            if guard.perms == "---p" and guard.size > 1 << 30
        )
        // MIB
    )


def plan(seed):
    """Each call's id, tool and arguments, and what its answer must hold. With `None`, the client gives it up."""
    choose = random.Random(seed)
    for id in range(CALLS):
        text = f"<{id}>" * (2000 if choose.random() < 0.01 else 1)
        kinds = [
            (880, "echo", {"message": text}, text),
            (50, "rogue_count", {}, "1"),
            (20, "echo", {}, "invalid arguments"),
            (20, "rogue_panic", {"message": f"<{id}>"}, f"<{id}>"),
            (5, "rogue_allocate", {"mebibytes": 3}, "3"),
            (5, "hasty_sleep", {"seconds": 60}, "its timeout of 20ms"),
            (1, "hasty_spin", {}, "its timeout of 20ms"),
            (18, "rogue_sleep", {"seconds": 600}, None),
            (1, "rogue_spin", {}, None),
        ]
        yield id, *choose.choices(kinds, [kind[0] for kind in kinds])[0][1:]


def check(response, id, wanted):
    result = response["result"]
    text = result["content"][0]["text"]
    assert response["id"] == id and (wanted in text if result.get("isError") else wanted == text), (wanted, response)


async def over_http(url, calls):
    async def client():
        connection = await Connection.open(url)
        for id, tool, arguments, wanted in calls:
            if wanted is None:
                connection.send(id, tool, arguments)
                await asyncio.sleep(id % 3 / 1000)
                connection.drop()
                connection = await Connection.open(url)
            else:
                check((await connection.call(id, tool, arguments))[2], id, wanted)
        connection.drop()

    await asyncio.gather(*(client() for _ in range(32)))


def over_stdio(process, calls):
    while batch := list(itertools.islice(calls, 64)):
        awaited = {id: wanted for id, _, _, wanted in batch if wanted is not None}
        lines = [message(id, "tools/call", name=tool, arguments=arguments) for id, tool, arguments, _ in batch]
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled"}
        lines += [json.dumps(cancel | {"params": {"requestId": id}}).encode() for id, *_ in batch if id not in awaited]
        process.stdin.write(b"\n".join([*lines, b""]))
        process.stdin.flush()
        while awaited:
            response = json.loads(process.stdout.readline())
            # A second answer, or one to a cancelled call, has no entry.
            check(response, response["id"], awaited.pop(response["id"]))


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_mixed_calls_each_get_one_right_answer(bay, transport):
    def reload():
        for turn in itertools.count():
            if done.wait(1):
                return
            bay.replace_plugin("echo", versions[turn % 3])
            bay.configure(f"{LIMITS}plugins.rogue.env.TURN = '{turn}'")

    # A compile would show in the figures, so each version is cached first.
    for turn, version in enumerate(versions := [wasm("echo").read_bytes() + b"\0\x02\x01%d" % n for n in range(3)]):
        (bay.folder / f"v{turn}.wasm").write_bytes(version)
    bay.run("list", bay.folder, wasm("echo"), wasm("rogue"))
    bay.install("echo", "rogue", hasty="rogue", config=LIMITS)
    url = bay.listen() if transport == "http" else None
    process, calls, samples, done = bay.processes[-1] if url else bay.start(), plan(1), [], threading.Event()
    # Listing has the same short timeout, and on a busy machine may need a second try.
    eventually(lambda: 'loaded plugin="hasty"' in bay.log)
    (reloader := threading.Thread(target=reload)).start()
    try:
        for _ in range(10):
            part = itertools.islice(calls, CALLS // 10)
            asyncio.run(over_http(url, part)) if url else over_stdio(process, part)
            kept, (memory, *counts) = pooled(process), usage(process)
            samples.append((memory - kept, *counts))
    finally:
        done.set()
        reloader.join()
    print(f"\n{transport}: MiB outside the pool, descriptors and threads after each tenth: {samples}; pool: {kept} MiB")
    assert 0 < kept <= 136 * 1.5
    for early, late, slack in zip(
        zip(*samples[2:6], strict=True), zip(*samples[6:], strict=True), [8, 8, 4], strict=True
    ):
        assert min(late) <= max(early) + slack
    if not url:
        process.stdin.close()
        assert process.stdout.read() == b"" and process.wait() == 0


def test_stalled_streams_hold_up_nobody(bay):
    async def calls():
        connection, times = await Connection.open(url), []
        for id in range(1000 if FULL else 100):
            start = time.perf_counter()
            await connection.echo(id)
            times.append(time.perf_counter() - start)
            for dribbler in dribblers[id % 10 :: 10]:
                dribbler.send(request[id // 10 : id // 10 + 1])
        return statistics.median(times) * 1e3, max(times) * 1e3

    def connect(data):
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", int(url.rsplit(":", 1)[1])))
        client.sendall(data)
        return client

    url = bay.install("echo", "rogue", config="http.heartbeat = '1s'").listen()
    dribblers, quiet = [], usage(bay.processes[-1])
    alone = asyncio.run(calls())
    listen = posted(1, "subscriptions/listen", "text/event-stream", notifications={"toolsListChanged": True})
    openings = itertools.cycle([listen, b"GET /sse HTTP/1.1\r\nHost: localhost\r\n\r\n"])
    streams = [connect(opening) for opening in itertools.islice(openings, STREAMS)]
    assert {stream.recv(12) for stream in streams} == {b"HTTP/1.1 200"}
    flood = posted(1, "tools/call", name="rogue_flood", arguments={"bytes": 4 * MIB})
    floods = [connect(flood) for _ in range(STREAMS // 100)]
    assert {each.recv(12) for each in floods} == {b"HTTP/1.1 200"}
    whole = posted(1, "tools/call", name="echo", arguments={"message": "x" * 100})
    request = whole[-200:]
    dribblers = [connect(whole[:-200]) for _ in range(STREAMS // 5)]
    bay.install("time")
    print(f"\nmedian and worst ms alone: {alone}; beside {STREAMS} streams: {asyncio.run(calls())}")
    print(f"MiB, descriptors and threads: {quiet}, then {usage(bay.processes[-1])}")
    for client in streams + floods + dribblers:
        client.close()
    eventually(lambda: usage(bay.processes[-1])[1] <= quiet[1] + 8)


def test_an_overload_is_refused_within_the_budget_and_passes(bay):
    """Four calls at once and 16 waiting is all that it can take, and ten times that many clients keep asking."""

    async def client():
        connection = await Connection.open(url)
        while sum(len(times[kind]) for kind in ["served", "no memory"]) < (1000 if FULL else 20):
            start = time.perf_counter()
            status, headers, response = await connection.call(
                1, "rogue_allocate", {"mebibytes": 40, "hold_seconds": 0.02}
            )
            if status == 503:
                kind = "refused"
                assert headers["retry-after"] == "1" and "try again" in response["error"]["message"]
            else:
                kind = "no memory" if response["result"].get("isError") else "served"
                check(response, 1, "host.memory" if kind == "no memory" else "40")
            times[kind].append(time.perf_counter() - start)
            peak.append(usage(process)[0] if kind != "refused" else 0)
            await asyncio.sleep(0.1)

    async def storm():
        await asyncio.gather(*(client() for _ in range(200)))

    url = bay.install("rogue", config="host.memory = '128MiB'\nlimits = { calls = 4, queue = 16 }").listen()
    calm, process, times, peak = bay.connect("http", url=url), bay.processes[-1], collections.defaultdict(list), []
    calm.ok("rogue_count")
    before = usage(process)[0]
    asyncio.run(storm())
    print(
        "\ncount and median ms:", {kind: (len(all), statistics.median(all) * 1e3) for kind, all in times.items() if all}
    )
    print(f"MiB before: {before}, at most: {max(peak)}")
    assert times["refused"] and times["served"] and max(peak) < before + 128 + 48
    assert calm.ok("rogue_allocate", mebibytes=100) == 100


def test_it_serves_under_tight_limits_of_the_system(bay):
    async def crowd():
        async def client(id):
            connection = await Connection.open(url)
            await connection.echo(id)
            await asyncio.sleep(0.5)
            connection.drop()

        await asyncio.gather(*map(client, range(1500)))

    limits = ["sh", "-c", 'ulimit -v 4194304 && ulimit -n 1024 && exec "$@"', "sh"]
    url = bay.install("echo", "rogue").listen(prefix=limits)
    asyncio.run(crowd())
    assert bay.connect("http", url=url).ok("rogue_allocate", mebibytes=200) == 200
    bay.logged("allocating on demand")
