"""What the memory plugin's tools answer: parts that fit, and a word on whatever they did not do."""

import json
import random

import pytest
from harness import text
from harness.graphs import around, entity, realistic, relation
from harness.memory_plugin import configure, in_order, joined, load, parts, whole

BUDGET = 6000
GRAPH = "memory://knowledge-graph"


@pytest.fixture
def client(bay):
    return configure(bay, max_bytes=BUDGET).connect()


def notes_of(client, tool, **arguments):
    """The notes of a call that succeeds. Its text has them too."""
    result = client.call(tool, **arguments)
    assert not result.get("isError"), result
    assert len(text(result).encode()) <= BUDGET + 800
    notes = result["structuredContent"].get("notes", [])
    assert all(note in text(result) for note in notes)
    return "\n".join(notes)


def test_each_read_comes_in_parts_that_make_up_the_whole(bay, client):
    graph = realistic(150)
    graph["entities"].append(entity('odd: "name"\n\\ 東京', "\x01" * 900, "é"))
    graph["relations"] += [relation("nobody", "nowhere"), relation('odd: "name"\n\\ 東京', 'odd: "name"\n\\ 東京')]
    load(bay, client, graph)
    names = [each["name"] for each in graph["entities"]]
    reads = [
        ("read_graph", {}, graph),
        ("open_nodes", {"names": names[::2]}, around(graph, names[::2])),
        ("search_nodes", {"query": " 1"}, around(graph, [name for name in names if " 1" in name])),
    ]
    for tool, arguments, expected in reads:
        all_parts = list(parts(client, tool, BUDGET, **arguments))
        assert len(all_parts) > 5
        assert joined(all_parts) == in_order(expected)
        totals = {kind: len(items) for kind, items in expected.items()}
        totals["observations"] = sum(len(each["observations"]) for each in expected["entities"])
        assert all(part["totals"] == totals for part in all_parts)
        assert f"call {tool} with cursor=" in all_parts[0]["notes"][0]
        assert all_parts[-1]["notes"][0].endswith("It is the last part.")


def test_one_huge_entity_comes_in_parts(bay, client):
    long_observation = "".join(f'{number} "é東"\n' for number in range(3000))
    huge = entity("Hub", *[f"fact {number}" for number in range(3000)], long_observation, "last")
    graph = {
        "entities": [entity("Ada"), huge, entity("Zoe")],
        "relations": [relation(*["Hub", str(number)][:: 1 if number % 2 else -1]) for number in range(500)],
    }
    load(bay, client, graph)
    assert joined(parts(client, "open_nodes", BUDGET, names=["Zoe", "Hub", "Ada"])) == in_order(graph)


def test_a_cursor_skips_nothing_when_the_graph_changes_between_parts(client):
    facts = [f"fact {number}" for number in range(2000)]
    client.ok("create_entities", entities=[entity("Hub", *facts), entity("Zoe")])
    seen = []
    for part in parts(client, "read_graph"):
        given = [fact for each in part["entities"] for fact in each["observations"]]
        client.ok("delete_observations", deletions=[{"entityName": "Hub", "observations": given}])
        client.ok("create_entities", entities=[entity(f"A {len(seen)}", "earlier than the cursor")])
        seen += given
    assert seen == facts


def test_a_bad_cursor_is_refused_without_repeating_it(client):
    assert client.ok("read_graph", cursor="") == {"entities": [], "relations": []}
    failure = client.failure("read_graph", cursor="2" * 100_000)
    assert "is not a cursor. Pass the `nextCursor`" in failure and len(failure) < 500


def test_search_ignores_case_in_every_script(client):
    texts = ["ÉCOLE", "İzmir", "5 \u212a", "ΟΔΟΣ", "東京 Tower", "a[b]", "a{b}", "Котёнок", "STRAẞE"]
    client.ok("create_entities", entities=[entity(str(number), each, kind="") for number, each in enumerate(texts)])
    queries = ["école", "i\u0307z", "5 k", "οδος", "京 tOW", "A[", "{B", "кОТЁ", "straße"]
    for number, query in enumerate(queries):
        assert [each["name"] for each in client.ok("search_nodes", query=query)["entities"]] == [str(number)]


