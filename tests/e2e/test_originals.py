"""Runs the same calls on each standard plugin and on the reference server that it replaces."""

import json
import re
import subprocess

import pytest
from harness import BUILD, ROOT, Client, text
from harness.wires import Stdio

NODE = ROOT / "tests/clients/node_modules/@modelcontextprotocol"
PYTHON = BUILD / "tools/originals/bin"
REVISION = "2025-11-25"


@pytest.fixture
def pair(bay):
    def start(plugin, grants, command, own_tools=(), widened=False, own_defaults=None, **env):
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=bay.env | env
        )
        bay.processes.append(process)
        theirs = Client(Stdio(process), REVISION, checked=False)
        ours = bay.install(plugin, config=f"[plugins.{plugin}]\nprefix = false\n{grants}").connect(revision=REVISION)
        if widened:
            assert_takes_every_call_of(ours, theirs)
        else:
            assert signatures(ours, own_tools) == signatures(theirs, own_defaults=own_defaults)
        return ours, theirs

    return start


def signatures(client, left_out=(), own_defaults=None):
    """`own_defaults` are those of the arguments that the plugin adds or changes."""

    def signature(tool):
        schema = tool["inputSchema"]
        defaults = {name: field.get("default") for name, field in schema["properties"].items()}
        return (
            defaults | (own_defaults or {}),
            set(schema.get("required", [])),
            tool["annotations"],
            tool.get("outputSchema", {}).get("properties", {}).keys(),
        )

    return {name: signature(tool) for name, tool in client.tools().items() if name not in left_out}


def assert_takes_every_call_of(ours, theirs):
    """Ours may have more arguments, and require fewer."""
    own = signatures(ours)
    assert own.keys() == signatures(theirs).keys()
    for name, (defaults, required, annotations, _) in signatures(theirs).items():
        own_defaults, own_required, own_annotations, _ = own[name]
        assert own_defaults.items() >= defaults.items() and own_required <= required and own_annotations == annotations


def outcomes(client, calls):
    """Errors are compared only as errors: their wording is each server's own."""
    results = [client.call(tool, **arguments) for tool, arguments in calls]
    return [
        (call, "error" if result.get("isError") else result | {"isError": False})
        for call, result in zip(calls, results, strict=True)
    ]


def test_time(pair):
    ours, theirs = pair("time", "", [PYTHON / "mcp-server-time"], widened=True)
    zones = ["UTC", "Asia/Kathmandu", "Australia/Sydney", "America/St_Johns", "Pacific/Pago_Pago", "Nowhere/Land"]
    calls = [
        ("convert_time", {"source_timezone": "Asia/Tokyo", "time": time, "target_timezone": zone})
        for zone in zones
        for time in ("9:05", "23:59", "24:00")
    ]
    # The second try is for when midnight in Tokyo falls between the two servers.
    assert outcomes(ours, calls) == outcomes(theirs, calls) or outcomes(ours, calls) == outcomes(theirs, calls)
    before, now, after = (client.ok("get_current_time", timezone="Asia/Kathmandu") for client in (theirs, ours, theirs))
    assert before["datetime"] <= now["datetime"] <= after["datetime"]
    assert now | {"datetime": ""} in (before | {"datetime": ""}, after | {"datetime": ""})


def entity(name, *observations):
    return {"name": name, "entityType": "person", "observations": observations}


def relation(source, target):
    return {"from": source, "to": target, "relationType": "knows"}


def test_memory_and_importing_its_file(bay, pair):
    (bay.home / "old").mkdir()
    file = bay.home / "old/memory.jsonl"
    ours, theirs = pair(
        "memory",
        'storage = "1MiB"',
        ["node", NODE / "server-memory/dist/index.js"],
        ["import_graph"],
        MEMORY_FILE_PATH=str(file),
    )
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
        ("read_graph", {}),
    ]
    assert outcomes(ours, calls) == outcomes(theirs, calls)
    assert (
        len({json.dumps(client.request("resources/read", uri="memory://knowledge-graph")) for client in (ours, theirs)})
        == 1
    )

    fresh = bay.install(fresh="memory", config='plugins.fresh = { storage = "1MiB", read = ["~/old"] }').connect()
    for _ in range(2):
        assert "3 entities and 1 relations" in fresh.ok("fresh_import_graph", path="~/old/memory.jsonl")
    assert fresh.ok("fresh_read_graph") == theirs.ok("read_graph")


