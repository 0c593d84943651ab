"""What a call does when its user must sign in."""

import json
import subprocess

import anyio
import mcp
import pytest
from harness import MODERN, REVISIONS, ROOT, TASKS, RpcError, accept, eventually, reach, text
from harness.hosted_sign_in import ACCEPT, KEY, PUBLIC, URL_ELICITATION, AskedCall, account_in
from harness.provider import login
from harness.services import sql
from harness.sign_in_pages import link_in
from mcp import types
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client

QUESTION = "Toolbay asks you to sign in, so that the plugin probe can act for you."


def asked(hosted, era, key="acme-ann", **options):
    return AskedCall(hosted.client(key, era, URL_ELICITATION, **options), **hosted.api_call)


def test_a_call_that_is_accepted_at_once_waits_for_the_browser_and_runs_once(hosted, serve, era):
    hosted.addresses = serve(hosted.config("limits = { calls = 1, queue = 0 }"))
    hosted.provider.user = "bob at the provider"
    hosted.sign_in("acme-bob")
    call = asked(hosted, era).answer()
    assert (call.question["mode"], call.question["message"]) == ("url", QUESTION)
    assert "_meta" not in call.question and call.link.startswith(f"{PUBLIC}/sign-in/")
    # The plugin has one place, and the waiting call does not hold it.
    assert hosted.account_of(hosted.client("acme-bob")) == "bob at the provider"

    hosted.provider.user = "ann at the provider"
    hosted.browser().sign_in(call.link, "acme-ann")
    assert account_in(call.result()) == "ann at the provider"
    assert hosted.api_requests() == 2
    if era == MODERN:
        with pytest.raises(RpcError, match="already been used"):
            call.answer().result()
    else:
        assert call.client.notice("elicitation/complete") == {"elicitationId": call.question["elicitationId"]}
    assert hosted.account_of(hosted.client(replica=1)) == "ann at the provider"
    assert hosted.link_for("globex-ann", replica=1) != call.link


def test_the_user_may_finish_before_the_client_answers(hosted, era):
    call = asked(hosted.start(), era)
    hosted.browser().sign_in(call.link, "acme-ann")
    if era == MODERN:
        call.answer()
    else:
        assert call.client.notice("cancelled")["requestId"] == call.request["id"]
    assert account_in(call.result()) == "ann"


def test_a_call_ends_when_its_user_says_no_anywhere(hosted, era):
    hosted.start()
    for action in "decline", "cancel":
        result = asked(hosted, era).answer({"action": action}).result()
        assert result["isError"] and "the user declined to sign in" in text(result)

    browser, call = hosted.browser(), asked(hosted, era).answer()
    assert "Nothing has changed" in browser.press(browser.prove(call.link, "acme-ann"), "Cancel").text
    assert "cancelled or refused in the browser" in text(call.result())

    hosted.provider.user = None
    call = asked(hosted, era).answer()
    assert "refused at the provider" in browser.open(browser.go_to_provider(call.link)).text
    assert "cancelled or refused in the browser" in text(call.result())
    assert hosted.api_requests() == 0
    assert [outcome for *_, outcome in hosted.audit_of_pages()] == ["cancelled", "refused"]


def test_a_link_outlasts_a_call_that_gives_up(hosted, era):
    call = asked(hosted.start(top='limits.answer-timeout = "2s"'), era).answer()
    try:
        assert link_in(text(call.result())) == call.link
    except RpcError as error:
        # On a busy machine the state can expire before the answer arrives.
        assert "has expired" in str(error)
    hosted.browser().sign_in(call.link, "acme-ann")
    assert hosted.account_of(call.client) == "ann"


def test_a_stop_does_not_wait_for_the_user(hosted):
    call = asked(hosted.start(), "2025-11-25").answer()
    hosted.bay.stop()
    with pytest.raises(RpcError, match="once you have signed in, make the call again"):
        call.result()


def test_a_client_that_cannot_be_asked_gets_the_link_in_the_result(hosted):
    hosted.start()
    links = {hosted.link_for(revision=revision, capabilities={"elicitation": {}}) for revision in REVISIONS}
    links.add(hosted.link_for(revision=REVISIONS[0], transport="sse"))
    call = asked(hosted, "2025-11-25", transport="sse")
    call.client.wire.send({"jsonrpc": "2.0", "id": call.request["id"], "error": {"code": -32603, "message": "no"}})
    message = text(call.result())
    assert "make the call again" in message and links == {link_in(message)}
    hosted.browser().sign_in(call.link, "acme-ann")
    assert hosted.account_of(call.client) == "ann"