def test_a_large_write_answers_with_a_summary(bay):
    client = configure(bay).connect()
    entities = [entity(f"E{number}", "o" * 400) for number in range(10_000)]
    relations = [relation("E0", each["name"]) for each in entities]
    additions = [{"entityName": "E1", "contents": [f"fact {number}" for number in range(50_000)]}]
    writes = [
        ("create_entities", {"entities": entities}, "10000 entities and 10000 observations"),
        ("create_relations", {"relations": relations}, "10000 relations"),
        ("add_observations", {"observations": additions}, "50000 observations"),
    ]
    for tool, arguments, added in writes:
        assert f"The write succeeded, and added {added}." in notes_of(client, tool, **arguments)
    assert client.ok("read_graph")["totals"] == {"entities": 10_000, "observations": 60_000, "relations": 10_000}


def test_a_write_stays_within_the_limit_on_output_whatever_the_budget(bay):
    client = configure(bay, max_bytes=1 << 30).connect()
    created = client.ok("create_entities", entities=[entity(f"E{number}", "o" * 5000) for number in range(1000)])
    assert (created["total"], created["entities"][0]["name"]) == (1000, "E0")


def test_a_raised_budget_gives_a_large_graph_at_once(bay):
    client = configure(bay, max_bytes=4 << 20).connect()
    graph = realistic(1000)
    load(bay, client, graph)
    assert list(parts(client, "read_graph")) == [graph]


def test_a_bad_budget_stops_a_write_before_it_lands(bay):
    client = configure(bay, max_bytes="many").connect()
    assert "MAX_RESULT_BYTES" in client.failure("create_entities", entities=[entity("Ada")])
    assert whole(configure(bay).connect())["entities"] == []


def test_what_a_call_does_not_do_is_said(client):
    assert notes_of(client, "create_entities", entities=[entity("Ada", "a"), entity("Bob")]) == ""
    assert notes_of(client, "create_entities", entities=[entity("Ada", "a")]) == ""
    again = [entity("Ada", "a", "new"), entity("Bob", kind="dog"), entity("Cy"), entity("Cy", "second")]
    assert notes_of(client, "create_entities", entities=again) == (
        "These entities exist already, so their new observations were NOT stored; store them with add_observations: "
        '"Ada", "Cy".\nThese entities exist already, and keep the type that they had: "Bob" is "person".'
    )
    relations = [relation("Ada", "Bob"), relation("Ada", "Ghost")]
    assert notes_of(client, "create_relations", relations=relations).endswith('no entities so far: "Ghost".')
    assert client.ok("open_nodes", names=["Cy", "cy"])["notes"] == ['The graph has no entity with these names: "cy".']

    deletions = [{"entityName": "Ada", "observations": ["a", "A"]}, {"entityName": "Eve", "observations": ["x"]}]
    assert client.ok("delete_observations", deletions=deletions) == {
        "success": True,
        "message": "Deleted 1 observation.",
        "notes": [
            'The graph has no entity with these names: "Eve".',
            'These observations were not there, in exactly these words: "A" of "Ada".',
        ],
    }
    assert text(client.call("delete_relations", relations=[relation("Bob", "Ada")])) == (
        'Deleted nothing.\nThese relations were not there: "knows" from "Bob" to "Ada".'
    )
    assert text(client.call("delete_entities", entityNames=["Cy", "Ghost"])) == (
        'Deleted 1 entity and 1 relation.\nThe graph had no entity with these names: "Ghost".'
    )
    assert whole(client) == {"entities": [entity("Ada"), entity("Bob")], "relations": [relation("Ada", "Bob")]}


