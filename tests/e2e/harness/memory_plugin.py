"""Gives the memory plugin a graph, and reads it back in parts."""

import json

from .client import text
from .graphs import as_lines


def as_single_value(graph):
    return json.dumps(graph, ensure_ascii=False, separators=(",", ":"))


def store_as_first_release(bay, graph):
    """Stores the graph as the plugin of release 0.1.0 did."""
    records = [
        {"toolbay-export": 1},
        {"space": {"tenant": "default", "plugin": "memory", "subject": ""}},
        {"entry": {"bucket": "default", "key": "graph.v1", "value": {"text": as_single_value(graph)}}},
        {"end": {"records": 2}},
    ]
    bay.run("data", "import", "-", "--yes", stdin="".join(json.dumps(record) + "\n" for record in records))


def stored_entries(bay):
    """The value of each key in storage, as an export has it."""
    records = map(json.loads, bay.run("data", "export", "-").stdout.splitlines())
    return {record["entry"]["key"]: record["entry"]["value"] for record in records if "entry" in record}


def parts(client, tool, max_bytes=None, **arguments):
    """Each part of a read. It checks that the text says the same, and fits."""
    while True:
        result = client.call(tool, **arguments)
        assert not result.get("isError"), result
        part = result["structuredContent"]
        assert json.loads(text(result)) == part
        # The closing note comes on top of the budget.
        assert max_bytes is None or len(text(result).encode()) <= max_bytes + 800
        yield part
        if "nextCursor" not in part:
            return
        assert f"cursor={json.dumps(part['nextCursor'], ensure_ascii=False)}" in part["notes"][-1]
        assert part["nextCursor"] != arguments.get("cursor")
        arguments["cursor"] = part["nextCursor"]


def joined(parts):
    """The graph that the parts make up, put together as their notes say."""
    entities, relations = {}, []
    for part in parts:
        for each in part["entities"]:
            observations = list(each["observations"])
            if each["name"] not in entities:
                entities[each["name"]] = each | {"observations": observations}
                continue
            notes = " ".join(part["notes"])
            assert "were in earlier parts" in notes
            earlier = entities[each["name"]]["observations"]
            if "is the continuation" in notes:
                earlier[-1] += observations.pop(0)
            earlier += observations
        relations += part["relations"]
    return in_order({"entities": entities.values(), "relations": relations})


def in_order(graph):
    return {
        "entities": sorted(graph["entities"], key=lambda each: each["name"]),
        "relations": sorted(graph["relations"], key=lambda each: (each["from"], each["to"], each["relationType"])),
    }


def whole(client):
    return joined(parts(client, "read_graph"))


def configure(bay, storage="64MiB", max_bytes=None, database=""):
    """Installs the plugin with no prefix, and lets it read the folder `old` in the home folder."""
    (bay.home / "old").mkdir(exist_ok=True)
    budget = f'env.MAX_RESULT_BYTES = "{max_bytes}"' if max_bytes else ""
    settings = f'[plugins.memory]\nprefix = false\nread = ["~/old"]\nstorage = "{storage}"\n{budget}'
    return bay.install("memory", config=database + settings)


def import_text(bay, client, contents, **arguments):
    """The result of importing a file with this text, or these bytes."""
    (bay.home / "old/memory.jsonl").write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return client.call("import_graph", path="memory.jsonl", **arguments)


def load(bay, client, graph):
    result = import_text(bay, client, as_lines(graph))
    assert not result.get("isError"), result
