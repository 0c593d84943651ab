"""Signing in to a remote MCP server or a described API, from `toolbay add` on."""

import json
import shlex

import pytest
from harness import eventually, tenant
from harness.openapi import document, operation
from harness.provider import METADATA, Provider, browse, login, with_browser
from harness.signed_in import RESOURCE_METADATA, GuardedServer, asks_to_sign_in, user_in
from harness.sources import install_runtimes, table
from harness.terminal import converse, terminal


@pytest.fixture
def server(bay, provider):
    install_runtimes(bay)
    with GuardedServer(provider) as guarded:
        yield guarded
        guarded.shutdown()


def adding(server):
    return ["add", f"mcp:{server.endpoint}", "--name", "far", "--network", server.provider.url]


def add(bay, server, *flags, **options):
    return with_browser(bay, *adding(server), "--yes", "--accept-recipe", "--login", *flags, **options)


def follow_link(session):
    session.expect(r"(http://\S+code_challenge=\S+)\s")
    browse(session.match[1])


def test_add_offers_to_sign_in_at_a_terminal(bay, provider, server):
    session = terminal(bay, *adding(server))
    for question in ("Add far from", "Grant far what the recipe says?", "far wants you to sign in."):
        session.expect_exact(question)
        session.sendline("y")
    follow_link(session)
    assert "Added far" in converse(session, ("[y/N]", "y"))
    assert table(bay, "far")["secrets"] == {"TOKEN": {"hosts": [server.url], "oauth": {}}}
    assert provider.authorizations[0].items() >= {"resource": server.endpoint, "scope": "read"}.items()

    client = bay.connect()
    assert client.ok("far_whoami") == "ann"
    provider.access_tokens.clear()
    assert client.ok("far_whoami") == "ann"
    assert [form["resource"] for form in provider.token_requests] == [server.endpoint] * 2


def test_with_no_terminal_add_waits_for_nobody_and_says_how_to_sign_in(bay, provider, server):
    said = bay.run(*adding(server), "--yes", "--accept-recipe").stderr
    assert provider.authorizations == []
    (command,) = [line.split("run: toolbay ")[1] for line in said.splitlines() if line.startswith("To sign in")]
    with_browser(bay, *shlex.split(command))
    assert bay.connect().ok("far_whoami") == "ann"


def test_a_server_that_was_added_with_no_token_is_reviewed_after_the_login(bay, provider, server):
    bay.run("add", f"mcp:{server.endpoint}", "--name", "far", "--yes", "--accept-recipe")
    assert "run: toolbay update far" in login(bay, "far", "--issuer", provider.url)
    bay.run("update", "far", "--yes")
    assert bay.connect().ok("far_whoami") == "ann"


def test_a_user_who_must_sign_in_still_sees_the_tools(bay, provider, server):
    add(bay, server)
    bay.run("logout", "far")
    client = bay.connect()
    assert "toolbay login far" in client.failure("far_whoami")
    assert "far_whoami" in client.tools()
    login(bay, "far")
    assert client.ok("far_whoami") == "ann"


def test_a_server_that_has_only_resources_shows_them(bay, server):
    server.lists = {"resources": [{"uri": "note://one", "name": "one"}]}
    add(bay, server)
    client = bay.connect()
    (resource,) = eventually(lambda: client.request("resources/list")["resources"])
    assert resource["uri"] == "note://one"


def test_a_server_that_has_only_prompts_serves_a_tenants_user(bay, provider, server):
    server.lists = {"prompts": [{"name": "greeting"}]}
    add(bay, server)
    bay.configure(bay.config.read_text() + tenant("acme", "plugins.far = {}", "bob"))
    provider.user = "bob"
    login(bay, "far", "--tenant", "acme", "--subject", "bob")
    (message,) = bay.connect("http", key="acme-bob").request("prompts/get", name="far_greeting")["messages"]
    assert message["content"]["text"] == "bob"


def test_update_lists_with_the_token_and_keeps_the_sign_in(bay, provider, server):
    add(bay, server)
    provider.access_tokens.clear()
    assert "up to date" in bay.run("update", "far", "--yes").stderr
    assert bay.connect().ok("far_whoami") == "ann"


def test_a_tenants_users_each_have_their_own_sign_in_to_a_server(bay, provider, server):
    add(bay, server)
    bay.run("logout", "far")
    bay.configure(bay.config.read_text() + tenant("acme", "plugins.far = {}", "bob", "eve"))
    provider.user = "bob"
    login(bay, "far", "--tenant", "acme", "--subject", "bob")
    url = bay.listen()
    bob, eve = (bay.connect("http", url=url, key=f"acme-{name}") for name in ("bob", "eve"))
    assert "sign in" in eve.failure("far_whoami")
    assert bob.ok("far_whoami") == "bob"
    assert "sign in" in eve.failure("far_whoami")
    assert "far_whoami" in eve.tools() and "far_whoami" in bob.tools()


def test_a_demand_for_more_scopes_is_met_by_the_next_sign_in(bay, provider, server):
    add(bay, server)
    client = bay.connect()
    assert asks_to_sign_in("needs more access: write", "far") in client.failure("far_erase")
    assert client.ok("far_whoami") == "ann"
    assert "It asks for: read write" in login(bay, "far")
    assert client.ok("far_erase").startswith("ann")


