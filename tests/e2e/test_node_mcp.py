"""MCP passes through the runtime, for servers on both major versions of the TypeScript SDK."""

import functools
import json
import shutil

import pytest
from harness import ROOT, RpcError, accept, text
from harness.node import files_below, pack

LIBRARIES = ROOT / "tests/clients/node_modules"
PACKAGES = {
    "sdk-1": "@modelcontextprotocol/sdk zod-to-json-schema ajv ajv-formats fast-deep-equal fast-uri json-schema-traverse",
    "sdk-2": "@modelcontextprotocol/server @modelcontextprotocol/core @opentelemetry/api",
}


@functools.cache
def plugin_on(sdk):
    files = {name: (ROOT / "tests/node" / name).read_bytes() for name in ["features.mjs", f"{sdk}.mjs"]}
    for package in ["zod", *PACKAGES[sdk].split()]:
        files |= files_below(LIBRARIES / package, f"node_modules/{package}/")
    return pack(files, f"{sdk}.mjs")


@pytest.fixture(params=PACKAGES)
def connect(request, bay):
    def connect(settings="", **options):
        shutil.copy(plugin_on(request.param), bay.plugins / "s.wasm")
        bay.configure(f"[plugins.s]\nprefix = false\n{settings}")
        bay.run("list")
        return bay.connect(**options)

    return connect


def test_tools_keep_their_definitions_their_state_and_their_content(connect, bay, era):
    client = connect(revision=era)
    add = client.tools()["add"]
    assert (add["title"], add["annotations"]) == ("Add", {"idempotentHint": False})
    assert add["outputSchema"]["required"] == ["total"]
    assert [client.ok("add", amount=amount) for amount in (2, 3)] == [{"total": 2}, {"total": 5}]
    assert client.call("mixed")["content"] == [
        {"type": "text", "text": "half an emoji: \ufffd, a whole one: 😀, no escape: \\ud83d"},
        {"type": "image", "mimeType": "image/png", "data": "AAEC"},
        {"type": "text", "text": "annotated", "annotations": {"priority": 1}},
    ]
    assert client.failure("fail") == "it went wrong"
    assert "Add first." in client.welcome["instructions"]
    bay.logged("a stray line on stdout")


def test_prompts_resources_and_completions(connect):
    client = connect()
    assert client.request("prompts/list")["prompts"][0]["arguments"] == [{"name": "city", "required": True}]
    [message] = client.request("prompts/get", name="visit", arguments={"city": "Rome"})["messages"]
    assert message == {"role": "assistant", "content": {"type": "text", "text": "Go to Rome."}}
    prompt = {"type": "ref/prompt", "name": "visit"}
    completed = client.request("completion/complete", ref=prompt, argument={"name": "city", "value": "P"})
    assert completed["completion"]["values"] == ["Paris", "Perth"]
    assert [each["uri"] for each in client.request("resources/list")["resources"]] == ["own://logo"]
    assert client.request("resources/read", uri="own://logo")["contents"] == [{"uri": "own://logo", "blob": "AAEC"}]
    assert client.request("resources/read", uri="own://notes/7")["contents"][0]["text"] == "note 7"


def test_progress_and_logging(connect, era):
    client = connect(revision=era)
    client.log_level("info")
    client.request("tools/call", name="report", arguments={}, _meta={"progressToken": "mine"})
    assert client.notice("progress").items() >= {"progressToken": "mine", "progress": 1, "message": "half"}.items()
    assert client.notice("message").items() >= {"level": "warning", "data": "careful"}.items()


def test_the_server_hears_of_a_cancellation_and_keeps_its_state(connect):
    client = connect()
    client.ok("add", amount=1)
    client.notify("notifications/cancelled", requestId=client.begin("wait"))
    assert json.loads(client.ok("events")) == [1, "cancelled"]


def test_a_handler_goes_on_after_each_answer_and_does_not_start_again(connect, era):
    names = {"Your first name?": "Ada", "Your last name?": "King"}

    def answer(_, params):
        return accept(name=next(name for question, name in names.items() if question in params["message"]))

    client = connect(revision=era, capabilities={"elicitation": {}}, answer=answer)
    assert client.ok("ask") == "Ada King"
    assert json.loads(client.ok("events")) == ["asking"]


def test_other_calls_run_while_one_waits_for_its_answer(connect):
    client = connect(capabilities={"elicitation": {}})
    result = client.call("ask")
    for name in ["Ada", "King"]:
        client.ok("add", amount=1)
        answers = {key: accept(name=name) for key in result["inputRequests"]}
        resumed = {"inputResponses": answers, "requestState": result["requestState"]}
        result = client.request("tools/call", name="ask", arguments={}, **resumed)
    assert text(result) == "Ada King"


def test_a_server_knows_what_its_client_cannot_do(connect):
    assert "does not support" in connect().failure("ask")


def test_sampling_needs_its_grant(connect):
    sampled = {"role": "assistant", "model": "test", "content": {"type": "text", "text": "Hi"}}
    options = {"capabilities": {"sampling": {}}, "answer": lambda *_: sampled}
    assert "does not support" in connect(**options).failure("sample")
    assert connect('client = ["sampling"]', **options).ok("sample") == "Hi"


def test_a_tool_that_needs_a_feature_of_the_client_is_listed_once_that_is_granted(connect):
    options = {"capabilities": {"roots": {}}, "answer": lambda *_: {"roots": [{"uri": "file:///project"}]}}
    assert "roots" not in connect(**options).tools()
    assert connect('client = ["roots"]', **options).ok("roots") == "file:///project"


def test_a_tool_that_the_server_adds_is_announced_and_served(connect, era):
    client = connect(revision=era)
    client.follow()
    with pytest.raises(RpcError):
        client.call("grown")
    client.ok("grow")
    client.notice("tools/list_changed")
    assert "grown" in client.tools()
    assert client.ok("grown") == "new"


@pytest.mark.parametrize(
    "program, words",
    [
        ("console.error('TOKEN is not set'); process.exit(2)", "TOKEN is not set\nThe server exited with status 2."),
        ("console.log('usage: server [--stdio]')", "ended without reading its input"),
        ("import 'not-installed'", "Cannot find module 'not-installed'"),
        ("import 'server-linux-x64'", "cannot run native code"),
        ("import http from 'http'; http.createServer().listen(3000)", "cannot listen on a socket"),
        ("await Promise.reject(new Error('no settings'))", "Error: no settings"),
    ],
)
def test_a_server_that_cannot_start_says_why(bay, program, words):
    shutil.copy(pack({"index.mjs": program}, "index.mjs"), bay.plugins / "s.wasm")
    assert words in bay.run("list", status=None).stdout