def test_prompts_and_resources_ask_and_lists_and_completions_do_not(hosted, era):
    hosted.start()
    client = hosted.client(revision=era, capabilities=URL_ELICITATION)
    assert {"echo", "probe_request", "showcase_add"} <= set(client.tools())
    assert client.ok("echo", message="hi") == "hi"
    typed = {"ref": {"type": "ref/prompt", "name": "showcase_greet"}, "argument": {"name": "name", "value": "A"}}
    assert client.request("completion/complete", **typed)["completion"]["values"][0] == "A0"

    with pytest.raises(RpcError, match="must sign in") as refusal:
        hosted.client(revision=era).request("resources/read", uri="showcase://logo")
    prompt = AskedCall(client, "prompts/get", name="showcase_greet", arguments={"name": "Ada"}).answer()
    other_session = hosted.client(revision=era, capabilities=URL_ELICITATION)
    resource = AskedCall(other_session, "resources/read", uri="showcase://logo").answer()
    assert link_in(str(refusal.value)) == prompt.link == resource.link
    hosted.browser().sign_in(prompt.link, "acme-ann")
    assert prompt.result()["messages"][0]["content"]["text"] == "Greet Ada, warmly."
    assert resource.result()["contents"][0]["blob"] == "AQID"


def sign_out_of_puppet(browser):
    page = browser.prove(f"{PUBLIC}/sign-in", "acme-ann")
    assert "signed out" in browser.press(page, "Sign out", plugin="puppet").text


@pytest.mark.parametrize("answers", [True, False])
def test_a_task_asks_before_it_begins_and_again_if_the_sign_in_lapses(hosted, answers):
    client, browser = hosted.start().client(capabilities=TASKS | URL_ELICITATION), hosted.browser()
    steps = ["become_task", {"ask": ["go"]}, {"increment": "runs"}]
    call = AskedCall(client, name="puppet_run", arguments={"steps": steps}).answer()
    browser.sign_in(call.link, "acme-ann")
    task = call.result()["taskId"]
    reach(client, task, status="input_required")
    sign_out_of_puppet(browser)
    client.request("tasks/update", taskId=task, inputResponses={"go": accept()})
    question = eventually(lambda: client.request("tasks/get", taskId=task).get("inputRequests", {}).get(KEY))
    if answers:
        client.request("tasks/update", taskId=task, inputResponses={KEY: ACCEPT})
    browser.sign_in(question["params"]["url"])
    assert text(reach(client, task, status="completed")["result"]) == "1"


def test_a_sign_in_between_rounds_keeps_the_plugins_answers_apart_and_uses_them_once(hosted):
    client, browser = hosted.start().client(capabilities=URL_ELICITATION), hosted.browser()
    # The plugin's own question has the key of the host's.
    call = {"name": "puppet_run", "arguments": {"steps": [{"ask": [KEY]}, {"say_answer": KEY}]}}
    first = AskedCall(client, **call).answer()
    browser.sign_in(first.link, "acme-ann")
    paused = first.result()
    assert paused["inputRequests"][KEY]["params"]["message"].startswith("[puppet] ")

    sign_out_of_puppet(browser)
    confirmed = {"requestState": paused["requestState"], "inputResponses": {KEY: accept(text="mine")}}
    second = AskedCall(client, **call, **confirmed)
    second.params = call
    second.answer(accept(text="the host's"))
    browser.sign_in(second.link)
    assert "mine" in text(second.result())
    with pytest.raises(RpcError, match="already been used"):
        client.request("tools/call", **call, **confirmed)


def test_a_client_that_comes_back_with_no_answer_is_asked_again(hosted):
    call = asked(hosted.start(), MODERN)
    assert AskedCall(call.client, **hosted.api_call, requestState=call.state).link == call.link
    with pytest.raises(RpcError, match="altered, or from another call"):
        hosted.client("acme-bob").request("tools/call", **hosted.api_call, requestState=call.state)


def test_many_calls_at_once_make_one_question_one_link_and_one_row(hosted, postgres):
    database = postgres.new_database()
    hosted.start(top=f'database = "{database}"').addresses.append(hosted.bay.listen())
    first = asked(hosted, "2025-11-25")
    others = [first.client.send("tools/call", **hosted.api_call) for _ in range(8)]
    stateless = hosted.client(capabilities=URL_ELICITATION, replica=1)
    paused = [stateless.result(id) for id in [stateless.send("tools/call", **hosted.api_call) for _ in range(20)]]
    assert {each["inputRequests"][KEY]["params"]["url"] for each in paused} == {first.link}
    rows = "SELECT (SELECT count(*) FROM toolbay.sign_in_links), (SELECT count(*) FROM toolbay.tickets)"
    assert sql(database, rows) == "1|0"

    hosted.browser().sign_in(first.link, "acme-ann")
    assert [account_in(first.client.result(id)) for id in [first.id, *others]] == ["ann"] * 9
    assert [message for message in first.client.received if message.get("method") == "elicitation/create"] == []
    assert (len(hosted.provider.authorizations), sql(database, rows)) == (1, "0|0")
    stored = sql(database, "SELECT encode(sealed, 'escape') FROM toolbay.secrets")
    assert stored and not any(token in stored for token in hosted.provider.issued)


