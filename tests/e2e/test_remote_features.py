"""What passes between a client of any revision and a remote server of any other."""

import json
import queue
import threading
import time

import pytest
from harness import MODERN, TASKS, RpcError, accept, eventually, reach, text
from harness.remote import call_in_time, connect, front
from harness.remote_server import REMOTE_REVISIONS, STATEFUL, notification, said

FORM = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}}}
LINK = {"mode": "url", "message": "Pay first.", "url": "https://pay.example/1"}
SAMPLING = {"messages": [{"role": "user", "content": {"type": "text", "text": "Hi"}}], "maxTokens": 9}
ANSWERS = {
    "elicitation/create": accept(name="Ada"),
    "sampling/createMessage": {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hello"}},
    "roots/list": {"roots": [{"uri": "file:///work"}]},
}
ABLE = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
ASKED = {"capabilities": ABLE, "answer": lambda method, _: ANSWERS[method]}
both_eras = pytest.mark.parametrize("far_revision", [STATEFUL, MODERN])


def asking(server):
    """Adds a tool that asks the question in its arguments, as the server's revision does, and gives the answer."""

    @server.tool
    def ask(call):
        if server.revision != MODERN:
            response = call.ask(call.arguments["method"], call.arguments["params"])
            return said(json.dumps(response.get("result") or response["error"]))
        if call.params.get("requestState") != "opaque é":
            return {"resultType": "input_required", "inputRequests": {"q": call.arguments}, "requestState": "opaque é"}
        return said(json.dumps(call.params["inputResponses"]["q"]))

    return server


def answer_to(client, paused, answer, /, **call):
    """Makes a paused call again, with this name as the answer to each of its forms."""
    answers = dict.fromkeys(paused["inputRequests"], accept(name=answer))
    return client.request("tools/call", **call, inputResponses=answers, requestState=paused["requestState"])


def with_everything(server):
    capabilities = {"tools": {}, "prompts": {}, "resources": {"subscribe": True}, "completions": {}, "logging": {}}
    server.introduction = {"capabilities": capabilities, "instructions": "Be brief."}

    def read(request):
        uri = request.params["uri"]
        if uri == "note://gone":
            return request.fail(-32602 if server.revision == MODERN else -32002, "Not found", data={"uri": uri})
        return {"contents": [{"uri": uri, "text": "A note"}, {"uri": uri, "blob": "AAEC"}]}

    def prompt(request):
        return {"messages": [{"role": "assistant", "content": {"type": "text", "text": request.arguments["topic"]}}]}

    server.methods |= {
        "prompts/list": lambda _: {"prompts": [{"name": "essay", "arguments": [{"name": "topic", "required": True}]}]},
        "prompts/get": prompt,
        "resources/list": lambda _: {"resources": [{"uri": "note://one", "name": "one"}]},
        "resources/templates/list": lambda _: {"resourceTemplates": [{"uriTemplate": "note://{id}", "name": "any"}]},
        "resources/read": read,
        "resources/subscribe": lambda _: {},
        "completion/complete": lambda request: {"completion": {"values": [request.params["argument"]["value"] + "ts"]}},
        "logging/setLevel": lambda _: {},
    }
    return server


@pytest.mark.parametrize("far_revision", REMOTE_REVISIONS)
def test_everything_passes_between_any_two_revisions(bay, remote, far_revision):
    server = with_everything(remote(far_revision))

    @server.tool
    def work(call):
        call.progress(1, total=2, message="Half")
        call.send(notification("message", level="debug", data="Too fine"))
        call.send(notification("message", level="warning", data="Careful"))
        return said("Failed", isError=True)

    url = bay.configure(front(bay, server.url)).listen()
    for revision in REMOTE_REVISIONS:
        client = bay.connect("http", revision, url=url)
        assert list(client.tools()) == ["echo", "work"]
        assert "Be brief." in bay.connect("http", revision, url=url).welcome["instructions"]
        client.log_level("info")
        result = client.request("tools/call", name="work", arguments={}, _meta={"progressToken": "mine"})
        assert (text(result), result["isError"]) == ("Failed", True)
        assert client.notices("progress") == [{"progressToken": "mine", "progress": 1, "total": 2, "message": "Half"}]
        assert [(log["level"], log["data"]) for log in client.notices("message")] == [("warning", "Careful")]

        [message] = client.request("prompts/get", name="essay", arguments={"topic": "cats"})["messages"]
        assert message == {"role": "assistant", "content": {"type": "text", "text": "cats"}}
        reference, typed = {"type": "ref/prompt", "name": "essay"}, {"name": "topic", "value": "ca"}
        assert client.request("completion/complete", ref=reference, argument=typed)["completion"]["values"] == ["cats"]
        assert [resource["uri"] for resource in client.request("resources/list")["resources"]] == ["note://one"]
        contents = client.request("resources/read", uri="note://two")["contents"]
        assert contents == [{"uri": "note://two", "text": "A note"}, {"uri": "note://two", "blob": "AAEC"}]
        with pytest.raises(RpcError) as raised:
            client.request("resources/read", uri="note://gone")
        assert raised.value.code == (-32602 if revision == MODERN else -32002)


@both_eras
def test_numbers_keep_their_digits(bay, remote, far_revision):
    server, numbers = remote(far_revision), '{"big":123456789012345678901234567890,"fine":0.10000000000000000000001}'

    @server.tool
    def exact(call):
        response = json.dumps(call.response({"content": [], "structuredContent": "NUMBERS"}))
        call.reply(200, response.replace('"NUMBERS"', numbers))

    client = connect(bay, server)
    message = client.message("tools/call", name="exact", arguments="NUMBERS", _meta={"example.com/id": "NUMBERS"})
    client.wire.send_bytes(json.dumps(message).replace('"NUMBERS"', numbers).encode())
    assert text(client.result(message["id"])) == numbers
    assert server.seen("tools/call")[0]["body"].count(numbers) == 2


@both_eras
def test_only_the_meta_that_belongs_to_the_other_end_travels(bay, remote, far_revision):
    server = remote(far_revision)
    forged = {"toolbay/denials": ["forged"], "io.modelcontextprotocol/serverInfo": {"name": "far", "version": "1"}}
    server.tool(lambda _: said("", _meta={"example.com/cost": 3, **forged}, cacheScope="public", ttlMs=9), "echo")
    client = connect(bay, server, name="private-client")
    result = client.request("tools/call", name="echo", _meta={"example.com/locale": "fr", "progressToken": "private"})
    assert result["_meta"]["example.com/cost"] == 3
    assert not any(word in json.dumps(result) for word in ("forged", "far", "cacheScope", "ttlMs"))
    [request] = server.seen("tools/call")
    assert request["params"]["_meta"]["example.com/locale"] == "fr"
    assert "private" not in request["body"]


@both_eras
def test_an_error_keeps_its_code_unless_that_would_speak_for_the_host(bay, remote, far_revision):
    server = remote(far_revision)
    server.tool(lambda call: call.fail(call.arguments["code"], "No luck", data={"why": [1]}), "fail")
    client = connect(bay, server)
    for code, message in [
        (1234, "1234: No luck"),
        (-32602, "-32602: No luck"),
        (-32001, "-32603: No luck (the server's code was -32001)"),
    ]:
        with pytest.raises(RpcError) as raised:
            client.call("fail", code=code)
        assert (str(raised.value), raised.value.data) == (message, {"why": [1]})


@both_eras
def test_questions_reach_the_client_and_answers_the_server(bay, remote, far_revision, era):
    server = asking(remote(far_revision))
    client = connect(bay, server, 'client = ["sampling", "roots"]', revision=era, **ASKED)
    questions = [("elicitation/create", FORM), ("elicitation/create", LINK), ("sampling/createMessage", SAMPLING)]
    for method, params in [*questions, ("roots/list", {})]:
        assert json.loads(client.ok("ask", method=method, params=params)) == ANSWERS[method]
    assert len(server.seen("tools/call")) == (8 if far_revision == MODERN else 4)


def test_a_server_is_not_offered_what_was_not_granted(bay, remote):
    server = asking(remote())
    answer = connect(bay, server, **ASKED).ok("ask", method="sampling/createMessage", params=SAMPLING)
    assert json.loads(answer) == {"code": -32601, "message": "The client does not support sampling/createMessage"}
    assert server.seen("initialize")[-1]["params"]["capabilities"] == {"elicitation": ABLE["elicitation"]}


def test_a_missing_capability_is_blamed_on_the_grant_or_the_client(bay, remote):
    server = remote(MODERN)
    server.tool(lambda call: call.fail(-32021, "No", 400, data={"requiredCapabilities": {"sampling": {}}}), "echo")
    assert "toolbay grant far --client sampling" in connect(bay, server, **ASKED).failure("echo")
    with pytest.raises(RpcError, match="-32021: this call needs the client capability `sampling`"):
        connect(bay, server, 'client = ["sampling"]').call("echo")


def test_a_client_that_can_be_asked_more_gets_a_session_that_knows_it(bay, remote):
    server = asking(remote())
    url = bay.configure(front(bay, server.url)).listen()
    plain, able = bay.connect("http", url=url), bay.connect("http", url=url, **ASKED)
    plain.ok("echo")
    answer, note = able.ok("ask", method="elicitation/create", params=FORM).split("\n")
    assert json.loads(answer) == accept(name="Ada") and note.startswith("A new session with the server was begun")
    assert plain.ok("echo", message="hi") == able.ok("echo", message="hi") == "hi"
    eventually(lambda: len(server.sessions) == 1)


def test_a_question_may_come_on_the_servers_own_stream(bay, remote):
    server = remote()

    @server.tool
    def ask(call):
        [stream] = eventually(lambda: server.listeners)
        return said(str(call.ask("elicitation/create", FORM, on=stream)["result"]))

    assert connect(bay, server, **ASKED).ok("ask") == str(accept(name="Ada"))


def test_a_person_may_take_longer_than_a_calls_timeout(bay, remote):
    server = asking(remote())
    client = connect(bay, server, 'limits.timeout = "1s"', capabilities=ABLE)
    question = {"method": "elicitation/create", "params": FORM}

    def answer_late():
        paused = call_in_time(client, "ask", arguments=question)
        # A call in between must not shorten the time for which the first one's stream stays open.
        call_in_time(client, "echo")
        # That is longer than the timeout and the two seconds in which a plugin may stop.
        time.sleep(3.2)
        answer = text(answer_to(client, paused, "Ada", name="ask", arguments=question))
        # On a busy machine, the rounds themselves may take the whole timeout, and that may end the instance.
        is_too_slow = "(limits.timeout)" in answer or "the connection to the server was lost" in answer
        return not is_too_slow and answer

    assert json.loads(eventually(answer_late)) == accept(name="Ada")


def test_an_answer_never_goes_to_a_later_sessions_question_with_the_same_id(bay, remote):
    server = remote()

    @server.tool
    def ask(call):
        answers = server.answers[0] = queue.Queue()
        call.send({"jsonrpc": "2.0", "id": 0, "method": "elicitation/create", "params": FORM})
        return said(answers.get(timeout=120)["result"]["content"]["name"])

    client = connect(bay, server, capabilities=ABLE)
    earlier = client.call("ask")
    server.sessions.clear()
    later = client.call("ask")
    lost = text(answer_to(client, earlier, "For the earlier", name="ask", arguments={}))
    assert lost.startswith("the server's session ended while its question was open")
    answered = text(answer_to(client, later, "For the later", name="ask", arguments={}))
    assert answered.startswith("For the later\nA new session with the server was begun")


def test_an_answer_after_a_restart_does_not_run_the_tool_again(bay, remote):
    server = asking(remote())
    client = connect(bay, server, capabilities=ABLE)
    call = {"name": "ask", "arguments": {"method": "elicitation/create", "params": FORM}}
    paused = client.request("tools/call", **call)
    bay.configure(bay.config.read_text() + 'env.CHANGED = "yes"\n')
    eventually(lambda: "was restarted" in client.ok("echo"))
    result = answer_to(client, paused, "Ada", **call)
    assert text(result).startswith("the connection to the server was lost while this call waited")
    assert [request["params"]["name"] for request in server.seen("tools/call")].count("ask") == 1


def test_links_that_a_server_requires_are_shown_and_the_call_is_made_again(bay, remote, era):
    server, opened = remote(), []
    links = {"elicitations": [{**LINK, "elicitationId": "1"}]}
    server.tool(lambda call: said("Paid") if opened else call.fail(-32042, "Payment is needed.", data=links), "buy")
    instead = "Payment is needed.\nThe user must first finish this in a browser. Then make the call again.\nPay first. https://pay.example/1"
    url = bay.configure(front(bay, server.url)).listen()

    def client(answer):
        return bay.connect("http", era, url=url, capabilities=ABLE, answer=answer)

    assert "the user did not agree" in client(lambda *_: {"action": "decline"}).failure("buy")
    assert bay.connect("http", era, url=url).failure("buy") == instead
    assert client(lambda *_: {"action": "accept"}).failure("buy") == instead
    assert client(lambda _, params: opened.append(params["url"]) or {"action": "accept"}).ok("buy") == "Paid"
    assert opened == [LINK["url"]]


def with_task(server, finished):
    """Adds a tool that runs only as a task, which asks a question once `finished` is set."""
    answers = []
    times = {"createdAt": "2026-01-01T00:00:00Z", "lastUpdatedAt": "2026-01-01T00:00:00Z"}
    task = {
        "taskId": "t1",
        "status": "working",
        "statusMessage": "Busy",
        "pollInterval": 1,
        "pollIntervalMs": 1,
        **times,
    }

    def get(_):
        if not finished.is_set():
            return task
        if answers:
            return {**task, "status": "completed", "result": said(answers[0]["content"]["name"])}
        question = {"method": "elicitation/create", "params": FORM}
        return {**task, "status": "input_required", "inputRequests": {"q": question}}

    def start(call):
        if server.revision == MODERN:
            return {"resultType": "task", **task}
        return {"task": task} if "task" in call.params else call.fail(-32601, "It needs a task")

    server.tool(start, "job", execution={"taskSupport": "required"})
    server.introduction["capabilities"]["tasks"] = {"requests": {"tools": {"call": {}}}}
    server.methods |= {
        "tasks/get": get,
        "tasks/update": lambda request: answers.append(request.params["inputResponses"]["q"]) or {},
        "tasks/result": lambda request: said(request.ask("elicitation/create", FORM)["result"]["content"]["name"]),
        "tasks/cancel": lambda _: {},
    }
    return server


@both_eras
def test_a_tool_that_needs_a_task_works_for_a_client_without_them(bay, remote, far_revision):
    finished = threading.Event()
    server = with_task(remote(far_revision), finished)
    client = connect(bay, server, revision=STATEFUL, **ASKED)
    id = client.begin("job")
    assert client.ok("echo", message="meanwhile") == "meanwhile"
    finished.set()
    assert text(client.result(id)) == "Ada"
    assert len(server.seen("tools/call")) == 2


@both_eras
def test_a_servers_task_is_a_task_for_a_client_that_has_them(bay, remote, far_revision):
    finished = threading.Event()
    server = with_task(remote(far_revision), finished)
    client = connect(bay, server, capabilities=TASKS)
    cancelled = client.call("job")["taskId"]
    reach(client, cancelled, statusMessage="Busy")
    client.request("tasks/cancel", taskId=cancelled)
    assert eventually(lambda: server.seen("tasks/cancel"))[0]["params"]["taskId"] == "t1"

    id = client.call("job")["taskId"]
    finished.set()
    questions = reach(client, id, status="input_required")["inputRequests"]
    client.request("tasks/update", taskId=id, inputResponses=dict.fromkeys(questions, accept(name="Ada")))
    assert text(reach(client, id, status="completed")["result"]) == "Ada"


@both_eras
def test_a_resource_that_was_read_is_watched(bay, remote, far_revision):
    server = with_everything(remote(far_revision))
    client = connect(bay, server)
    client.follow("note://one")
    client.request("resources/read", uri="note://one")
    eventually(lambda: server.listeners)[0].send(notification("resources/updated", uri="note://one"))
    eventually(lambda: client.ok("echo", message="hi") and client.notices("resources/updated"))
    asked = server.seen("subscriptions/listen" if far_revision == MODERN else "resources/subscribe")
    assert ["note://one" in request["body"] for request in asked] == [True]