def test_a_server_cannot_add_to_the_scopes_that_the_config_names(bay, provider, server):
    add(bay, server, "--scope", "read")
    assert "run: toolbay login far --scope read --scope write" in bay.connect().failure("far_erase")
    login(bay, "far")
    assert provider.authorizations[-1]["scope"] == "read"


def test_a_server_cannot_ask_for_another_resources_tokens(bay, provider, server):
    server.metadata["resource"] = f"{provider.url}/api"
    assert "which is another resource" in add(bay, server, status=2)
    assert provider.requests == [] and not bay.config.exists()


def test_a_server_cannot_send_toolbay_to_a_private_host_that_is_not_granted(bay, provider, server):
    words = ["add", f"mcp:{server.endpoint}", "--name", "far", "--yes", "--accept-recipe", "--login"]
    assert f"run this command again with --network {provider.url}\n" in bay.run(*words, status=2).stderr
    assert provider.requests == []
    with_browser(bay, *words, "--network", provider.url)
    assert bay.connect().ok("far_whoami") == "ann"


def test_advice_names_no_command_that_needs_what_has_yet_to_be_saved(bay, provider, server):
    del provider.metadata["registration_endpoint"]
    assert "run this command again with --client-id ID" in add(bay, server, status=2)
    bay.run("add", f"mcp:{server.endpoint}", "--name", "far", "--yes", "--accept-recipe")
    assert "run this command again with --client-id ID" in login(bay, "far", "--issuer", provider.url, status=2)


def test_a_client_secret_does_not_follow_a_server_to_another_issuer(bay, provider, server):
    bay.run("secret", "set", "APP_SECRET", stdin=provider.SECRET)
    with Provider() as other:
        add(bay, server, "--client-id", "confidential", "--client-secret", "APP_SECRET", "--network", other.url)
        server.metadata["authorization_servers"] = [other.url]
        assert f"the client confidential belongs to {provider.url}" in login(bay, "far", status=2)
        assert [request["path"] for request in other.requests] == [METADATA]
        other.shutdown()


def test_a_server_of_2025_03_26_is_its_own_issuer(bay, provider, server):
    del server.pages[RESOURCE_METADATA]
    server.challenge = "Bearer"
    server.pages.update({path: provider.pages[path] for path in ("/authorize", "/token", "/register")})
    provider.metadata["issuer"] = server.url
    add(bay, server)
    assert provider.requests == []
    assert bay.connect().ok("far_whoami") == "ann"


def api_document(bay, provider, flow="authorizationCode"):
    """Only the document says where to sign in."""
    del provider.pages[METADATA]
    urls = {"authorizationUrl": f"{provider.url}/authorize"} if flow == "authorizationCode" else {}
    flows = {flow: {**urls, "tokenUrl": "/token", "scopes": {"read": "", "admin": ""}}}
    components = {"securitySchemes": {"account": {"type": "oauth2", "flows": flows}}}
    described = document({"/api": {"get": operation("whoami")}}, components=components, security=[{"account": []}])
    (bay.folder / "api.json").write_text(json.dumps(described))
    install_runtimes(bay)
    return ["add", f"openapi:{bay.folder}/api.json", "--name", "api", "--base-url", provider.url]


def test_add_asks_for_an_apis_client_and_signs_in_where_its_document_says(bay, provider):
    session = terminal(bay, *api_document(bay, provider))
    answers = {
        "Add api from": "y",
        "Grant api what the recipe says?": "y",
        "client ID": "confidential",
        "to store as API_CLIENT_SECRET": provider.SECRET,
        "The scopes to ask for": "read",
    }
    for question, answer in answers.items():
        session.expect_exact(question)
        session.sendline(answer)
    follow_link(session)
    assert "Added api" in converse(session)
    oauth = {"client-id": "confidential", "client-secret": "API_CLIENT_SECRET", "scopes": ["read"]}
    assert table(bay, "api")["secrets"]["TOKEN"]["oauth"] == oauth
    assert user_in(bay.connect().call("api_whoami")) == "ann"


def test_an_api_that_was_added_without_a_token_can_sign_in_later(bay, provider):
    said = bay.run(*api_document(bay, provider), "--yes", "--accept-recipe").stderr
    assert "run: toolbay login api --client-id ID" in said
    login(bay, "api", "--client-id", "app")
    assert user_in(bay.connect().call("api_whoami")) == "ann"


def test_an_api_with_only_the_password_flow_is_not_told_to_sign_in(bay, provider):
    assert "toolbay login" not in bay.run(*api_document(bay, provider, "password"), "--yes", "--accept-recipe").stderr
    assert "only the implicit or the password flow" in login(bay, "api", "--client-id", "app", status=2)


def test_an_api_can_be_added_with_client_credentials_by_a_script(bay, provider):
    words = api_document(bay, provider, flow="clientCredentials")
    bay.run("secret", "set", "APP_SECRET", stdin=provider.SECRET)
    flags = ["--client-credentials", "--client-id", "confidential", "--client-secret", "APP_SECRET"]
    bay.run(*words, "--yes", "--accept-recipe", *flags)
    bay.run("logout", "api")
    assert user_in(bay.connect().call("api_whoami")) == "confidential"


def test_a_plugin_inherits_no_sign_in_from_one_that_was_deleted_by_hand(bay, provider, server):
    add(bay, server)
    bay.configure("")
    provider.user = "bob"
    add(bay, server)
    assert bay.connect().ok("far_whoami") == "bob"
