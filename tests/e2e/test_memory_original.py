"""Runs the same calls on the memory plugin and on the reference server that it replaces."""

import pytest
from harness import ROOT
from harness.graphs import as_lines, entity, realistic, relation
from harness.isolation import REVISION, connect_to_original
from harness.memory_plugin import configure

SERVER = ROOT / "tests/clients/node_modules/@modelcontextprotocol/server-memory/dist/index.js"


@pytest.fixture
def ours(bay):
    return configure(bay, max_bytes=1 << 20).connect(revision=REVISION)


@pytest.fixture
def theirs(bay, ours):
    return connect_to_original(bay, ["node", SERVER], MEMORY_FILE_PATH=bay.home / "old/memory.jsonl")


def test_each_tool_has_the_arguments_and_results_of_the_original(ours, theirs):
    our_tools = ours.tools()
    assert our_tools.keys() == theirs.tools().keys() | {"import_graph"}
    for name, their_tool in theirs.tools().items():
        assert our_tools[name]["annotations"] == their_tool["annotations"]
        for schema in ("inputSchema", "outputSchema"):
            assert our_tools[name][schema].get("required", []) == their_tool[schema].get("required", [])
            assert our_tools[name][schema]["properties"].keys() >= their_tool[schema]["properties"].keys()


def assert_same_result(ours, theirs, tool, arguments):
    """Errors are compared only as errors. Where the original drops something in silence, the plugin adds notes."""
    our_result, their_result = ours.call(tool, **arguments), theirs.call(tool, **arguments)
    assert our_result.get("isError", False) == their_result.get("isError", False)
    if their_result.get("isError"):
        return
    structured = our_result["structuredContent"]
    if structured.pop("notes", None) is None:
        assert our_result["content"] == their_result["content"]
    else:
        structured.pop("message", None)
        their_result["structuredContent"].pop("message", None)
    assert structured == their_result["structuredContent"]


@pytest.mark.parametrize("other_entities", [0, 200], ids=["as one value", "as pages"])
def test_the_same_calls_give_the_same_results(bay, ours, theirs, other_entities):
    (bay.home / "old/memory.jsonl").write_text(as_lines(realistic(other_entities)))
    ours.ok("import_graph", path="memory.jsonl")
    calls = [
        ("read_graph", {}),
        ("create_entities", {"entities": [entity("Ada", "née Byron"), entity("Bob"), entity("Cy", "x", "y")]}),
        ("create_entities", {"entities": [entity("Ada", "again"), entity("Di")]}),
        ("create_relations", {"relations": [relation("Ada", "Bob"), relation("Bob", "Cy"), relation("Cy", "Di")]}),
        ("create_relations", {"relations": [relation("Ada", "Bob"), relation("Ada", "Nobody")]}),
        ("add_observations", {"observations": [{"entityName": "Ada", "contents": ["née Byron", "counts"]}]}),
        (
            "add_observations",
            {"observations": [{"entityName": "Bob", "contents": ["lost"]}, {"entityName": "Nobody", "contents": []}]},
        ),
        *[("search_nodes", {"query": query}) for query in ("NÉE", "person", "nothing", "")],
        ("open_nodes", {"names": ["Bob", "Nobody"]}),
        (
            "delete_observations",
            {"deletions": [{"entityName": "Cy", "observations": ["x"]}, {"entityName": "Nobody", "observations": []}]},
        ),
        ("delete_relations", {"relations": [relation("Cy", "Di"), relation("Di", "Cy")]}),
        ("delete_entities", {"entityNames": ["Bob", "Nobody"]}),
        ("create_relations", {"relations": [relation("Ada", "Di")]}),
        ("open_nodes", {"names": ["Di", "Ada"]}),
        ("delete_observations", {"deletions": [{"entityName": "Cy", "observations": ["y"]}]}),
        ("delete_relations", {"relations": [relation("Ada", "Di")]}),
        ("delete_entities", {"entityNames": ["Di"]}),
        ("read_graph", {}),
    ]
    for tool, arguments in calls:
        assert_same_result(ours, theirs, tool, arguments)
    resource = {"uri": "memory://knowledge-graph"}
    assert ours.request("resources/read", **resource) == theirs.request("resources/read", **resource)


def test_the_file_that_the_original_wrote_imports_whole(ours, theirs):
    graph = realistic(50)
    theirs.ok("create_entities", entities=[*graph["entities"], entity("Ada", "twice", "twice", "line\nbreak")])
    theirs.ok("create_relations", relations=graph["relations"])
    for _ in range(2):
        assert ours.ok("import_graph", path="~/old/memory.jsonl").endswith("51 entities and 150 relations.")
    assert ours.ok("read_graph") == theirs.ok("read_graph")