def test_a_sign_in_that_the_provider_has_ended_is_asked_for_before_the_plugin_runs(hosted):
    hosted.provider.expires_in = 0.001
    hosted.start().sign_in()
    hosted.provider.refresh_tokens.clear()
    hosted.provider.expires_in = 3600
    call = asked(hosted, MODERN).answer()
    assert hosted.api_requests() == 0
    hosted.browser().sign_in(call.link, "acme-ann")
    assert account_in(call.result()) == "ann"


def test_a_token_that_is_refused_in_mid_call_ends_that_call_and_the_next_one_asks(hosted):
    hosted.provider.reword = lambda fields: {"access_token": fields["access_token"]}
    hosted.start().sign_in()
    hosted.provider.access_tokens.clear()
    client = hosted.client(capabilities=URL_ELICITATION)
    refused = text(client.request("tools/call", **hosted.api_call))
    assert "The next call will ask the user to sign in." in refused and hosted.api_requests() == 1
    assert "toolbay login" not in refused

    # Whoever declines goes on with the token that they have.
    asked(hosted, MODERN).answer({"action": "decline"}).result()
    assert "The next call will ask" in text(client.request("tools/call", **hosted.api_call))
    call = asked(hosted, MODERN).answer()
    hosted.browser().sign_in(call.link, "acme-ann")
    assert (account_in(call.result()), hosted.api_requests()) == ("ann", 3)


def test_a_tenant_is_shown_neither_a_path_nor_a_command_of_the_operators(hosted):
    secret_file = hosted.bay.folder / "client-secret"
    secret_file.write_text(hosted.provider.SECRET)
    hosted.provider.expires_in = 0.001
    hosted.start(oauth=f'client-id = "confidential", client-secret = {{ file = "{secret_file}", shared = true }}')
    hosted.sign_in()
    secret_file.unlink()
    told = text(hosted.client().request("tools/call", **hosted.api_call))
    page = hosted.browser().prove(hosted.link_for("acme-bob"), "acme-bob")
    for said in told, page.text:
        assert "ask the operator" in said and str(secret_file) not in said and "toolbay " not in said
    assert hosted.bay.logged(str(secret_file))


def test_stdio_and_toolbay_call_say_to_log_in_and_need_no_restart(hosted):
    bay, config = hosted.bay, hosted.bay.folder / "other.toml"
    config.write_text(f'folders = ["{bay.plugins}"]\n' + hosted.config(tenants="", url=None))
    client = bay.connect(serve=["--config", config], capabilities=URL_ELICITATION)
    command = f"toolbay login probe --config {config}"
    assert command in text(client.request("tools/call", **hosted.api_call))
    arguments = json.dumps(hosted.api_call["arguments"])
    assert command in bay.run("call", "probe_request", arguments, "--config", config, status=1).stderr
    login(bay, "probe", "--config", config)
    assert hosted.account_of(client) == "ann"


@pytest.mark.parametrize("major, era", [("1", "legacy"), ("2", "legacy"), ("2", "modern")])
def test_the_official_typescript_client(hosted, major, era):
    words = [major, era, hosted.start().addresses[0], "acme-ann", json.dumps(hosted.api_call)]
    command = ["node", ROOT / "tests/clients/sign-in.js", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=hosted.bay.env) as client:
        question = json.loads(client.stdout.readline())
        hosted.browser().sign_in(question["url"], "acme-ann")
        seen = json.loads(client.stdout.readline())
    assert account_in(seen["result"]) == "ann"
    assert seen["completed"] == ([] if era == "modern" else [question["elicitationId"]])


@pytest.mark.parametrize("mode", ["legacy", MODERN])
def test_the_official_python_client(hosted, mode):
    url = hosted.start().addresses[0]

    async def call():
        async with anyio.create_task_group() as browsing:

            async def elicit(_, params):
                browsing.start_soon(anyio.to_thread.run_sync, hosted.browser().sign_in, params.url, "acme-ann")
                return types.ElicitResult(action="accept")

            async with (
                create_mcp_http_client(headers={"authorization": "Bearer acme-ann"}) as http,
                mcp.Client(
                    streamable_http_client(f"{url}/mcp", http_client=http), mode=mode, elicitation_callback=elicit
                ) as client,
            ):
                return await client.call_tool(**hosted.api_call)

    assert account_in(anyio.run(call).model_dump(by_alias=True)) == "ann"
