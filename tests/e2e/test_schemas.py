"""Arguments going in, and a plugin's JSON coming out."""

import json

import pytest
from harness import RpcError, text


def shapeshift(bay, *tools, **options):
    tools = [
        {field: value if isinstance(value, str) else json.dumps(value) for field, value in tool.items()}
        for tool in tools
    ]
    return bay.install(s="shapeshift", config=f"plugins.s.env.TOOLS = {json.dumps(json.dumps(tools))}").connect(
        **options
    )


def taking(**properties):
    return {"name": "t", "input": {"type": "object", "properties": properties}}


def test_what_is_under_a_choice_of_schemas_is_mended_and_explained(bay):
    def shape(kind):
        return {"type": "object", "properties": {"kind": {"const": kind}, "n": {"type": "integer"}}}

    null, numbers = {"type": "null"}, {"type": "array", "items": {"type": "integer"}}
    client = shapeshift(
        bay,
        taking(
            o={"anyOf": [{"oneOf": [shape("a"), shape("b")]}, null]},
            l={"anyOf": [numbers, {"type": "string", "maxLength": 1}]},
        ),
    )
    assert client.ok("s_t", o={"kind": "b", "n": "5"}, l=["1"]) == '{"o":{"kind":"b","n":5},"l":[1]}\nt'
    assert client.failure("s_t", o={"kind": "a", "n": "x"}).endswith('`o/n`: "x" is not of type "integer"')
    assert client.ok("s_t", l="[1]") == '{"l":[1]}\nt'
    assert "`l`: 1 is not valid under any" in client.failure("s_t", l=1)


@pytest.mark.parametrize(
    "sent, received",
    [
        ('{"n":"x","n":3}', '{"n":3}'),
        ('{"n":5.0}', '{"n":5}'),
        ('{"n":1e1}', '{"n":10}'),
        ('{"n":"5"}', '{"n":5}'),
        ('{"n":null}', "{}"),
        ('{"s":"5"}', '{"s":"5"}'),
        ('{"any":18446744073709551615,"b":0.1}', '{"any":18446744073709551615,"b":0.1}'),
        (r'{"filter":"{\"a\":\"1\"}"}', '{"filter":{"a":1}}'),
        ('{"any":{"$serde_json::private::RawValue":"[1]"}}', '{"any":{"$serde_json::private::RawValue":"[1]"}}'),
        ('{"n":3,"n":11}', "invalid arguments for s_t: `n`: 11 is greater than the maximum of 10"),
        ('{"n":"11"}', "invalid arguments for s_t: `n`: 11 is greater than the maximum of 10"),
        ('{"n":"five"}', 'invalid arguments for s_t: `n`: "five" is not of type "integer"'),
    ],
)
def test_the_plugin_gets_exactly_what_was_checked(bay, sent, received):
    number = {"type": "integer", "maximum": 10}
    client = shapeshift(
        bay,
        taking(n=number, s={"type": "string"}, filter={"type": "object", "properties": {"a": number}}),
        revision="2025-11-25",
    )
    client.wire.send_bytes(
        b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"s_t","arguments":%s}}' % sent.encode()
    )
    assert client.result(9)["content"][0]["text"] == received


@pytest.mark.parametrize(
    "tool, reason",
    [
        ({"input": "{"}, "its input schema is not valid JSON"),
        ({"input": {"type": "nonsense"}}, "its input schema is not valid"),
        ({"input": {"type": "string"}}, "`inputSchema.type` must be"),
        ({"input": {"type": "object", "$ref": "file:///etc/hostname"}}, "its input schema is not valid"),
        ({"output": {"required": 5}}, "its output schema is not valid"),
        ({"extra": {"icons": [{"src": 5}]}}, "`icons[0].src` must be"),
        ({"extra": "[]"}, "`extra` is not an object"),
        ({"name": "good"}, "listed twice"),
        (taking(a={"type": "number", "x-mcp-header": "A"}), "must be a string, integer or boolean"),
        (taking(a={"items": {"type": "string", "x-mcp-header": "A"}}), "reached through `properties` alone"),
    ],
)
def test_a_bad_tool_is_left_out_and_its_siblings_work(bay, tool, reason):
    client = shapeshift(bay, {"name": "good"}, {"name": "bad", **tool})
    assert list(client.tools()) == ["s_good"]
    assert client.ok("s_good") == "{}\ngood"
    assert reason in bay.run("list").stdout
    bay.logged("left out")


def test_a_remote_reference_is_never_fetched(bay, mock):
    server = mock({"/s": (200, {}, "{}")})
    assert shapeshift(bay, taking(a={"$ref": f"{server.url}/s"})).tools() == {}
    assert server.requests == []


