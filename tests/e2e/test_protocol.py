"""Lifecycle, tools and errors, in each revision and over each transport."""

import json

import pytest
from harness import MODERN, REVISIONS, TASKS, RpcError, reach, text
from harness.client import PREFIX


def test_every_revision_lists_and_calls_over_every_transport(bay, transport, revision):
    client = bay.install("echo", "showcase").connect(transport, revision)
    assert client.welcome.get("protocolVersion", MODERN) == revision
    assert (
        client.welcome["instructions"]
        == "Plugin echo: Repeats a message.\nPlugin showcase: Shows what the SDK can do. Try everything."
    )
    message = 'é\n"\u2028\x00'
    assert client.ok("echo", message=message) == message

    draw = client.tools()["showcase_draw"]
    since = {"annotations": "2025-03-26", "title": "2025-06-18", "outputSchema": "2025-06-18", "icons": "2025-11-25"}
    assert {field for field in since if field in draw} == {field for field in since if since[field] <= revision}
    drawn = client.call("showcase_draw", at={"x": 1})
    assert json.loads(text(drawn)) == {"shape": None, "at": {"x": 1, "label": None}, "scale": 1.5}
    assert ("structuredContent" in drawn) == (revision >= "2025-06-18")


def test_a_result_that_is_no_error_says_so(bay, revision):
    client = bay.install("echo").connect(revision=revision)
    assert client.call("echo", message="hi")["isError"] is False


def test_a_task_and_the_command_line_say_that_a_result_is_no_error(bay):
    client = bay.install("showcase").connect(capabilities=TASKS)
    task_id = client.call("showcase_slow", seconds=0)["taskId"]
    assert reach(client, task_id, status="completed")["result"]["isError"] is False
    printed = bay.run("call", "--json", "showcase_add", "a=1", "b=2").stdout
    assert json.loads(printed)["isError"] is False


def test_content_that_a_revision_lacks_becomes_text(bay, revision):
    result = bay.install("showcase").connect(revision=revision).call("showcase_media")
    audio = "audio" if revision >= "2025-03-26" else "text"
    link = "resource_link" if revision >= "2025-06-18" else "text"
    assert [block["type"] for block in result["content"]] == ["text", "image", audio, link, "resource"]
    assert result["content"][0]["annotations"]["priority"] == 0.5
    assert result["content"][1]["data"] == "AQID"
    assert "note://a" in json.dumps(result["content"][3])
    assert result["_meta"]["example/cost"] == 1


def test_a_number_is_structured_only_where_the_revision_allows(bay, revision):
    client = bay.install("showcase").connect(revision=revision)
    assert client.tools()["showcase_add"].get("outputSchema") == ({"type": "integer"} if client.modern else None)
    result = client.call("showcase_add", a=2**62, b=1)
    assert text(result) == str(2**62 + 1)
    assert result.get("structuredContent") == (2**62 + 1 if client.modern else None)


def test_invalid_arguments_are_reported_as_each_revision_wants(bay, revision):
    client = bay.install("echo").connect(revision=revision)
    problem = 'invalid arguments for echo: `message`: 5 is not of type "string"'
    if revision >= "2025-11-25":
        assert client.failure("echo", message=5) == problem
    else:
        with pytest.raises(RpcError, match=f"-32602: {problem}"):
            client.call("echo", message=5)


def test_an_unknown_revision_gets_the_newest_with_a_handshake(bay):
    client = bay.connect(revision="2025-11-25")
    assert (
        client.request("initialize", protocolVersion="2031-01-01", capabilities={})["protocolVersion"] == "2025-11-25"
    )
    assert client.request("ping") == {}


def test_stateless_requests_are_checked(bay, transport):
    client = bay.connect(transport)
    assert client.welcome["supportedVersions"] == REVISIONS[::-1]
    with pytest.raises(RpcError, match="-32022") as refused:
        client.request("tools/list", _meta={PREFIX + "protocolVersion": "1900-01-01"})
    assert refused.value.data == {"supported": REVISIONS[::-1], "requested": "1900-01-01"}
    with pytest.raises(RpcError, match="-32602.*clientCapabilities"):
        client.request("tools/list", _meta={PREFIX + "clientCapabilities": None})
    for method in ("ping", "initialize", "logging/setLevel", "resources/subscribe"):
        with pytest.raises(RpcError, match="-32601"):
            client.request(method)


@pytest.mark.parametrize(
    "guess, right", [("listTools", "tools/list"), ("callTool", "tools/call"), ("tool/lsit", "tools/list")]
)
def test_a_guessed_method_gets_the_right_name(bay, guess, right):
    with pytest.raises(RpcError, match=f'-32601.*did you mean "{right}"'):
        bay.connect(revision="2025-06-18").request(guess)


