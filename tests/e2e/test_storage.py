"""`wasi:keyvalue`, through the probe, on each database."""

import functools

import pytest
from harness import FOR_THE_USER, ROOT, text
from harness.services import sql
from harness.stored import sqlite, sqlite_file


@pytest.fixture(params=["sqlite", "postgres"])
def bay(bay, request):
    """Its `sql(script)` reaches the database, and its config always names it."""
    bay.kind, configure = request.param, bay.configure
    if bay.kind == "postgres":
        url = request.getfixturevalue("postgres").new_database()
        bay.configure = lambda text: configure(f'database = "{url}"\n{text}')
        bay.sql = functools.partial(sql, url)
    else:
        bay.sql = functools.partial(sqlite, sqlite_file(bay))
    return bay


@pytest.fixture
def granted(bay):
    return bay.install("probe", twin="probe", config='plugins.probe.storage = "1MiB"\nplugins.twin.storage = "1MiB"')


def test_storage_needs_a_grant(bay):
    denial = bay.install("probe").connect().failure("probe_get", key="a")
    assert denial.endswith(
        f"probe may not use storage\n{FOR_THE_USER}\nTo allow it, run: toolbay grant probe --storage 64MiB"
    )


def test_values_are_private_to_their_plugin_and_bucket(granted):
    client = granted.connect()
    key = "é\x00'; DROP TABLE entries; --"
    client.ok("probe_set", key=key, value="v")
    assert [client.ok(f"{plugin}_get", key=key)["value"] for plugin in ("probe", "twin")] == ["v", None]
    seen = client.ok(
        "probe_batch",
        bucket="other",
        set={"a": "1", "ab": "", "c": "3"},
        delete=["a", "absent"],
        get=["c", "a", "ab", key],
    )
    assert seen == {"values": ["3", None, "", None], "exists": [True, False, True, False]}
    client.ok("probe_delete", key=key)
    assert client.ok("probe_keys") == []


def test_keys_come_in_order_across_pages(granted):
    client, keys = granted.connect(), [f"{index:04}" for index in range(2500)]
    client.ok("probe_batch", bucket="default", set=dict.fromkeys(keys[::-1], ""), delete=[], get=[])
    assert client.ok("probe_keys") == keys


def test_the_quota_refuses_growth_whole_and_allows_shrinking(granted):
    client = granted.connect()
    client.ok("probe_set", key="a", value="x", times=600_000)
    client.ok("probe_set", key="a", value="y", times=700_000)
    refused = client.failure("probe_batch", bucket="b", set={"small": "1", "large": "x" * 400_000}, delete=[], get=[])
    assert refused.endswith(
        f"probe may not store more than 1.0 MiB\n{FOR_THE_USER}\nTo allow it, run: toolbay grant probe --storage 2MiB"
    )
    assert client.failure("probe_set", key="b", value="x", times=5_000_000).endswith("--storage 6MiB")
    assert client.ok("probe_batch", bucket="b", set={}, delete=[], get=["small"])["exists"] == [False]
    granted.configure('plugins.probe.storage = "1KiB"')
    client = granted.connect()
    client.ok("probe_set", key="a", value="x", times=5000)
    assert "at most 1024 bytes" in client.failure("probe_get", key="k" * 1025)


def test_atomics(granted):
    client = granted.connect()
    assert client.ok("probe_stale_swap", key="k") == {"seen": "1"}
    assert client.ok("probe_increment", key="k", delta=-5) == -2
    assert "overflows" in client.failure("probe_increment", key="k", delta=-(2**63))
    client.ok("probe_set", key="text", value="v")
    assert "not a decimal integer" in client.failure("probe_increment", key="text", delta=1)


def test_a_transaction_makes_all_of_its_changes_or_none(granted):
    client = granted.connect()
    client.ok("probe_set", key="old", value="x", times=900_000)
    client.ok("probe_transaction", count=2, bytes=1, has_rival=True)
    assert client.ok("probe_get", key="guard")["value"] == "second"
    assert client.failure("probe_transaction", count=3, bytes=400_000).endswith("--storage 2MiB")
    assert "at most 10000 keys" in client.failure("probe_transaction", count=9999, bytes=0)
    assert "at most 8 MiB" in client.failure("probe_transaction", count=1, bytes=8 << 20)
    # It is refused as soon as it is known to be too large, and long before it fills the plugin's memory.
    assert client.failure("probe_transaction", count=9000, bytes=1_000_000).endswith("--storage 17MiB")
    assert client.ok("probe_keys") == ["guard", "old"]
    client.ok("probe_transaction", count=2, bytes=400_000)
    assert client.ok("probe_keys") == ["0", "1", "guard"]


def test_what_a_transaction_has_staged_counts_as_memory(bay):
    client = bay.install("probe", config='plugins.probe = { storage = "1GiB", limits.memory = "16MiB" }').connect()
    assert "memory limit of 16.0 MiB" in client.failure("probe_transaction", count=20, bytes=1_000_000)
    assert client.ok("probe_keys") == []


def test_concurrent_writers_in_several_processes_lose_nothing(granted):
    clients = [granted.connect() for _ in range(3)]
    calls = [("probe_append", {"key": "list", "item": item}) for item in range(60)] + [
        ("probe_increment", {"key": "n", "delta": 1})
    ] * 60
    sent = [
        (client, client.send("tools/call", name=name, arguments=arguments))
        for client, (name, arguments) in zip(clients * 40, calls, strict=True)
    ]
    results = [client.result(id) for client, id in sent]
    assert sorted(int(text(result)) for result in results[60:]) == list(range(1, 61))
    assert sorted(clients[0].ok("probe_get", key="list")["value"]) == list(range(60))


def test_an_acknowledged_write_survives_kill_9(granted):
    client = granted.connect()
    ids = [client.send("tools/call", name="probe_increment", arguments={"key": "n", "delta": 1}) for _ in range(300)]
    acknowledged = max(int(text(client.result(id))) for id in ids[:50])
    granted.processes[0].kill()
    assert acknowledged <= granted.connect().ok("probe_get", key="n")["value"] <= 300


def test_data_in_the_first_schema_opens_whole(bay):
    bay.sql((ROOT / f"tests/stored/{bay.kind}-1.sql").read_text())
    client = bay.install("memory", config='plugins.memory.storage = "1MiB"').connect()
    client.ok("memory_add_observations", observations=[{"entityName": "Ada", "contents": ["new"]}])
    assert client.ok("memory_read_graph") == {
        "entities": [{"name": "Ada", "entityType": "person", "observations": ["née Byron", "new"]}],
        "relations": [{"from": "Ada", "to": "Engine", "relationType": "programs"}],
    }


def test_a_newer_schema_is_left_alone(granted):
    granted.connect().ok("probe_set", key="a", value="")
    granted.sql(
        {"sqlite": "PRAGMA user_version = 99", "postgres": "UPDATE toolbay.version SET version = 99"}[granted.kind]
    )
    assert granted.connect().failure("probe_get", key="a")
    granted.logged("a newer Toolbay wrote it (schema version 99)")