def test_fetch(mock, pair):
    page = "<html><head><title>Title</title></head><body><article><h2>Head</h2><p>Some <b>bold</b> text.</p><ul><li>one</li></ul></article></body></html>"
    server = mock(
        {
            "/robots.txt": (200, {}, "User-agent: *\nDisallow: /private\n"),
            "/page": (200, {"content-type": "text/html"}, page),
            "/data": (200, {"content-type": "application/json"}, '{"a":"é😀3456789"}'),
            "/latin": (200, {"content-type": "text/plain; charset=ISO-8859-1"}, "café".encode("latin-1")),
            "/moved": (301, {"location": "/data"}, ""),
            "/private": (200, {"content-type": "text/plain"}, "private"),
        }
    )
    # Without Node on its PATH the original simplifies HTML itself, and installs nothing.
    ours, theirs = pair(
        "fetch",
        f'network = ["{server.url}"]',
        [PYTHON / "mcp-server-fetch", "--allow-private-ips"],
        own_defaults={"max_length": 20_000, "include_navigation": False},
        PATH=str(PYTHON),
    )
    parts = [
        {"max_length": 8},
        {"start_index": 8, "max_length": 9},
        {"start_index": 8, "max_length": 8},
        {"start_index": 99},
        {"max_length": 0},
    ]
    calls = [
        *[("fetch", {"url": f"{server.url}/{path}"}) for path in ("data", "latin", "moved", "private", "absent")],
        *[("fetch", {"url": f"{server.url}/data", **part}) for part in parts],
        ("fetch", {"url": f"{server.url}/page", "raw": True}),
    ]
    assert outcomes(ours, calls) == outcomes(theirs, calls)
    words = [re.findall(r"\w+", client.ok("fetch", url=f"{server.url}/page")) for client in (ours, theirs)]
    assert words[0] == words[1]
    prompts = [
        client.request("prompts/get", name="fetch", arguments={"url": f"{server.url}/private"})["messages"]
        for client in (ours, theirs)
    ]
    assert prompts[0] == prompts[1]


FILTERS = r"""
del(.list[0], .list[2]), del(.list[-1, 0]), del(.list[1:3]), del(.list[1:][0]), del(.list[9]), del(.absent.deep)
del(.name), del(.rows[] | select(.n > 1)), del(.rows[].n), del(.), delpaths([["rows", 0, "n"], ["rows", 1]])
del(.name[0])
[1, null, "a", true, 2.5] | join("-")
[] | join(","), ([[1]] | join(","))
[{name: "a", value: 1}, {Key: "b", Value: 2}, {key: "c", value: null}] | from_entries
with_entries(select(.key != "rows") | .key |= ascii_upcase)
setpath(["a", "b", 2]; 1), setpath(["list", 5]; 0), setpath(["list", -1]; 0), (null | setpath([]; 1))
10 / 2, 1 / 4, (10 / 2 | tostring), ([9 | sqrt] | tojson), ([10 / 2] | @csv), nan, infinite
"12", "-1.5", 3 | tonumber
"" | tonumber
"1 2" | tonumber
["1,000", "12abc", "1.2.3", "7"] | map(tonumber?)
"12\n" | test("^\\d+$"), test("[$]"), sub("2$"; "x")
"<b>x</b>" | gsub("\\<[^>]*\\>"; "")
[range(20000) | "word"] | join(" ") | .[:5000] | gsub(" "; "_") | length
fromstream(tostream), [.rows | paths(scalars)], del(.list[-9]), del(.list[-9:-3]), del(.list[3:1])
"a(b\n" | test("[]$]"), ("abc " * 400 + "\n" | test(".*foo$"), test("c $"))
" a \nb \n" | gsub("^\\s+|\\s+$"; ""), sub("\n$"; ""), [match("[ab] $"; "g").offset]
. + {a: 1, b: 2, c: 3} | del(.a, .b, .c, .name, .rows, .list[0])
.list | delpaths([[{a: 1}]])
{(1): 2}
.name | test("^\\w+ \\w+$"), test("JOSÉ"; "i"), test("(?<!é) "), test("s é"; "x"), test(["^j", "i"])
.name | gsub("\\W"; "_"), sub("(?<first>\\S+) "; "\(.first | ascii_upcase)+"), gsub("x"; "y")
.name | [match("(x)?(?<rest>[éñ].)"; "g") | .offset, .length, .string, (.captures[] | .offset, .string, .name)]
.name | capture("(?<a>\\w+) (?<b>x)?"), [scan("[aeiouéú]")], [scan("(.)(é|ñ)")], split(" +"; null), [splits("é")]
.name | test("(")
1 | test("a")
.rows | map(.n) | add, max, unique, (group_by(. > 1) | map(length))
.rows | INDEX(.n), (map([.n, .tag]) | .[] | @csv, @tsv), [tostream]
"""


def test_jq(bay):
    client = bay.install("jq").connect()
    value = json.dumps({"name": "José Núñez", "list": list("abcd"), "rows": [{"n": 1, "tag": 'a"b'}, {"n": 2}], "z": 0})
    for filter in FILTERS.strip().splitlines():
        ours = client.call("jq", filter=filter, input=value)
        theirs = subprocess.run(["jq", "-c", filter], input=value, capture_output=True, text=True)
        assert ("error" if ours.get("isError") else text(ours).replace("e308", "e+308")) == (
            "error" if theirs.returncode else theirs.stdout.strip()
        ), filter
