"""What the standard plugins do beyond their originals."""

import json

import pytest


@pytest.fixture
def notes(bay):
    (bay.folder / "real").mkdir()
    (bay.home / "notes").symlink_to(bay.folder / "real")
    return bay.folder / "real"


def test_jq(bay):
    client = bay.install("jq").connect()
    assert client.ok("jq", filter="map(.a) | add", input=[{"a": 1}, {"a": 2}]) == "3"
    assert (
        client.ok("jq", filter='.[] | test("^é") and (0 | todate == "1970-01-01T00:00:00Z")', input='["éa"]') == "true"
    )
    assert client.ok("jq", filter='gsub(" "; "_")', input=json.dumps("a " * 100_000), raw=True) == "a_" * 100_000
    assert client.ok("jq", filter="[range(1000000)] | del(.[0]) | first, length") == "1\n999999"
    assert "cannot" in client.failure("jq", filter=".a", input=[1])


def test_concurrent_writes_to_memory_lose_nothing(bay):
    bay.install("memory", config='plugins.memory.storage = "1MiB"')
    clients = [bay.connect(), bay.connect()] * 20
    entities = [{"name": str(n), "entityType": "t", "observations": []} for n in range(40)]
    ids = [
        client.send("tools/call", name="memory_create_entities", arguments={"entities": [entity]})
        for client, entity in zip(clients, entities, strict=True)
    ]
    assert not any(client.result(id).get("isError") for client, id in zip(clients, ids, strict=True))
    assert sorted(clients[0].ok("memory_read_graph")["entities"], key=lambda entity: int(entity["name"])) == entities


def test_a_bad_line_imports_nothing(bay, notes):
    (notes / "m.jsonl").write_text(
        '\ufeff{"type":"entity","name":"a","entityType":"t","observations":[]}\r\n{"type":"entity"}'
    )
    client = bay.install("memory", config='plugins.memory = { storage = "1MiB", read = ["~/notes"] }').connect()
    assert "line 2 is no entity or relation" in client.failure("memory_import_graph", path="m.jsonl")
    assert client.ok("memory_read_graph")["entities"] == []
