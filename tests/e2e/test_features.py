"""Resources, prompts, completion, pages, progress and logs."""

import pytest
from harness import RpcError, text
from harness.client import PREFIX


def test_resources_and_prompts(bay, transport, revision):
    client = bay.install("showcase").connect(transport, revision)
    client.ok("showcase_save", name="a", text="first")
    assert [each["uri"] for each in client.request("resources/list")["resources"]] == [
        "showcase://logo",
        "ui://showcase/canvas",
        "note://a",
    ]
    assert client.request("resources/templates/list")["resourceTemplates"] == [
        {"uriTemplate": "note://{name}", "name": "note", "description": "A stored note.", "mimeType": "text/plain"}
    ]
    assert client.request("resources/read", uri="note://a")["contents"] == [
        {"uri": "note://a", "mimeType": "text/plain", "text": "first"}
    ]
    assert client.request("resources/read", uri="showcase://logo")["contents"][0]["blob"] == "AQID"
    for uri in ("note://missing", "other://a"):
        with pytest.raises(RpcError) as missing:
            client.request("resources/read", uri=uri)
        assert (missing.value.code, missing.value.data) == (-32602 if client.modern else -32002, {"uri": uri})

    greet = client.request("prompts/list")["prompts"][1]
    assert greet["arguments"] == [
        {"name": "name", "description": "Whom to greet.", "required": True},
        {"name": "tone", "required": False},
    ]
    messages = client.request("prompts/get", name="showcase_greet", arguments={"name": "Ada"})["messages"]
    assert (messages[0]["content"]["text"], messages[1]["role"]) == ("Greet Ada, warmly.", "assistant")
    with pytest.raises(RpcError, match='-32602.*needs the argument "name"'):
        client.request("prompts/get", name="showcase_greet")


def test_an_app_ships_with_its_tool(bay, era):
    client = bay.install("showcase").connect(revision=era)
    [page] = client.request("resources/read", uri=client.tools()["showcase_draw"]["_meta"]["ui"]["resourceUri"])[
        "contents"
    ]
    assert (page["mimeType"], page["text"], page["_meta"]) == (
        "text/html;profile=mcp-app",
        "<canvas></canvas>",
        {"ui": {"prefersBorder": True}},
    )


def test_completion(bay, revision):
    client = bay.install("showcase").connect(revision=revision)
    client.ok("showcase_save", name="alpha", text="")

    def complete(ref, name, value, **context):
        return client.request("completion/complete", ref=ref, argument={"name": name, "value": value}, **context)[
            "completion"
        ]

    prompt = {"type": "ref/prompt", "name": "showcase_greet"}
    assert complete(prompt, "name", "A", context={"arguments": {"tone": "-"}}) == {
        "values": [f"A-{n}" for n in range(100)],
        "total": 150,
        "hasMore": True,
    }
    assert complete(prompt, "tone", "")["values"] == []
    assert complete({"type": "ref/resource", "uri": "note://{name}"}, "name", "al")["values"] == ["alpha"]


def test_a_uri_that_two_plugins_match_is_served_by_neither(bay):
    client = bay.install(
        "showcase", twin="showcase", config='plugins.showcase.storage = "1MiB"\nplugins.twin.storage = "1MiB"'
    ).connect()
    client.ok("showcase_save", name="a", text="first")
    assert client.request("resources/list")["resources"] == []
    with pytest.raises(RpcError, match="both showcase and twin"):
        client.request("resources/read", uri="note://a")


def test_changes_reach_those_who_follow_them(bay, transport, era):
    client = bay.install("showcase").connect(transport, era)
    id = client.follow("note://b")
    assert "showcase_count_notes" not in client.tools()
    client.ok("showcase_save", name="a", text="")
    for kind in ("resources", "tools", "prompts"):
        assert client.notice(f"{kind}/list_changed") == (
            {"_meta": {PREFIX + "subscriptionId": id}} if client.modern else {}
        )
    assert "showcase_count_notes" in client.tools()
    client.ok("showcase_save", name="b", text="")
    assert client.notice("resources/updated")["uri"] == "note://b"


def test_subscriptions_can_be_ended_and_filtered(bay, era):
    client = bay.install("showcase").connect(revision=era)
    id = client.follow("note://a")
    if client.modern:
        client.notify("notifications/cancelled", requestId=id)
        client.send("subscriptions/listen", notifications={"promptsListChanged": True})
        assert client.notice("subscriptions/acknowledged")["notifications"] == {"promptsListChanged": True}
    else:
        client.request("resources/unsubscribe", uri="note://a")
    client.ok("showcase_save", name="a", text="")
    client.notice("prompts/list_changed")
    assert client.notices("resources/updated") == []
    assert len(client.notices("tools/list_changed")) == (0 if client.modern else 1)


def test_long_lists_come_in_pages_that_a_change_invalidates(bay, era):
    settings = 'env.GENERATED = "2100"\ntools = ["g*", "save"]\nprompts = ["*"]\nstorage = "1MiB"'
    client = bay.install("showcase", config=f"[plugins.showcase]\n{settings}").connect(revision=era)
    pages = [client.request("tools/list")]
    while "nextCursor" in pages[-1]:
        pages.append(client.request("tools/list", cursor=pages[-1]["nextCursor"]))
    assert [tool["name"] for page in pages for tool in page["tools"]] == ["showcase_save"] + [
        f"showcase_g{n}" for n in range(2100)
    ]
    assert len(pages) == 3
    assert client.ok("showcase_g2099", a=1) == 'g2099 {"a":1}'
    client.ok("showcase_save", name="a", text="")
    with pytest.raises(RpcError, match="list has changed"):
        client.request("tools/list", cursor=pages[0]["nextCursor"])


def test_progress_and_logs_come_before_the_result(bay, transport, revision):
    client = bay.install("showcase").connect(transport, revision)
    client.log_level("warning")
    assert (
        text(
            client.request("tools/call", name="showcase_report", arguments={"label": "x"}, _meta={"progressToken": "t"})
        )
        == "reported"
    )
    message = {"message": "x"} if revision >= "2025-03-26" else {}
    assert client.notices("progress") == [
        {"progressToken": "t", "progress": step, "total": 3, **message} for step in (1, 2, 3)
    ]
    assert client.notices("message") == [{"level": "warning", "logger": "showcase", "data": "x"}]


def test_reports_go_only_to_a_caller_who_asked(bay):
    url = bay.install("showcase").listen()
    caller, *others = [
        bay.connect(kind, revision, url=url)
        for kind, revision in [("http", "2026-07-28"), ("http", "2025-11-25"), ("sse", "2024-11-05")]
    ]
    assert caller.ok("showcase_report", label="x") == "reported"
    assert [other.request("ping") for other in others] == [{}, {}]
    assert [client.received for client in (caller, *others)] == [[], [], []]


def test_a_plugin_sees_its_caller_but_not_the_revision_or_what_it_may_not_use(bay, era):
    client = bay.install("showcase").connect(
        revision=era, capabilities={"elicitation": {}, "sampling": {}, "roots": {}}
    )
    seen = client.request("tools/call", name="showcase_whoami", _meta={"a": 1})["structuredContent"]
    assert seen == {
        "tenant": "default",
        "subject": None,
        "meta": {"a": 1},
        "capabilities": {"elicitation": {"form": {}}},
    }
