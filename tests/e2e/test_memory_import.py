"""Importing the reference server's file into the memory plugin."""

import json
import re

import pytest
from harness import text
from harness.graphs import as_lines, entity, realistic, relation
from harness.memory_plugin import configure, import_text, in_order, whole

GRAPH = {"entities": [entity("Ada", "née Byron", "a\u2028b"), entity("Bob")], "relations": [relation("Ada", "Bob")]}
LINES = as_lines(GRAPH)
ITEMS = [json.loads(line) for line in LINES.split("\n")]


@pytest.fixture
def client(bay):
    return configure(bay, max_bytes=4000).connect()


def report_of(bay, client, contents, **arguments):
    """The lines of the report after its first."""
    result = import_text(bay, client, contents, **arguments)
    assert not result.get("isError"), result
    assert len(text(result).encode()) <= 4800
    return text(result).split("\n")[1:]


FORMS = {
    "a byte order mark and CRLF": "\ufeff" + LINES.replace("\n", "\r\n") + "\r\n",
    "blank lines": "\n \t\n" + LINES.replace("\n", "\n\xa0\n") + "\n\n",
    "joined files": f"\ufeff{LINES}\n\ufeff{LINES}",
    "one graph on one line": json.dumps(GRAPH),
    "one indented graph": "\ufeff" + json.dumps(GRAPH, indent=2).replace("\n", "\r\n"),
    "a list": json.dumps(ITEMS, indent=2),
    "indented lines": "\n".join(json.dumps(item, indent=2) for item in ITEMS),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_the_file_is_taken(bay, client, form):
    result = text(import_text(bay, client, FORMS[form]))
    assert result.endswith("added 2 entities, 2 observations and 1 relation. The graph has 2 entities and 1 relations.")
    assert "which added nothing." in text(import_text(bay, client, FORMS[form]))
    assert client.ok("read_graph") == GRAPH


def test_each_skipped_line_is_reported_with_its_number_and_reason(bay, client):
    lines = [
        b'{"type":"entity","name":"cut',
        b'{"type":"entity","name":"Ash","entityType":"tree","observations":[]}',
        b'{"type":"Entity","name":"Box","entityType":"tree","observations":[]}',
        b"",
        b'{"name":"Elm"}',
        b"42",
        b'"text"',
        b'{"type":"entity","entityType":"tree"}',
        b'{"type":"relation","from":"Ash","to":null}',
        b'{"type":"entity","name":"caf\xe9"}',
        b"{type: entity}",
        b"null",
    ]
    assert report_of(bay, client, b"\n".join(lines)) == [
        "Skipped 10 lines:",
        "- line 1: it is not valid JSON: it is cut short",
        '- line 3: its "type" is "Entity", and must be "entity" or "relation"',
        '- line 5: it has no "type", which must be "entity" or "relation"',
        "- lines 6-7, 12: it is not a JSON object",
        '- line 8: the entity has no "name"',
        '- line 9: the relation has no "to"',
        "- line 10: it is not UTF-8; save the file as UTF-8 and import it again",
        "- line 11: it is not valid JSON: key must be a string",
    ]
    assert client.ok("read_graph") == {"entities": [entity("Ash", kind="tree")], "relations": []}


def test_odd_fields_are_taken_and_reported(bay, client):
    lines = [
        r'{"type":"entity","name":"bare"}',
        r'{"type":"entity","name":12345678901234567890123,"entityType":"t","observations":"one"}',
        r'{"type":"entity","name":"odd","entityType":"t","observations":[1e999,null,{"a":1}],"createdAt":1}',
        r'{"type":"entity","name":"half","entityType":"t","observations":["a\ud83d","\ude00\ud83d\ude00"],"\ud83d":0}',
        r'{"type":"entity","name":"odd","entityType":"other","observations":["more"]}',
        r'{"type":"relation","from":"bare","to":"ghost","createdAt":2}',
    ]
    assert report_of(bay, client, "\n".join(lines)) == [
        "Imported with a change, 6 lines:",
        '- line 1: "entityType" is missing, and was taken as empty',
        '- line 2: "name" is not a string, so its JSON was taken as text',
        '- line 2: "observations" is not a list, and was taken as one observation',
        "- line 3: an observation is not a string, so its JSON was taken as text",
        "- line 3: an observation is null, and was left out",
        '- lines 3, 6: the field "createdAt" was left out, since the graph has no place for it',
        "- line 4: an observation has half of a character (a lone surrogate), which became U+FFFD",
        '- line 4: the field "\ufffd" was left out, since the graph has no place for it',
        '- line 5: an entity with this name has another "entityType", which it keeps',
        '- line 6: "relationType" is missing, and was taken as empty',
        'Relations were stored with these names, which are no entities so far: "ghost".',
    ]
    assert client.ok("read_graph") == {
        "entities": [
            entity("bare", kind=""),
            entity("12345678901234567890123", "one", kind="t"),
            entity("odd", "1e999", '{"a":1}', "more", kind="t"),
            entity("half", "a\ufffd", "\ufffd😀", kind="t"),
        ],
        "relations": [relation("bare", "ghost", "")],
    }


def test_a_whole_graph_is_reported_by_line_too(bay, client):
    graph = '{\n"relations": [\n7],\n"entities": [\n{"name": "a", "entityType": "t"},\n{}\n], "version": 1}'
    assert report_of(bay, client, graph) == [
        "Skipped 2 lines:",
        "- line 3: only relation 1 of the list: it is not a JSON object",
        '- line 6: only entity 2 of the list: the entity has no "name"',
        "Imported with a change, 1 line:",
        '- line 1: the field "version" was left out, since the graph has no place for it',
    ]


def test_a_long_report_says_how_to_get_the_rest(bay, client):
    contents = "\n".join(f"{json.dumps(ITEMS[1])}\n{number}" for number in range(1000))
    reported, arguments = [], {}
    while True:
        heading, listing, *rest = report_of(bay, client, contents, **arguments)
        assert heading.startswith("Skipped 1000 lines")
        reported += map(int, re.findall(r"\d+", listing))
        if not rest:
            break
        arguments = {"reportFromLine": int(re.search(r"reportFromLine=(\d+)", rest[0])[1])}
    assert arguments and reported == list(range(2, 2001, 2))


@pytest.mark.parametrize(
    "contents, cause",
    [
        (LINES.encode("utf-16"), "The file is in UTF-16, so nothing was imported. Save it as UTF-8."),
        ("name,type\nAda,person", "no entity or relation, so nothing was imported.\nSkipped 2 lines:"),
        (json.dumps(GRAPH, indent=2)[:-9], "not valid JSON (EOF while parsing an object at line"),
    ],
    ids=["UTF-16", "no JSON", "a graph that is cut short"],
)
def test_a_file_of_another_kind_is_refused(bay, client, contents, cause):
    result = import_text(bay, client, contents)
    assert result["isError"] and cause in text(result)


def test_a_graph_on_one_line_longer_than_the_buffer_is_taken(bay):
    graph = realistic(2500)
    client = configure(bay, max_bytes=1 << 20).connect()
    assert report_of(bay, client, json.dumps(graph)) == []
    assert whole(client) == in_order(graph)
