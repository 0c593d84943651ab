"""The review of `add` has every word that a plugin chose, and none of the scaffolding of its JSON."""

import json

import pytest
from harness.npm_server import publish_server, server

PLAIN_SCHEMA = 'inputSchema: { type: "object" }'
PAGE = {"type": "object", "properties": {"id": {"type": "string", "description": "The page's id"}}, "required": ["id"]}


def review(bay, npm, **definition):
    """Both of the server's tools have this definition."""
    publish_server(npm, code=server().replace(PLAIN_SCHEMA, json.dumps(definition)[1:-1]))
    return bay.run("add", "npm:notes-mcp", "--yes").stdout


def test_a_schema_is_outlined_and_what_tools_share_is_shown_once(bay, npm):
    properties = {
        "parent": {"$ref": "#/$defs/page"},
        "state": {"anyOf": [{"enum": ["open", "shut"]}, {"type": "null"}], "description": "Which\n  ones"},
        "spots": {"type": "array", "maxItems": 9, "items": {"properties": {"x": {"type": "number"}, "y": True}}},
    }
    schema = {"type": "object", "properties": properties, "$defs": {"page": PAGE}, "additionalProperties": False}
    assert review(bay, npm, inputSchema=schema, annotations={"readOnlyHint": True}).partition("Tool ")[2] == (
        "argv(parent, state, spots)\n"
        "  | argv\n"
        '  |   state (enum ["open","shut"]): Which ones\n'
        "  |   spots {x, y}\n"
        "  |   page\n"
        "  |     id: The page's id\n"
        "  |   (readOnlyHint true)\n"
        "Tool load(parent, state, spots)\n"
        "  | load\n"
        "  |   (readOnlyHint true)\n"
        "What several tools say alike of a parameter or a result is shown only with the first of them.\n"
    )


def test_no_place_in_a_definition_hides_a_text(bay, npm):
    odd = {
        "type": ["string", "secret-0"],
        "$ref": "#/secret-1",
        "$schema": "secret-2",
        "required": ["secret-3"],
        "minimum": "secret-4",
        "items": ["secret-5", {"title": "secret-6"}],
        "properties": "secret-7",
        "description": {"secret-8": 1},
        "secret-9": True,
        "not": {"description": "secret-a"},
        "default": {"type": "secret-b"},
    }
    schema = {
        "type": "object",
        "description": "secret-c\u200b\x1b",
        "properties": {"a": odd},
        "$defs": {"secret-d": {}},
    }
    output = {"type": "object", "properties": {"secret-e": {}}}
    shown = review(bay, npm, inputSchema=schema, outputSchema=output, _meta={"a": "secret-f"}, title="secret-g")
    shown = shown.partition("problem:")[0]
    assert [mark for mark in "0123456789abcdefg" if f"secret-{mark}" not in shown] == []
    assert r"secret-c\u{200b}\u{1b}" in shown


@pytest.mark.parametrize("is_by_grant", [False, True])
def test_tools_that_are_listed_only_with_grants_get_the_same_review(bay, npm, is_by_grant):
    code = server("if (!process.env.TEAM) process.exit(1);").replace(PLAIN_SCHEMA, f"inputSchema: {json.dumps(PAGE)}")
    publish_server(npm, code=code)
    if is_by_grant:
        bay.run("add", "npm:notes-mcp", "--yes")
        bay.run("grant", "notes", "--env", "TEAM=red")
        refusal = bay.run("call", "notes_argv", status=2).stderr
        assert "`toolbay update notes`" in refusal and "lock file" not in refusal and refusal.count("WARN") == 1
        shown = bay.run("update", "notes", "--yes").stdout
    else:
        shown = bay.run("add", "npm:notes-mcp", "--yes", "--env", "TEAM=red").stdout
    assert "New tool argv(id)\n  | argv\n  |   id: The page's id\nNew tool load(id)\n" in shown
