"""How the memory plugin keeps its graph: its size, its stored formats, races and interruptions."""

import base64
import json
import random

from harness import ROOT, text
from harness.graphs import around, as_lines, entity, realistic, relation
from harness.memory_plugin import (
    as_single_value,
    configure,
    import_text,
    in_order,
    load,
    store_as_first_release,
    stored_entries,
    whole,
)

ROOMY = 2 << 20


def noise(seed, length):
    """Text that compression cannot shorten."""
    return base64.b64encode(random.Random(seed).randbytes(length)).decode()[:length]


def test_it_holds_100_000_entities_with_a_plain_grant(bay):
    graph = realistic(100_000)
    (bay.home / "old").mkdir()
    (bay.home / "old/memory.jsonl").write_text(as_lines(graph))
    bay.install("memory").run("grant", "memory", "--storage", "--read", bay.home / "old")
    # A build for tests is slow, and shares its machine. The benchmark has the time that this takes.
    client = bay.configure('limits.timeout = "10m"\n' + bay.config.read_text()).connect()
    report = client.ok("memory_import_graph", path="memory.jsonl")
    assert report.endswith("The graph has 100000 entities and 300000 relations.")

    last = graph["entities"][-1]
    client.ok("memory_add_observations", observations=[{"entityName": last["name"], "contents": ["A needle"]}])
    last["observations"].append("A needle")
    assert client.ok("memory_search_nodes", query="a NEEDLE") == around(graph, [last["name"]])
    names = [each["name"] for each in graph["entities"][::20_000]]
    assert client.ok("memory_open_nodes", names=names) == around(graph, names)
    assert client.ok("memory_read_graph")["totals"]["entities"] == 100_000


def test_a_full_graph_says_so_loses_nothing_and_can_be_trimmed(bay, database):
    client = configure(bay, "200KiB", ROOMY, database).connect()
    stored = []
    for size in (20_000, 1000, 20):
        while True:
            added = entity(f"e{len(stored):03}", noise(len(stored), size))
            if (result := client.call("create_entities", entities=[added])).get("isError"):
                break
            stored.append(added)
    assert "The graph is full, so nothing was changed" in text(result)
    assert "toolbay grant memory --storage 1MiB" in text(result)
    assert "The graph is full" in text(import_text(bay, client, as_lines(realistic(100))))
    assert client.ok("read_graph")["entities"] == stored
    client.ok("delete_entities", entityNames=["e000"])
    client.ok("create_entities", entities=[added])
    assert client.ok("read_graph")["entities"] == [*stored[1:], added]


def test_an_entity_that_is_full_does_not_stop_its_neighbours(bay):
    client = configure(bay).connect()
    client.ok("create_entities", entities=[entity("a"), entity("b", noise(1, 5 << 20)), entity("c")])
    failure = client.failure("add_observations", observations=[{"entityName": "b", "contents": [noise(2, 4 << 20)]}])
    assert failure.startswith('The entity "b" is full')
    client.ok("add_observations", observations=[{"entityName": "a", "contents": [noise(2, 4 << 20)]}])
    assert client.ok("read_graph")["totals"]["observations"] == 2


def test_a_graph_of_the_first_release_is_read_in_place_and_becomes_pages_at_a_write(bay, database):
    graph = realistic(1000)
    graph["entities"].append(entity("", "twice", "twice", kind=""))
    graph["relations"].append(relation("nobody", ""))
    store_as_first_release(configure(bay, max_bytes=ROOMY, database=database), graph)
    before = stored_entries(bay)
    client = bay.connect()
    assert client.ok("read_graph") == graph
    assert client.ok("search_nodes", query="TWICE") == around(graph, [""])
    assert stored_entries(bay) == before

    graph["entities"] += client.ok("create_entities", entities=[entity("New")])["entities"]
    assert len(stored_entries(bay)) > 10
    assert client.ok("read_graph") == graph


def test_a_graph_of_the_first_release_that_fills_its_storage_can_be_trimmed(bay, database):
    # Each relation is stored at both its ends, so these take more room as pages.
    relations = [
        relation(noise(number, 200), noise(number + 1000, 200), noise(number + 2000, 200)) for number in range(1, 200)
    ]
    graph = {"entities": [entity("Ada")], "relations": relations}
    store_as_first_release(configure(bay, f"{len(as_single_value(graph)) + 100}B", ROOMY, database), graph)
    client = bay.connect()
    assert "The graph is full" in client.failure("create_entities", entities=[entity("Bob")])
    assert client.ok("read_graph") == graph
    client.ok("delete_relations", relations=relations[:1])
    assert client.ok("read_graph") == graph | {"relations": relations[1:]}
    client.ok("delete_relations", relations=relations[1:150])
    client.ok("create_entities", entities=[entity("Bob")])
    assert client.ok("read_graph") == {"entities": [entity("Ada"), entity("Bob")], "relations": relations[150:]}


