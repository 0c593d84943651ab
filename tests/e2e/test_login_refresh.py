"""Keeping a token fresh: once for all who need it, and without losing a sign-in."""

import contextlib
import json
import threading
import time

import pytest
from harness import eventually, text
from harness.keeper import remember, why_restarted
from harness.provider import as_json, login
from harness.signed_in import PLACEHOLDER, asks_to_sign_in, refusal, sign_in, token_table, user_in, whoami
from harness.stored import sqlite, sqlite_file


def sign_in_with_expired_token(bay, provider, **options):
    provider.expires_in = 0.001
    sign_in(bay, provider, **options)
    provider.expires_in = 3600


def hold_refreshes(provider):
    """The provider rotates the refresh token, and then holds its answer until the event is set."""
    release = threading.Event()
    provider.reword = lambda fields: release.wait(60) and fields
    return release


@contextlib.contextmanager
def failing_database(bay):
    sqlite(sqlite_file(bay), "ALTER TABLE secrets RENAME TO elsewhere")
    yield
    sqlite(sqlite_file(bay), "ALTER TABLE elsewhere RENAME TO secrets")


def api_requests(provider):
    return [request for request in provider.requests if request["path"] == "/api"]


def test_many_calls_in_several_processes_refresh_once(bay, provider, database):
    sign_in_with_expired_token(bay, provider, top=database)
    clients = [bay.connect() for _ in range(3)]
    for client in clients:
        client.tools()
    assert provider.grants("refresh_token") == []
    release = hold_refreshes(provider)
    arguments = {"name": "http_read", "arguments": {"url": f"{provider.url}/api"}}
    calls = [(client, client.send("tools/call", **arguments)) for client in clients for _ in range(4)]
    eventually(lambda: provider.grants("refresh_token"))
    for client in clients:
        client.tools()
    release.set()
    assert [user_in(client.result(id)) for client, id in calls] == ["ann"] * 12
    assert len(provider.grants("refresh_token")) == 1
    assert len(api_requests(provider)) == 12


def test_a_401_is_followed_by_one_refresh_and_the_change_is_made_once(bay, provider):
    sign_in(bay, provider)
    client = bay.connect()
    for body in ("small", "large" * 40_000):
        provider.access_tokens.clear()
        provider.requests.clear()
        result = client.call("http_change", method="POST", url=f"{provider.url}/api", text=body, answer_jq="{user}")
        assert user_in(result) == "ann"
        assert [request["path"] for request in provider.requests] == ["/api", "/token", "/api"]
        assert provider.requests[-1]["body"] == body.encode()


def test_a_body_too_large_to_keep_is_not_sent_again_and_the_next_call_works(bay, provider):
    sign_in(bay, provider)
    client = bay.connect()
    provider.access_tokens.clear()
    assert "repeat the call" in client.failure(
        "http_change", method="POST", url=f"{provider.url}/api", text="x" * (2 << 20)
    )
    assert len(api_requests(provider)) == 1
    assert whoami(client, provider) == "ann"


def test_a_service_that_refuses_every_token_causes_one_refresh(bay, provider):
    sign_in(bay, provider)
    provider.pages["/api"] = 401, {}, "never"
    client = bay.connect()
    for _ in range(4):
        said = refusal(client, provider)
        assert "never" in said and asks_to_sign_in("does not accept the token") in said
    assert len(provider.grants("refresh_token")) == 1


def test_an_answer_with_no_refresh_token_and_no_expiry_keeps_the_old_refresh_token(bay, provider):
    provider.rotates, provider.expires_in = False, None
    sign_in(bay, provider)
    client = bay.connect()
    for _ in range(2):
        provider.access_tokens.clear()
        assert [whoami(client, provider), whoami(client, provider)] == ["ann", "ann"]
    assert [form["refresh_token"] for form in provider.grants("refresh_token")] == [provider.issued[1]] * 2


def test_a_token_that_cannot_be_refreshed_asks_for_a_sign_in_when_it_expires(bay, provider):
    provider.reword = lambda fields: {"access_token": fields["access_token"], "expires_in": 0.001}
    assert "It gave no refresh token" in sign_in(bay, provider)
    assert asks_to_sign_in("the sign-in has expired") in refusal(bay.connect(), provider)


def test_invalid_grant_ends_the_sign_in_and_is_not_tried_again(bay, provider):
    sign_in_with_expired_token(bay, provider)
    provider.refresh_tokens.clear()
    client = bay.connect()
    for _ in range(2):
        assert asks_to_sign_in("it answered invalid_grant") in refusal(client, provider)
    assert len(provider.grants("refresh_token")) == 1
    assert "the sign-in has ended" in bay.run("list").stdout
    login(bay, "http")
    assert whoami(client, provider) == "ann"


def test_a_provider_that_is_down_is_left_alone_for_as_long_as_it_asks(bay, provider):
    sign_in_with_expired_token(bay, provider)
    provider.before_token = lambda _: (503, {"retry-after": "300"}, "down")
    for client in [bay.connect(), bay.connect()] * 2:
        said = refusal(client, provider)
        assert "try again later" in said and "toolbay login" not in said
    assert len(provider.grants("refresh_token")) == 1


def test_a_provider_that_was_down_loses_no_sign_in(bay, provider):
    sign_in_with_expired_token(bay, provider)
    provider.before_token = lambda _: as_json({"error": "invalid_grant"}, 500)
    client = bay.connect()
    refusal(client, provider)
    provider.before_token = lambda _: None
    eventually(lambda: time.sleep(0.2) or not client.call("http_read", url=f"{provider.url}/api").get("isError"))