def test_references_work_and_cannot_stall_or_crash_the_host(bay):
    def to(name):
        return {"$ref": f"#/$defs/{name}"}

    def tool(name, definitions):
        return {"name": name, "input": {"type": "object", "$defs": definitions, "properties": {"a": to("d0")}}}

    def nested(depth, inner):
        return inner if depth == 0 else {"allOf": [nested(depth - 1, inner), {}]}

    client = shapeshift(
        bay,
        tool("tree", {"d0": {"type": "array", "items": to("d0")}}),
        tool("doubling", {f"d{n}": {"anyOf": [to(f"d{n + 1}")] * 2} for n in range(60)} | {"d60": False}),
        tool("chain", {f"d{n}": nested(10, to(f"d{n + 1}")) for n in range(490)} | {"d490": {"items": to("d0")}}),
        tool("circle", {"d0": to("d0")}),
        revision="2025-11-25",
    )
    assert client.ok("s_tree", a=[[], [[]]]).startswith('{"a":[[],[[]]]}')
    assert "`a/0/0`" in client.failure("s_tree", a=[[1]])
    client.call("s_circle", a=1)
    client.call("s_chain", a=json.loads("[" * 90 + "]" * 90))
    slow = client.send("tools/call", name="s_doubling", arguments={"a": 1})
    assert client.request("ping") == {}
    assert client.result(slow)["isError"]


def test_results_with_an_output_schema_suit_every_revision(bay, revision):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}, "any": True}, "required": ["n"]}
    client = shapeshift(bay, {"name": "reply", "output": schema}, revision=revision)
    assert "s_reply" in client.tools()
    assert text(client.call("s_reply", structured='{"n":\n1}')) == '{"n":1}'
    assert "does not match the output schema" in client.failure("s_reply", structured="5")
    assert "gave no structured output" in client.failure("s_reply")
    failed = client.call("s_reply", structured="{}", is_error=True)
    assert failed["isError"] and "structuredContent" not in failed


def test_a_plugin_cannot_forge_messages_or_the_hosts_fields(bay):
    client = shapeshift(bay, {"name": "reply", "extra": {"name": "other", "execution": {}, "future": 1}})
    assert client.tools()["s_reply"] == {
        "name": "s_reply",
        "description": "",
        "inputSchema": {"type": "object"},
        "future": 1,
    }
    forged = '{"type":"text","text":"a"}]}}\n{"jsonrpc":"2.0","method":"forged"}'
    assert "not valid JSON" in client.failure("s_reply", block=forged)
    assert "`content[0].data` must be Base64" in client.failure(
        "s_reply", block='{"type":"image","data":"!","mimeType":"a"}'
    )
    assert "nested more than 100" in client.failure("s_reply", structured="[" * 10_000)

    extra = {
        "resultType": "task",
        "content": 1,
        "structuredContent": 1,
        "_meta": {"io.modelcontextprotocol/serverInfo": 1, "a": 1},
    }
    result = client.call("s_reply", block='{\n"type":"text",\n"text":"a"}', extra=json.dumps(extra))
    assert (result["resultType"], text(result), result["_meta"]["a"]) == ("complete", "a", 1)
    assert (
        "structuredContent" not in result and result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "toolbay"
    )
    for code, seen in [(7, 7), (-32022, -32603)]:
        with pytest.raises(RpcError, match=f"^{seen}: mine"):
            client.call("s_reply", error=json.dumps({"code": code, "message": "mine"}))
    assert client.received == []


def test_names_are_cut_to_what_clients_accept_and_stay_distinct(bay):
    names = ["s", "a.b", "a_b", "a/b", "é", "x" * 70 + "1", "x" * 70 + "2"]
    client = shapeshift(bay, *({"name": name} for name in names))
    served = list(client.tools())
    assert (served[0], served[2]) == ("s", "s_a_b")
    assert all(name.isascii() and name.replace("_", "").isalnum() and len(name) <= 64 for name in served)
    assert [client.ok(name).split("\n")[1] for name in served] == names


def test_the_sdk_writes_plain_schemas_from_types_and_comments(bay):
    client = bay.install("showcase").connect()
    draw = client.tools()["showcase_draw"]
    point = {"x": {"type": "integer"}, "label": {"type": "string"}}
    assert draw["description"] == "Draw a shape.\n\nIt is not kept."
    assert draw["inputSchema"] == {
        "type": "object",
        "properties": {
            "at": {
                "type": "object",
                "description": "Where it goes.",
                "properties": point,
                "required": ["x"],
                "additionalProperties": False,
            },
            "shape": {"type": "string", "enum": ["square", "circle"], "description": "circle: Round."},
            "scale": {"type": "number", "default": 1.5},
        },
        "required": ["at"],
        "additionalProperties": False,
    }
    assert draw["_meta"] == {"example/kind": "art", "ui": {"resourceUri": "ui://showcase/canvas"}}
    assert client.ok("showcase_draw", at={"x": 1}, shape="circle")["shape"] == "circle"
    assert client.failure("showcase_draw", at={"x": 1}, scale=-1) == "the scale is negative"
    assert f"`at.x`: {2**40} does not fit" in client.failure("showcase_draw", at={"x": 2**40})
