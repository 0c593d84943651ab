"""Each tool of the memory plugin beside the reference server, on the same graph and with the same result."""

import contextlib
import json
import shutil
import statistics
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from graphs import Graph, Item, around, as_lines, entity, realistic, relation
from row import Row
from servers import ROOT, TOOLBAY, Server, folder, request, running

REFERENCE = ROOT / "tests/clients/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
# A whole graph takes more than these limits allow by default.
CONFIG = f"""
audit.enabled = false
limits = {{ output = "1GiB", memory = "2GiB" }}
[plugins.memory]
source = '{ROOT / "target/plugins/memory.wasm"}'
prefix = false
storage = "64MiB"
read = ["~/old"]
env.MAX_RESULT_BYTES = "1000000000"
"""

graph_of = cache(realistic)

# It takes the graph and a slice that no earlier call had, and gives a tool, its arguments and its structured result.
Case = Callable[[Graph, slice], tuple[str, Item, Item]]


def create_entities(graph: Graph, chosen: slice) -> tuple[str, Item, Item]:
    created = {"entities": [entity(f"{each['name']} II", *each["observations"]) for each in graph["entities"][chosen]]}
    return "create_entities", created, created


def create_relations(graph: Graph, chosen: slice) -> tuple[str, Item, Item]:
    created = {"relations": [relation(each["from"], each["to"], "likes") for each in graph["relations"][::3][chosen]]}
    return "create_relations", created, created


def add_observations(graph: Graph, chosen: slice) -> tuple[str, Item, Item]:
    names = [each["name"] for each in graph["entities"][chosen]]
    facts = ["Prefers tea to coffee, and takes it without milk."]
    additions = [{"entityName": name, "contents": facts} for name in names]
    results = [{"entityName": name, "addedObservations": facts} for name in names]
    return "add_observations", {"observations": additions}, {"results": results}


def deleted(kind: str) -> Item:
    return {"success": True, "message": f"{kind} deleted successfully"}


def delete_entities(graph: Graph, chosen: slice) -> tuple[str, Item, Item]:
    return "delete_entities", {"entityNames": [each["name"] for each in graph["entities"][chosen]]}, deleted("Entities")


def delete_observations(graph: Graph, chosen: slice) -> tuple[str, Item, Item]:
    entities = graph["entities"][chosen]
    deletions = [{"entityName": each["name"], "observations": each["observations"][:1]} for each in entities]
    return "delete_observations", {"deletions": deletions}, deleted("Observations")


def delete_relations(graph: Graph, chosen: slice) -> tuple[str, Item, Item]:
    return "delete_relations", {"relations": graph["relations"][::3][chosen]}, deleted("Relations")


def open_nodes(graph: Graph, chosen: slice) -> tuple[str, Item, Item]:
    names = [each["name"] for each in graph["entities"][chosen]]
    return "open_nodes", {"names": names}, around(graph, set(names))


def search_nodes(graph: Graph, chosen: slice) -> tuple[str, Item, Item]:
    query = max(graph["entities"][chosen.start]["observations"][0].lower().split(), key=len)
    texts = {each["name"]: [each["name"], *each["observations"]] for each in graph["entities"]}
    names = {name for name in texts if any(query in text.lower() for text in texts[name])}
    return "search_nodes", {"query": query}, around(graph, names)


def read_graph(graph: Graph, _: slice) -> tuple[str, Item, Item]:
    return "read_graph", {}, graph


def call(server: Server, tool: str, arguments: Item) -> tuple[Item, float]:
    """The result, and the milliseconds that it took."""
    reply, seconds = server.exchange(request(1, "tools/call", name=tool, arguments=arguments))
    result = json.loads(reply)["result"]
    assert not result.get("isError"), result
    return result, seconds * 1e3


def import_graph(home: Path, size: int) -> float:
    with running([TOOLBAY, "serve"], HOME=str(home)) as server:
        call(server, "open_nodes", {"names": []})
        result, milliseconds = call(server, "import_graph", {"path": "memory.jsonl"})
    assert f"The graph has {size} entities" in result["content"][0]["text"], result
    return milliseconds


def home_with_file(size: int) -> Path:
    home = folder()
    for path, text in [("old/memory.jsonl", as_lines(graph_of(size))), (".config/toolbay/toolbay.toml", CONFIG)]:
        (home / path).parent.mkdir(parents=True)
        (home / path).write_text(text)
    return home


@cache
def filled_home(size: int) -> tuple[Path, Path]:
    """A home folder in which both servers have the graph, and a copy of it as it was then."""
    home = home_with_file(size)
    import_graph(home, size)
    return home, Path(shutil.copytree(home, folder() / "copy"))


def fresh_home(size: int) -> Path:
    home, copy = filled_home(size)
    shutil.rmtree(home)
    return Path(shutil.copytree(copy, home))


@contextlib.contextmanager
def ours(size: int) -> Iterator[Server]:
    with running([TOOLBAY, "serve"], HOME=str(fresh_home(size))) as server:
        yield server


@contextlib.contextmanager
def reference(size: int) -> Iterator[Server]:
    command = ["node", str(REFERENCE)]
    with running(command, MEMORY_FILE_PATH=str(fresh_home(size) / "old/memory.jsonl")) as server:
        yield server


def measure(start: Callable[[int], Any], case: Case, size: int, items: int, calls: int) -> float:
    """The median of `calls` calls, each with `items` entities, relations or observations, after one that is not timed."""
    times = []
    with start(size) as server:
        for number in range(calls + 1):
            tool, arguments, expected = case(graph_of(size), slice(number * items, (number + 1) * items))
            result, milliseconds = call(server, tool, arguments)
            assert result["structuredContent"] == expected, tool
            times.append(milliseconds)
    return statistics.median(times[1:])


def row(case: Case, size: int, items: int, calls: int, at_most: float) -> Row:
    name = f"memory: {case.__name__}{f' of {items}' if items > 1 else ''}, with {size:,} entities, ms"
    peers: dict[str, Callable[[], float]] = {"reference": partial(measure, reference, case, size, items, calls)}
    return Row(name, partial(measure, ours, case, size, items, calls), peers, at_most, rounds=3)


def rows() -> list[Row]:
    writes = [
        create_entities,
        create_relations,
        add_observations,
        delete_entities,
        delete_observations,
        delete_relations,
    ]
    return [
        *[row(case, 100_000, 100, 1, 0.5) for case in [*writes, open_nodes]],
        row(search_nodes, 100_000, 1, 1, 0.5),
        # A message holds a million values, which the whole of the larger graph exceeds.
        row(read_graph, 10_000, 1, 3, 0.5),
        *[row(case, 100, 1, 30, 1) for case in (open_nodes, search_nodes, read_graph)],
        # Toolbay waits until a write is on the disk, and the reference server does not.
        row(add_observations, 100, 1, 30, 2),
        Row(
            "memory: import of 100,000 entities, ms",
            lambda: import_graph(home_with_file(100_000), 100_000),
            {},
            15_000,
            rounds=1,
        ),
    ]