def test_a_call_that_runs_out_of_time_in_a_refresh_loses_no_token(bay, provider):
    sign_in_with_expired_token(bay, provider)
    bay.configure(token_table(provider) + 'limits.timeout = "2s"')
    release = hold_refreshes(provider)
    assert "ran past its timeout" in refusal(bay.connect(), provider)
    release.set()
    assert whoami(bay.configure(token_table(provider)).connect(), provider) == "ann"
    assert len(provider.grants("refresh_token")) == 1


@pytest.mark.parametrize("ending", ["signal", "end of input"])
def test_a_host_that_stops_in_a_refresh_stores_the_new_token_first(bay, provider, ending):
    sign_in_with_expired_token(bay, provider)
    release = hold_refreshes(provider)
    client = bay.connect()
    id = client.send("tools/call", name="http_read", arguments={"url": f"{provider.url}/api"})
    eventually(lambda: len(provider.issued) == 4)
    client.notify("notifications/cancelled", requestId=id)
    (host,) = bay.processes
    if ending == "signal":
        host.terminate()
    else:
        host.stdin.close()
    bay.logged("waiting for a token")
    release.set()
    assert host.wait() == 0
    provider.access_tokens.clear()
    assert whoami(bay.connect(), provider) == "ann"


def test_a_database_that_fails_in_a_refresh_loses_no_token(bay, provider):
    sign_in_with_expired_token(bay, provider)
    release = hold_refreshes(provider)
    client = bay.connect()
    id = client.send("tools/call", name="http_read", arguments={"url": f"{provider.url}/api"})
    eventually(lambda: len(provider.issued) == 4)
    with failing_database(bay):
        release.set()
        bay.logged("cannot store a refreshed token yet")
    assert user_in(client.result(id)) == "ann"
    provider.access_tokens.clear()
    assert whoami(bay.connect(), provider) == "ann"
    assert [form["refresh_token"] for form in provider.grants("refresh_token")] == provider.issued[1:4:2]


def test_a_logout_in_a_refresh_stays_a_logout(bay, provider):
    sign_in_with_expired_token(bay, provider)
    release = hold_refreshes(provider)
    client = bay.connect()
    id = client.send("tools/call", name="http_read", arguments={"url": f"{provider.url}/api"})
    eventually(lambda: len(provider.issued) == 4)
    bay.run("logout", "http")
    release.set()
    assert "has not signed in" in text(client.result(id))
    assert provider.access_tokens == provider.refresh_tokens == {}


def test_the_refresh_token_goes_only_to_the_endpoint_of_the_sign_in(bay, provider):
    sign_in_with_expired_token(bay, provider)
    provider.metadata["token_endpoint"] = f"{provider.url}/elsewhere"
    provider.requests.clear()
    assert whoami(bay.connect(), provider) == "ann"
    assert [request["path"] for request in provider.requests] == ["/token", "/api"]


def test_the_old_and_the_new_token_are_both_redacted(bay, provider):
    sign_in(bay, provider)
    provider.pages["/echo"] = lambda handler: (
        as_json(provider.issued[::2]) if provider.grant_of(handler) else (401, {}, "")
    )
    provider.access_tokens.clear()
    client = bay.connect()
    for _ in range(2):
        result = client.call("http_read", url=f"{provider.url}/echo")
        assert json.loads(result["content"][0]["text"]) == [PLACEHOLDER] * 2


def test_an_instance_and_its_open_request_survive_a_refresh_but_not_another_sign_in(bay, provider):
    may_answer = threading.Event()
    provider.pages["/slow"] = lambda _: may_answer.wait(60) and (200, {}, f"now {provider.issued[-2]}")
    bay.install("keeper", config=token_table(provider, plugin="keeper"))
    login(bay, "keeper")
    client = bay.connect()
    remember(client, "first")
    client.ok("keeper_begin_request", authority=provider.url.removeprefix("http://"), path="/slow")
    eventually(lambda: provider.requests[-1]["path"] == "/slow")
    provider.access_tokens.clear()
    assert "ann" in client.ok("keeper_get", url=f"{provider.url}/api")["body"]
    assert remember(client, "second") == "first second"
    may_answer.set()
    assert f"now {PLACEHOLDER}" in client.ok("keeper_finish_request")

    provider.user = "bob"
    login(bay, "keeper")
    assert why_restarted(client) == "its user signed out, or signed in anew"
    bay.run("logout", "keeper")
    assert why_restarted(client) == "its user signed out, or signed in anew"


def keeper_that_remembers(bay, provider):
    bay.install("keeper", config=token_table(provider, plugin="keeper"))
    login(bay, "keeper")
    client = bay.connect()
    remember(client, "first")
    return client


def test_an_instance_survives_a_failing_database_which_hides_no_new_sign_in(bay, provider):
    client = keeper_that_remembers(bay, provider)
    with failing_database(bay):
        assert remember(client, "second") == "first second"
        assert remember(client, "third") == "first second third"
    login(bay, "keeper")
    assert why_restarted(client) == "its user signed out, or signed in anew"


def test_an_instance_whose_sign_in_ended_in_a_call_does_not_serve_the_next_sign_in(bay, provider):
    client = keeper_that_remembers(bay, provider)
    provider.access_tokens.clear()
    provider.refresh_tokens.clear()
    assert "invalid_grant" in text(client.call("keeper_get", url=f"{provider.url}/api"))
    provider.user = "bob"
    login(bay, "keeper")
    assert why_restarted(client) == "its user signed out, or signed in anew"
