"""A lenient plugin's tools are served and can be called whatever harmless faults their schemas have."""

import pytest
from harness.npm_server import publish_server, server
from harness.packaged import packaged, tool

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
LENIENT = {"stateful": True, "lenient": True}


def of(properties, **rest):
    return {"type": "object", "properties": properties, **rest}


STRING = {"type": "string"}
# Each is a schema, and arguments that a server with that schema may well accept.
ACCEPTED = {
    "unknown": (of({"a": STRING}, additionalProperties=False), {"b": 1, "toolCallId": "c", "c": None}),
    "null": (of({"a": STRING, "b": {"additionalProperties": STRING}}), {"a": None, "b": {"c": None}}),
    "nullable": (of({"a": {"type": "string", "nullable": True}}, required=["a"]), {"a": None}),
    "default": (of({"a": {"type": "number", "default": 1}}, required=["a"]), {}),
    "format": (of({"a": {"format": "uri"}, "b": {"format": "int32"}}, **{"$schema": DRAFT_7}), {"a": "x y", "b": 1}),
    "pattern": (of({"a": {"pattern": "^[a-z]+$"}, "b": {"pattern": r"^(?<!x)[^]\p{Emoji}\/("}}), {"a": "A", "b": "b"}),
    "pattern-keys": (of({}, patternProperties={"^(?!x)": STRING}, additionalProperties={"type": "null"}), {"a": "b"}),
    "overlap": (of({"a": {"oneOf": [{"type": "number"}, {"type": "integer"}]}}), {"a": 1}),
    "lost-ref": (of({"a": {"$ref": "#/components/schemas/A"}, "b": {"$ref": "https://x.test/b"}}), {"a": 1, "b": 2}),
    "draft-4": (of({"a": {"minimum": 0, "exclusiveMinimum": True, "required": True}}), {"a": 1}),
    "tuple": (of({"a": {"items": [STRING, {"type": "number"}]}}), {"a": ["a", 1]}),
    "odd": (
        of({"a": {"type": "any"}, "b": {"items": "string"}, "c": {"enum": []}}, **{"$schema": "mine"}),
        {"a": 1, "c": 2},
    ),
    "no-type": ({"$schema": DRAFT_7}, {"a": 1}),
    "no-object": ([], {"a": 1}),
    "huge": (of({"a": {"enum": list(range(30_000))}}), {"a": 1}),
}


def connect(bay, *tools, **options):
    bay.replace_plugin("p", packaged(*tools, manifest=LENIENT))
    return bay.connect(**options)


def test_the_plugin_gets_exactly_what_was_sent(bay, era):
    client = connect(bay, *[tool(name, schema) for name, (schema, _) in ACCEPTED.items()], revision=era, checked=False)
    served = client.tools()
    for name, (schema, arguments) in ACCEPTED.items():
        assert served[f"p_{name}"]["inputSchema"] == {**(schema or {}), "type": "object"}
        # The first call compiles the schema, and the second takes the quick way.
        assert [client.ok(f"p_{name}", **arguments) for _ in range(2)] == [arguments] * 2, name
    assert "problems: 0" in bay.run("check").stdout


def test_what_a_schema_plainly_says_is_still_checked_and_mended(bay):
    node = of({"size": {"type": "integer", "maximum": 9}, "next": {"$ref": "#/properties/a%20b/oneOf/0"}})
    schema = of({"a b": {"oneOf": [node, STRING]}, "kind": {"enum": ["x", "y"]}}, required=["kind", "kind"])
    client = connect(bay, tool("t", schema))
    assert client.failure("p_t").endswith('"kind" is a required property')
    assert client.failure("p_t", kind="z").endswith('`kind`: "z" is not one of "x" or "y"')
    too_large = {"a b": {"next": {"size": 10}}}
    assert "`a b/next/size`: 10 is greater than the maximum of 9" in client.failure("p_t", kind="x", **too_large)
    assert client.ok("p_t", kind="x", **{"a b": {"size": "5"}}) == {"kind": "x", "a b": {"size": 5}}


def test_a_schema_that_refers_to_itself_without_end_does_not_stop_a_call(bay):
    schema = of({"a": {"$ref": "#/properties/a"}, "b": {"allOf": [{"$ref": "#/properties/b"}]}})
    assert connect(bay, tool("t", schema)).ok("p_t", a=1, b=2) == {"a": 1, "b": 2}


def test_a_result_reaches_the_client_even_if_it_breaks_its_schema(bay):
    output = of({"a": {"pattern": "("}}, required=["b"])
    client = connect(bay, tool("ns.get/thing", outputSchema=output))
    assert client.tools()["p_ns_get_thing"]["outputSchema"] == output
    assert client.ok("p_ns_get_thing", a="x") == {"a": "x"}


def test_a_field_that_clients_would_reject_goes_and_its_tool_stays(bay):
    client = connect(bay, tool("t", extra={"title": "T", "annotations": {"readOnlyHint": "yes"}, "icons": None}))
    assert client.tools() == {
        "p_t": {"name": "p_t", "description": "", "inputSchema": {"type": "object"}, "title": "T"}
    }
    assert 'the tool "t" is served without its `annotations`' in bay.run("list").stdout


def test_a_malformed_schema_cannot_make_a_client_reject_the_whole_list(bay, era):
    tools = [
        tool("parts", of({"a": "string", "b": STRING}, required=["b", 1]), outputSchema=of([])),
        tool("keywords", of(None, required=True, **{"$schema": 7})),
        tool("lost", outputSchema=of({"a": {"items": {"$ref": "#/$defs/Gone"}}})),
    ]
    served = connect(bay, *tools, revision=era).tools()
    assert served["p_parts"]["inputSchema"] == of({"a": {}, "b": STRING}, required=["b"])
    assert served["p_parts"].get("outputSchema", {"type": "object"}) == {"type": "object"}
    assert served["p_keywords"]["inputSchema"] == {"type": "object"}
    assert "outputSchema" not in served["p_lost"]
    problems = bay.run("list").stdout
    assert "`inputSchema.required`" in problems and 'it has nothing at "#/$defs/Gone"' in problems


@pytest.mark.parametrize("manifest", [{}, {"stateful": True}])
def test_any_other_plugin_is_held_to_its_schemas(bay, manifest):
    tools = [tool(name, ACCEPTED[name][0]) for name in ["unknown", "lost-ref"]]
    bay.replace_plugin("p", packaged(*tools, manifest=manifest))
    client = bay.connect()
    assert list(client.tools()) == ["p_unknown"]
    assert 'unknown argument "b"' in client.failure("p_unknown", b=1)


def test_an_npm_server_is_lenient_and_is_not_started_to_list(bay, npm):
    code = server(prelude='console.error("the server starts");').replace('{ type: "object" }', "{ required: 5 }")
    publish_server(npm, code=code)
    bay.run("add", "npm:notes-mcp", "--name", "p", "--yes", "--", "--quiet")
    client = bay.connect()
    assert list(client.tools()) == ["p_argv", "p_load"]
    assert client.ok("p_argv") == '["--quiet"]'
    assert bay.log.count("the server starts") == 1