def test_the_sample_of_the_paged_format_opens_whole_and_survives_an_export(bay, database):
    configure(bay, max_bytes=ROOMY, database=database).run("data", "import", ROOT / "tests/stored/memory-2.jsonl")
    graph = {
        "entities": [entity(f"Ada {number}", "née Byron " * 100, str(number)) for number in range(40)],
        "relations": [relation("Ada 39", "Ada 0"), relation("Ada 1", "Engine", "programs")],
    }
    client = bay.connect()
    assert client.ok("read_graph") == graph
    graph["entities"] += client.ok("create_entities", entities=[entity("Engine")])["entities"]
    export = bay.run("data", "export", "-").stdout
    client.ok("delete_entities", entityNames=["Ada 0", "Ada 9"])
    bay.run("data", "import", "-", "--yes", stdin=export)
    assert client.ok("read_graph") == graph
    assert client.ok("open_nodes", names=["Engine"]) == around(graph, ["Engine"])


def test_racing_writes_all_land_and_reads_see_each_whole_or_not_at_all(bay, database):
    graph = realistic(300)
    store_as_first_release(configure(bay, max_bytes=ROOMY, database=database), graph)
    clients = [bay.connect() for _ in range(3)]
    writes, reads = [], []
    for number, client in enumerate(clients * 15):
        # The two of a pair are on the first page and the last.
        pair = [entity(f"!{number}", kind="racer"), entity(f"~{number}", kind="racer")]
        graph["entities"] += pair
        writes.append((client, client.send("tools/call", name="create_entities", arguments={"entities": pair})))
        reads.append((client, client.send("tools/call", name="search_nodes", arguments={"query": "racer"})))
    for client, id in writes:
        assert len(client.result(id)["structuredContent"]["entities"]) == 2
    for client, id in reads:
        names = [each["name"] for each in client.result(id)["structuredContent"]["entities"]]
        assert [name[1:] for name in names[::2]] == [name[1:] for name in names[1::2]]
    assert whole(clients[0]) == in_order(graph)
    assert_nothing_is_left_over(bay, clients[0], graph)


def test_concurrent_writes_to_an_empty_graph_all_land(bay, database):
    configure(bay, max_bytes=ROOMY, database=database)
    clients = [bay.connect(), bay.connect()] * 20
    entities = [entity(str(number), "o" * 400) for number in range(40)]
    ids = [
        client.send("tools/call", name="create_entities", arguments={"entities": [each]})
        for client, each in zip(clients, entities, strict=True)
    ]
    assert not any(client.result(id).get("isError") for client, id in zip(clients, ids, strict=True))
    assert whole(clients[0]) == in_order({"entities": entities, "relations": []})


def test_a_long_write_lands_amid_a_stream_of_short_ones(bay, database):
    client = configure(bay, database=database).connect()
    load(bay, client, realistic(300))
    (bay.home / "old/memory.jsonl").write_text(as_lines(realistic(5000)))
    long_write = client.send("tools/call", name="import_graph", arguments={"path": "memory.jsonl"})
    short_writes = 0
    while not any(message.get("id") == long_write for message in client.received):
        client.ok("create_entities", entities=[entity(f"short {short_writes}")])
        short_writes += 1
    assert not client.result(long_write).get("isError")
    assert client.ok("read_graph")["totals"]["entities"] == 5300 + short_writes


def test_a_killed_host_or_a_cancelled_call_leaves_no_half_change(bay, database):
    graph = realistic(300)
    store_as_first_release(configure(bay, max_bytes=ROOMY, database=database), graph)
    acknowledged = set()
    for attempt, answers_before_the_kill in enumerate([0, 1, 4]):
        client = bay.connect()
        facts = [f"fact {attempt}.{number}" for number in range(12)]
        ids = []
        for fact in facts:
            additions = [{"entityName": each["name"], "contents": [fact]} for each in graph["entities"]]
            ids.append(client.send("tools/call", name="add_observations", arguments={"observations": additions}))
        client.notify("notifications/cancelled", requestId=ids[5])
        client.request("tools/list")
        for fact, id in list(zip(facts, ids, strict=True))[:answers_before_the_kill]:
            assert not client.result(id).get("isError")
            acknowledged.add(fact)
        bay.processes[-1].kill()
        bay.processes[-1].wait()

    client = bay.connect()
    stored = client.ok("read_graph")
    landed = [fact for fact in stored["entities"][0]["observations"] if fact.startswith("fact ")]
    assert acknowledged <= set(landed)
    for each in graph["entities"]:
        each["observations"] += landed
    assert stored == graph
    assert_nothing_is_left_over(bay, client, graph)


def assert_nothing_is_left_over(bay, client, graph):
    client.ok("delete_entities", entityNames=[each["name"] for each in graph["entities"]])
    assert list(stored_entries(bay)) == ["graph.v1"]


def test_a_small_graph_stays_in_the_format_of_the_first_release(bay):
    client = configure(bay).connect()
    graph = realistic(5)
    load(bay, client, graph)
    assert json.loads(stored_entries(bay)["graph.v1"]["text"]) == graph
