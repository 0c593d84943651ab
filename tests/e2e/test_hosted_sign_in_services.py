"""A hosted Toolbay's users sign in to a remote MCP server, and to a described API."""

import pytest
from harness import MODERN, tenant, text
from harness.hosted_sign_in import PUBLIC, URL_ELICITATION, AskedCall
from harness.openapi import add_api, api_settings, document, operation
from harness.provider import with_browser
from harness.signed_in import GuardedServer
from harness.sources import install_runtimes


@pytest.fixture
def server(hosted):
    """The operator has added it as `far`, and signed in for themselves."""
    install_runtimes(hosted.bay)
    with GuardedServer(hosted.provider) as server:
        adding = ["add", f"mcp:{server.endpoint}", "--name", "far", "--network", hosted.provider.url]
        with_browser(hosted.bay, *adding, "--yes", "--accept-recipe", "--login")
        yield server
        server.shutdown()


def config_of(hosted):
    tenants = tenant("acme", "plugins.far = {}", "ann") + tenant("globex", "plugins.far = {}", "ann")
    return f'http.url = "{PUBLIC}"\n{hosted.bay.config.read_text()}{tenants}'


def test_a_remote_server_is_listed_before_any_sign_in_and_serves_each_user_as_themselves(hosted, server, serve):
    hosted.addresses, provider = serve(config_of(hosted)), hosted.provider
    clients = {}
    for replica, (key, revision) in enumerate([("acme-ann", "2025-11-25"), ("globex-ann", MODERN)]):
        clients[key] = hosted.client(key, revision, URL_ELICITATION, replica)
        assert "far_whoami" in clients[key].tools()
        call = AskedCall(clients[key], name="far_whoami", arguments={}).answer()
        provider.user = key
        hosted.browser().sign_in(call.link, key)
        assert text(call.result()) == key
    assert [client.ok("far_whoami") for client in clients.values()] == list(clients)

    browser, provider.user = hosted.browser(), "someone else"
    browser.press(browser.press(browser.prove(f"{PUBLIC}/sign-in", "acme-ann"), "Use another"), "Continue to")
    assert clients["acme-ann"].ok("far_whoami").startswith("someone else")
    # The first registration is that of `toolbay add`.
    assert [each["redirect_uris"] for each in provider.registrations[1:]] == [[f"{PUBLIC}/sign-in/callback/far/TOKEN"]]
    assert {asked["resource"] for asked in provider.authorizations} == {server.endpoint}


def test_a_scope_that_the_server_demands_is_asked_for_at_the_next_call(hosted, server):
    hosted.addresses = [hosted.bay.configure(config_of(hosted)).listen()]
    client, browser = hosted.client(capabilities=URL_ELICITATION), hosted.browser()
    call = AskedCall(client, name="far_erase", arguments={}).answer()
    browser.sign_in(call.link, "acme-ann")
    refusal = text(call.result())
    assert "needs more access: write" in refusal and "toolbay " not in refusal
    call = AskedCall(client, name="far_erase", arguments={}).answer()
    assert "Scopes read write" in browser.open(call.link).text
    browser.sign_in(call.link)
    assert not call.result()["isError"]


def test_a_large_api_can_be_searched_before_any_sign_in(hosted):
    paths = {f"/other/{number}": {"get": operation(f"other{number}")} for number in range(50)}
    add_api(hosted.bay, document(paths | {"/api": {"get": operation("whoami")}}))
    url = hosted.provider.url
    secret = f'plugins.api.secrets.TOKEN = {{ hosts = ["{url}"], oauth = {{ client-id = "app" }} }}\n'
    config = f'http.url = "{PUBLIC}"\n{api_settings(url)}{secret}' + tenant("acme", "plugins.api = {}", "ann")
    hosted.addresses = [hosted.bay.configure(config).listen()]
    client = hosted.client(capabilities=URL_ELICITATION)
    assert "whoami" in str(client.ok("api_search_operations", query="whoami"))
    call = AskedCall(client, name="api_read_operation", arguments={"operation": "whoami"}).answer()
    hosted.browser().sign_in(call.link, "acme-ann")
    assert '"user":"ann"' in call.result()["content"][0]["text"]
