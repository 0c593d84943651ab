"""Elicitation, sampling and roots: one plugin, for old and new clients."""

import time

import pytest
from harness import FOR_THE_USER, RpcError, accept, eventually, text

ALL = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}


def user(asked):
    def answer(method, params):
        asked.append(params)
        if method == "sampling/createMessage":
            return {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Roses"}}
        return {"roots": [{"uri": "file:///w"}]} if method == "roots/list" else accept(name="Ada")

    return answer


@pytest.mark.parametrize("revision", ["2025-06-18", "2025-11-25", "2026-07-28"])
def test_one_plugin_asks_every_kind_of_client(bay, transport, revision):
    asked = []
    client = bay.install("showcase").connect(transport, revision, capabilities=ALL, answer=user(asked))
    assert client.ok("showcase_delete", what="a") == "Ada deleted a"
    assert [params["message"] for params in asked] == ["[showcase] Who are you?", "[showcase] Delete a?"]
    assert asked[0]["requestedSchema"] == {
        "type": "object",
        "properties": {"name": {"type": "string"}},
        "required": ["name"],
    }


def test_declining_stops_the_tool(bay, era):
    client = bay.install("showcase").connect(revision=era, capabilities=ALL, answer=lambda *_: {"action": "decline"})
    assert client.failure("showcase_delete", what="a") == "The user did not accept: Who are you?"


def test_a_url_needs_a_client_that_takes_urls(bay, era):
    asked = []
    assert (
        bay.install("showcase").connect(revision=era, capabilities=ALL, answer=user(asked)).ok("showcase_sign_in")
        == "signed in"
    )
    assert (asked[0]["url"], "elicitationId" in asked[0]) == ("https://example.com/login", era == "2025-11-25")
    with pytest.raises(RpcError, match="elicitation.url") as refused:
        bay.connect(revision=era, capabilities={"elicitation": {}}).call("showcase_sign_in")
    assert refused.value.data == {"requiredCapabilities": {"elicitation": {"url": {}}}}


def test_sampling_and_roots_each_need_a_grant(bay, revision):
    asked = []
    client = bay.install("showcase").connect(revision=revision, capabilities=ALL, answer=user(asked))
    for topic in ("sampling", "roots"):
        denial = f"showcase may not ask the client for {topic}\n{FOR_THE_USER}\nTo allow it, run: toolbay grant showcase --client {topic}"
        eventually(lambda denial=denial: text(client.call("showcase_consult")) == denial)
        assert asked == []
        bay.run("grant", "showcase", "--client", topic)
    eventually(lambda: text(client.call("showcase_consult")) == "Roses in file:///w")
    assert [params["_meta"] for params in asked] == [{"toolbay/plugin": "showcase"}] * 2


def test_state_is_bound_to_its_call_and_its_code(bay):
    # The generated tool takes any arguments, so a call of it can differ in nothing but its name.
    client = bay.install("showcase", config='[plugins.showcase]\nstorage = "1MiB"\nenv.GENERATED = "1"').connect(
        capabilities=ALL
    )
    state = client.call("showcase_delete", what="a", force=True)["requestState"]

    def resume(state=state, client=client, name="showcase_delete", **arguments):
        arguments = {"force": True, "what": "a", **arguments}
        return client.request(
            "tools/call",
            name=name,
            arguments=arguments,
            requestState=state,
            inputResponses={"who": accept(name="A"), "confirm": accept()},
        )

    assert list(resume()["inputRequests"]) == ["confirm"], "only what was asked can be answered"
    altered = state[:40] + ("A" if state[40] != "A" else "B") + state[41:]
    for attempt in [
        {"state": altered},
        {"state": ""},
        {"what": "b"},
        {"name": "showcase_g0"},
        {"client": bay.connect(capabilities=ALL)},
    ]:
        with pytest.raises(RpcError, match="-32602: the requestState is altered, or from another call"):
            resume(**attempt)
    client.follow()
    with (bay.plugins / "showcase.wasm").open("ab") as file:
        file.write(b"\0\2\1x")
    client.notice("tools/list_changed")
    with pytest.raises(RpcError, match="version of the plugin"):
        resume()


def test_questions_expire(bay, era):
    client = bay.install("showcase", config='limits.answer-timeout = "200ms"').connect(revision=era, capabilities=ALL)
    result = client.call("showcase_delete", what="a")
    if client.modern:
        time.sleep(0.3)
        with pytest.raises(RpcError, match="expired"):
            client.request(
                "tools/call", name="showcase_delete", arguments={"what": "a"}, requestState=result["requestState"]
            )
    else:
        assert "none came within 200ms" in text(result)
        assert client.notice("cancelled")["requestId"] == client.take(lambda message: "id" in message)["id"]


def test_no_sandbox_waits_on_a_person(bay):
    client = bay.install("showcase", config="limits = { calls = 1, queue = 0 }").connect(
        revision="2025-11-25", capabilities=ALL
    )
    id = client.send("tools/call", name="showcase_delete", arguments={"what": "a"})
    question = client.take(lambda message: message.get("method") == "elicitation/create")
    assert client.ok("showcase_add", a=1, b=2) == "3"
    client.wire.send({"jsonrpc": "2.0", "id": question["id"], "error": {"code": -1, "message": "not now"}})
    assert "the client said: not now" in text(client.result(id))


def test_malformed_answers_are_refused_or_asked_again(bay, era):
    answers = iter([accept(name=5), accept(name="Ada"), accept(), {"action": "maybe"}])
    client = bay.install("showcase").connect(revision=era, capabilities=ALL, answer=lambda *_: next(answers))
    assert client.ok("showcase_delete", what="a") == "Ada deleted a"
    with pytest.raises(RpcError, match="-32602.*`action` must be one of"):
        client.call("showcase_delete", what="a")


def test_rounds_are_bounded(bay, era):
    asked = []
    assert "limit of 16 rounds" in bay.install("rogue").connect(
        revision=era, capabilities=ALL, answer=user(asked)
    ).failure("rogue_pester")
    assert len(asked) == 16


@pytest.mark.parametrize(
    "method, params, problem",
    [
        ("tools/call", {}, "is not something to ask"),
        ("elicitation/create", {"message": "m"}, "`requestedSchema` must be present"),
        (
            "elicitation/create",
            {"mode": "url", "message": "m", "url": "javascript:alert(1)"},
            "must begin with https://",
        ),
        (
            "elicitation/create",
            {"message": "m", "requestedSchema": {"type": "object", "properties": {"a": {"type": "object"}}}},
            'field "a"',
        ),
    ],
)
def test_a_bad_question_never_reaches_the_client(bay, method, params, problem):
    assert problem in bay.install("rogue").connect(capabilities=ALL).failure("rogue_ask", method=method, params=params)


def test_titled_choices_are_translated_for_2025_06_18(bay):
    asked = []
    client = bay.install("rogue").connect(revision="2025-06-18", capabilities=ALL, answer=user(asked))
    schema = {"type": "object", "properties": {"c": {"type": "string", "oneOf": [{"const": "r", "title": "Red"}]}}}
    client.ok("rogue_ask", method="elicitation/create", params={"message": "m", "requestedSchema": schema})
    assert asked[0]["requestedSchema"]["properties"]["c"] == {"type": "string", "enum": ["r"], "enumNames": ["Red"]}


def test_progress_only_rises_across_the_rounds_of_one_request(bay):
    options = {"capabilities": {"elicitation": {}}, "answer": lambda *_: accept(name="Ada")}
    client = bay.install("showcase").connect(revision="2025-11-25", **options)
    client.request("tools/call", name="showcase_delete", arguments={"what": "x"}, _meta={"progressToken": 1})
    assert [each["progress"] for each in client.notices("progress")] == [1, 2]
