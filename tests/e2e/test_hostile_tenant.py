"""What a hostile tenant costs another tenant, and the host. Only `make soak` runs these, since they measure time.

TOOLBAY_SOAK_SECONDS says how long the hostile tenant goes on.
"""

import asyncio
import concurrent.futures
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import puppet, tenant
from harness.load import Connection
from harness.memory import peak_resident_mib, resident_mib

SECONDS = float(os.environ.get("TOOLBAY_SOAK_SECONDS", 60))
HOST_MEMORY_MIB = 256
MOST_P99_MS = 10
TOKEN = "made-up-" + "Ab3" * 10

# What a burst took counts as given back once the host is this close to its size at rest, in this time.
SLACK_MIB = 48
GIVE_BACK_SECONDS = 15

COMMON_SETTINGS = f"""
host.memory = "{HOST_MEMORY_MIB}MiB"
limits = {{ timeout = "2s", task-timeout = "2s" }}
plugins.filter.{puppet.schema_setting(puppet.FILTER_SCHEMA)}
plugins.slow.{puppet.schema_setting(puppet.COSTLY_SCHEMA)}
"""
COMMON_PLUGINS = """
plugins.echo = {}
plugins.filter = {}
plugins.slow = {}
"""
HOSTILE_PLUGINS = f"""
plugins.puppet.secrets.TOKEN = {{ env = "TOKEN", hosts = ["api.example.com"] }}
plugins.puppet.env.ALMOST_THE_TOKEN = "{TOKEN[:-1]}"
"""

# The calm tenant takes these in turn. Two of them use the same schemas as the hostile tenant does.
CALM_CALLS = [
    ("echo", {"message": "hello"}),
    ("filter_checked", {"filter": puppet.nested_filter(1, "valid")}),
    ("slow_checked", {}),
]

pytestmark = [
    pytest.mark.skipif("TOOLBAY_SOAK" not in os.environ, reason="`make soak` runs this"),
    pytest.mark.timeout(SECONDS + 600),
]


def start_host(bay, config):
    """Gives its address. Its code is cached first, because a compile would show in the figures."""
    bay.install("echo", "puppet", filter="puppet", slow="puppet")
    bay.run("list")
    return bay.configure(config).listen()


async def calm_latencies_in_ms(url, seconds):
    connection = await Connection.open(url, key="calm-ann")
    latencies = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for tool, arguments in CALM_CALLS:
            start = time.perf_counter()
            status, _, response = await connection.call(1, tool, arguments)
            latencies.append((time.perf_counter() - start) * 1000)
            assert status == 200 and not response["result"].get("isError"), response
            await asyncio.sleep(0.002)
    connection.drop()
    return latencies


def p99(latencies):
    return statistics.quantiles(latencies, n=100, method="inclusive")[-1]


def summary(latencies):
    median = statistics.median(latencies)
    return f"{len(latencies)} calls, median {median:.2f} ms, p99 {p99(latencies):.2f} ms, worst {max(latencies):.1f} ms"


def test_a_hostile_tenant_slows_no_other_and_stays_within_the_hosts_memory(bay, postgres):
    bay.env["TOKEN"] = TOKEN
    database = f'database = "{postgres.new_database()}"'
    tenants = tenant("hostile", COMMON_PLUGINS + HOSTILE_PLUGINS, "ann") + tenant("calm", COMMON_PLUGINS, "ann")
    url = start_host(bay, database + COMMON_SETTINGS + tenants)
    other_replicas_url = bay.listen()
    host = bay.processes[0]
    alone = asyncio.run(calm_latencies_in_ms(url, 2))
    at_rest = resident_mib(host)

    # A real one has a machine of its own, so its own work must not take the processors from the host.
    command = ["nice", "-n", "19", sys.executable, "-m", "harness.hostile", url, other_replicas_url, "hostile-ann"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(__file__).parent, **pipes) as hostile:
        assert hostile.stdout.readline() == b"started\n"
        beside = asyncio.run(calm_latencies_in_ms(url, SECONDS))
        hostile.stdin.close()
        outcomes = json.loads(hostile.stdout.readline())
    peak = peak_resident_mib(host)

    print(f"\nthe calm tenant alone: {summary(alone)}")
    print(f"beside the hostile one: {summary(beside)}")
    print(f"the host: {at_rest} MiB at rest, at most {peak} MiB, with host.memory = {HOST_MEMORY_MIB} MiB")
    for action, counts in outcomes.items():
        print(f"  {action}: {counts}")
    assert p99(beside) < MOST_P99_MS
    assert peak <= HOST_MEMORY_MIB
    assert all(outcomes.values()), "the hostile tenant must have done each thing at least once"
    assert "kept" in outcomes["answer_half"]
    assert "ran" in outcomes["flood_notices"]
    assert "ran" in outcomes["log_what_resembles_a_secret"]
    assert "heard" in outcomes["listen_to_much"]
    assert "status 202" in outcomes["flood_the_relay"]
    assert "ran once" in outcomes["replay_confirmation"]
    assert "ran out of time" in outcomes["stretch_rounds"]
    assert "ran twice" not in outcomes["replay_confirmation"]
    assert "completed" not in outcomes["stretch_rounds"]


def test_memory_from_a_burst_is_given_back_under_a_trickle_of_calls(bay):
    url = start_host(bay, tenant("a", "plugins.puppet = {}", "ann"))
    host = bay.processes[0]
    trickle = bay.connect("http", url=url, key="a-ann")
    puppet.run(trickle, "say_version")
    at_rest = resident_mib(host)

    def send_large_calls():
        client = bay.connect("http", url=url, key="a-ann", checked=False)
        for _ in range(3):
            client.ok("puppet_run", steps=[], padding="x" * (10 << 20))

    def one_call_of_the_trickle():
        puppet.run(trickle, "say_version")
        time.sleep(0.1)

    with concurrent.futures.ThreadPoolExecutor(max_workers=10) as pool:
        senders = [pool.submit(send_large_calls) for _ in range(10)]
        while not all(sender.done() for sender in senders):
            one_call_of_the_trickle()
    for sender in senders:
        sender.result()

    burst_end = time.monotonic()
    while resident_mib(host) > at_rest + SLACK_MIB and time.monotonic() < burst_end + GIVE_BACK_SECONDS:
        one_call_of_the_trickle()
    waited = time.monotonic() - burst_end
    afterwards = resident_mib(host)
    peak = peak_resident_mib(host)

    print(f"\n{at_rest} MiB at rest, {peak} MiB in the burst, {afterwards} MiB after {waited:.1f} s of the trickle")
    assert peak > at_rest + SLACK_MIB, "the burst was too small to show anything"
    assert afterwards <= at_rest + SLACK_MIB