def test_an_unknown_tool_gets_the_nearest_name(bay):
    client = bay.install("showcase").connect()
    for guess in ("draw", "showcase_drew"):
        with pytest.raises(RpcError, match='-32602.*did you mean "showcase_draw"'):
            client.call(guess)


def test_batches_work_only_in_revisions_that_have_them(bay, transport):
    client = bay.install("echo", config="limits.calls = 1").connect(transport, "2025-03-26")
    calls = [client.message("tools/call", name="echo", arguments={"message": word}) for word in "ab"]
    client.wire.send([*calls, {"jsonrpc": "2.0", "method": "notifications/initialized"}, 7])
    first, second, invalid = client.take(lambda message: isinstance(message, list))
    assert (text(first["result"]), text(second["result"]), invalid["error"]["code"]) == ("a", "b", -32600)

    client = bay.connect(transport, "2025-06-18")
    client.wire.send([client.message("ping")])
    assert client.take(lambda message: True)["error"] == {"code": -32600, "message": "MCP 2025-06-18 has no batches"}


BAD_INPUT = [
    (b'{"jsonrpc":', -32700, "EOF while parsing"),
    (b'{"a":"\xff"}', -32700, "not UTF-8"),
    (b"[" * 100_000, -32700, "nested more than 100 levels"),
    (b"[" + b"0," * 1_000_001 + b"0]", -32700, "more than 1000000 values"),
    (b'"' + b"x" * (16 << 20) + b'"', -32600, "larger than the limit of 16 MiB"),
    (b"[]", -32600, "a batch must hold"),
    (b"5", -32600, "must be a JSON object"),
    (b'{"id":70,"method":"ping"}', -32600, '"jsonrpc": "2.0"'),
    (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, "`id` must be"),
    (b'{"jsonrpc":"2.0","id":70,"method":5}', -32600, "`method` must be a string"),
    (b'{"jsonrpc":"2.0","id":70,"method":"ping","params":[]}', -32602, "`params` must be an object"),
    (b'{"jsonrpc":"2.0","id":70,"method":"tools/call"}', -32602, "`name` is missing"),
    (
        b'{"jsonrpc":"2.0","id":70,"method":"tools/call","params":{"name":"a","arguments":1}}',
        -32602,
        "`arguments` must be",
    ),
    (b'{"jsonrpc":"2.0","id":70,"method":"tools/list","params":{"cursor":"x"}}', -32602, "cursor is not valid"),
]


def test_bad_input_gets_its_error_and_the_connection_lives(bay, transport):
    client = bay.connect(transport, "2025-11-25")
    for message, code, cause in BAD_INPUT:
        client.wire.send_bytes(message)
        response = client.take(lambda message: "error" in message)
        assert (response["error"]["code"], response.get("id")) == (code, 70 if b"70" in message else None)
        assert cause in response["error"]["message"]
        assert client.request("ping") == {}
    assert 'start="7b2261223a22ff227d"' in bay.logged("not UTF-8")


def test_an_id_in_flight_cannot_be_used_again(bay):
    client = bay.install("rogue").connect(revision="2025-11-25")
    id = client.begin("rogue_spin")
    client.wire.send({"jsonrpc": "2.0", "id": id, "method": "ping"})
    with pytest.raises(RpcError, match="-32600.*still in progress"):
        client.result(id)


def test_cancellation_stops_a_busy_loop(bay, transport):
    client = bay.install("rogue", config='limits = { calls = 1, timeout = "10m" }').connect(transport, "2025-11-25")
    id = client.begin("rogue_spin")
    client.notify("notifications/cancelled", requestId=id)
    assert client.ok("rogue_count") == "1"
    assert client.received == []


@pytest.mark.parametrize("value", [rb'"\ud800"', b"[" * 120 + b"]" * 120])
def test_a_request_that_cannot_be_parsed_is_answered_under_its_id(bay, value):
    client = bay.connect()
    client.wire.send_bytes(b'{"jsonrpc": "2.0", "id": "mine", "method": "ping", "params": {"a": %s}}' % value)
    assert client.take(lambda message: "error" in message)["id"] == "mine"


def test_a_batchs_results_are_bounded(bay):
    client = bay.install("rogue").connect("stdio", "2025-03-26")
    client.wire.send([client.message("tools/call", name="rogue_flood", arguments={"bytes": 6 << 20}) for _ in "abc"])
    answers = client.take(lambda message: isinstance(message, list))
    [error] = [answer["error"] for answer in answers if "result" not in answer]
    assert "larger than 16 MiB" in error["message"]
