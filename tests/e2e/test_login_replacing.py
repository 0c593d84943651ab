"""A sign-in takes the place of the fixed token that a plugin has."""

import json
import re

import pytest
from harness import tenant
from harness.openapi import document, operation
from harness.provider import login, with_browser
from harness.signed_in import user_in, whoami
from harness.sources import install_runtimes, table


def add_api_with_password(bay, provider):
    """Gives the command that added it. A token would not work in the place of its password."""
    components = {"securitySchemes": {"account": {"type": "http", "scheme": "basic"}}}
    described = document({"/api": {"get": operation("whoami")}}, components=components, security=[{"account": []}])
    (bay.folder / "api.json").write_text(json.dumps(described))
    words = ["add", "openapi:api.json", "--name", "api", "--base-url", provider.url, "--yes", "--accept-recipe"]
    install_runtimes(bay).run(*words)
    (secret,) = table(bay, "api")["secrets"].values()
    bay.run("secret", "set", secret["stored"], stdin="old:password")
    return words


def last_credential(bay, provider, *flags):
    bay.run("call", "api_whoami", *flags, status=None)
    return provider.requests[-1]["headers"]["authorization"]


@pytest.mark.parametrize("command", ["login", "login with a named secret", "add"])
def test_an_api_sends_the_token_and_the_way_back_works(bay, provider, command):
    adding = add_api_with_password(bay, provider)
    words = adding if command == "add" else ["login", "api"]
    if "named" in command:
        words += ["--secret", f"TOKEN@{provider.url}"]
    said = with_browser(bay, *words, "--client-id", "app")
    assert list(table(bay, "api")["secrets"]) == ["TOKEN"]
    assert user_in(bay.connect().call("api_whoami")) == "ann"

    old_line = re.search(r"in place of secrets.TOKEN in the config: (.*)", said)[1]
    bay.configure(re.sub(r"secrets\.TOKEN = .*", old_line, bay.config.read_text()))
    assert last_credential(bay, provider) == "Basic b2xkOnBhc3N3b3Jk"


def test_a_tenants_sign_in_leaves_the_operators_secret_alone(bay, provider):
    add_api_with_password(bay, provider)
    bay.configure(bay.config.read_text() + tenant("acme", "plugins.api = {}", "ann"))
    before = table(bay, "api")
    login(bay, "api", "--client-id", "app", "--tenant", "acme")
    assert last_credential(bay, provider, "--tenant", "acme") == f"Bearer {provider.issued[0]}"
    assert table(bay, "api") == before


def test_another_plugin_keeps_the_name_that_it_knows_its_secret_by(bay, provider):
    hosts = f'["{provider.url}"]'
    config = f'[plugins.http]\nnetwork = {hosts}\nsecrets.MINE = {{ hosts = {hosts}, env = "OLD" }}\n'
    bay.install("http", config=config + f"secrets.OTHER.hosts = {hosts}\n")
    assert "with --secret NAME[@HOST]; http has MINE, OTHER" in login(bay, "http", status=2)
    said = login(bay.configure(config), "http", "--client-id", "app")
    assert f'secrets.MINE = {{ hosts = {hosts}, env = "OLD" }}' in said
    assert table(bay, "http")["secrets"] == {"MINE": {"hosts": [provider.url], "oauth": {"client-id": "app"}}}
    assert whoami(bay.connect(), provider) == "ann"