def test_notes_and_errors_stay_short(client):
    names = [f"{number} {'n' * 1000}" for number in range(500)]
    assert "more that do not fit here" in notes_of(client, "delete_entities", entityNames=names)
    failure = client.failure("add_observations", observations=[{"entityName": "n" * 100_000, "contents": []}])
    assert "nothing was added" in failure and len(failure) < 500


def test_the_resource_has_a_whole_graph_and_else_its_first_part(bay, client):
    def resource():
        return json.loads(client.request("resources/read", uri=GRAPH)["contents"][0]["text"])

    graph = realistic(500)
    load(bay, client, graph)
    assert resource() == graph
    client.follow(GRAPH)
    load(bay, client, {"entities": [entity(f"z{number:04}", "o" * 9000) for number in range(1000)], "relations": []})
    assert client.notice("resources/updated")["uri"] == GRAPH
    first = resource()
    assert first["totals"]["entities"] == 1500 and "call the tool read_graph with cursor=" in first["notes"][0]
    following = client.ok("read_graph", cursor=first["nextCursor"])["entities"][0]
    assert following["name"] == f"z{len(first['entities']) - 500:04}"


def test_random_changes_give_what_plain_lists_would(bay):
    client = configure(bay, max_bytes=4 << 20).connect()
    chooser = random.Random(1)
    names = [f"{chooser.choice('aé東')}{number}" for number in range(300)]
    entities, relations = {}, []

    def facts():
        return [str(number) * 400 for number in chooser.sample(range(12), chooser.randrange(4))]

    def some_relations():
        return [relation(chooser.choice(names[:40]), chooser.choice(names), chooser.choice("xy")) for _ in range(40)]

    for _ in range(25):
        created = [entity(name, *facts()) for name in chooser.choices(names, k=chooser.choice([3, 60]))]
        client.ok("create_entities", entities=created)
        for each in created:
            entities.setdefault(each["name"], each)

        created = some_relations()
        client.ok("create_relations", relations=created)
        for each in created:
            if each not in relations:
                relations.append(each)

        for tool, key in [("add_observations", "contents"), ("delete_observations", "observations")]:
            changes = [{"entityName": name, key: facts()} for name in chooser.choices(list(entities), k=10)]
            client.ok(tool, **{"observations" if key == "contents" else "deletions": changes})
            for change in changes:
                old = entities[change["entityName"]]["observations"]
                if key == "contents":
                    old += [fact for fact in change[key] if fact not in old]
                else:
                    old[:] = [fact for fact in old if fact not in change[key]]

        doomed = some_relations() + relations[::9]
        client.ok("delete_relations", relations=doomed)
        relations = [each for each in relations if each not in doomed]

        start = chooser.randrange(len(names))
        doomed = sorted(names)[start : start + chooser.choice([2, 80])]
        client.ok("delete_entities", entityNames=doomed)
        entities = {name: each for name, each in entities.items() if name not in doomed}
        relations = [each for each in relations if each["from"] not in doomed and each["to"] not in doomed]

        graph = {"entities": list(entities.values()), "relations": relations}
        assert client.ok("read_graph") == graph
        chosen = list(entities)[::3]
        assert client.ok("open_nodes", names=chosen) == around(graph, chosen)


@pytest.mark.parametrize("max_bytes, count", [(1000, 40), (20_000, 1200)])
def test_a_cursor_within_an_entity_of_a_small_graph_survives_a_change(bay, max_bytes, count):
    """The first graph has too many bytes for one part, and the second too many lines."""
    client = configure(bay, max_bytes=max_bytes).connect()
    facts = [f"{number:x}".ljust(2000 // count) for number in range(count)]
    client.ok("create_entities", entities=[entity("a", "x", "y", "z"), entity("b", *facts)])
    reading = parts(client, "open_nodes", names=["b"])
    first = next(reading)
    assert "nextCursor" in first
    client.ok("delete_entities", entityNames=["a"])
    assert joined([first, *reading])["entities"] == [entity("b", *facts)]
