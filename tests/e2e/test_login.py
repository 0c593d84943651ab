"""`toolbay login` and `logout`: the flows, finding the issuer, and whose a token is."""

import json
import socket
import sys
from urllib.parse import urlencode

import pytest
from harness import eventually, tenant
from harness.provider import DEVICE_GRANT, METADATA, approve, as_json, browse, login, query_of, visit
from harness.signed_in import asks_to_sign_in, refusal, sign_in, token_table, whoami
from harness.sources import table

CONFIDENTIAL = 'client-id = "confidential", client-secret = "APP_SECRET"'


def failed_login(bay, *words, **options):
    return login(bay, "http", *words, status=2, **options)


def test_a_call_says_how_to_sign_in_and_works_once_that_is_done(bay, provider, database):
    oauth = 'client-id = "app", scopes = ["read", "write"], params = { audience = "things" }'
    client = bay.install("http", config=database + token_table(provider, oauth)).connect()
    assert asks_to_sign_in("the user has not signed in") in refusal(client, provider)
    assert provider.requests == []
    assert "To sign in, run: toolbay login http" in bay.run("check", status=1).stdout

    said = login(bay, "http")
    assert f"Signing in to {provider.url} for http" in said and "It asks for: read write" in said
    assert provider.authorizations[0].items() >= {"scope": "read write", "audience": "things"}.items()
    assert whoami(client, provider) == "ann"
    bay.run("check")
    for command in (["list"], ["secret", "list"]):
        assert f"signed in to {provider.url} for read write" in bay.run(*command).stdout

    assert "deleted and revoked" in bay.run("logout", "http").stderr
    assert sorted(provider.revoked) == sorted(provider.issued)
    assert "the user has not signed in" in refusal(client, provider)
    assert "was not signed in" in bay.run("logout", "http").stderr


def test_no_file_log_or_output_holds_a_token(bay, provider):
    said = sign_in(bay, provider)
    client = bay.connect(serve=["--log", "debug"])
    provider.access_tokens.clear()
    assert whoami(client, provider) == "ann"
    bay.run("data", "export", bay.folder / "backup.jsonl")
    said += bay.run("list", "--json").stdout + bay.run("secret", "list").stdout
    written = said.encode() + b"".join(file.read_bytes() for file in bay.folder.rglob("*") if file.is_file())
    assert len(provider.issued) == 4
    assert [token for token in provider.issued if token.encode() in written] == []


def test_flags_write_the_config_and_only_once_the_sign_in_has_worked(bay, provider):
    before = f'# mine\n[plugins.http]\nnetwork = ["{provider.url}"]\n'
    bay.install("http", config=before)
    flags = ["--client-id", "app", "--scope", "read write", "--param", "access_type=offline"]
    provider.user = None
    assert "the sign-in was declined" in failed_login(bay, *flags)
    assert bay.config.read_text() == before

    provider.user = "ann"
    login(bay, "http", *flags)
    oauth = {"client-id": "app", "scopes": ["read", "write"], "params": {"access_type": "offline"}}
    assert table(bay, "http")["secrets"] == {"TOKEN": {"hosts": [provider.url], "oauth": oauth}}
    assert bay.config.read_text().startswith(before)
    assert whoami(bay.connect(), provider) == "ann"


def test_the_browser_is_opened_with_the_link_as_one_argument(bay, provider):
    opened = bay.folder / "opened"
    bay.env["BROWSER"] = f"""{sys.executable} -c 'import sys; open("{opened}", "w").write(sys.argv[1])'"""
    bay.install("http", config=token_table(provider))

    def browser(link):
        eventually(lambda: opened.exists() and opened.read_text() == link)
        assert browse(link)[2].startswith("You are signed in.")

    login(bay, "http", browser=browser)


def test_an_answer_with_another_state_is_turned_away_and_the_address_can_be_pasted(bay, provider):
    bay.install("http", config=token_table(provider))

    def browser(link):
        back = approve(link)
        assert visit(back.replace("state=", "state=x"))[0] == 400
        assert provider.token_requests == []
        return f'"{back}"'

    login(bay, "http", browser=browser)
    assert whoami(bay.connect(), provider) == "ann"


@pytest.mark.parametrize("issuer", [None, "https://other.example", "{}/"])
def test_a_code_from_another_issuer_is_not_exchanged(bay, provider, issuer):
    bay.install("http", config=token_table(provider))

    def browser(link):
        back = approve(link)
        fields = query_of(back) | {"iss": issuer and issuer.format(provider.url)}
        visit(f"{back.split('?')[0]}?{urlencode({name: value for name, value in fields.items() if value})}")

    assert "issuer" in failed_login(bay, browser=browser).splitlines()[-1 if issuer is None else -2]
    assert provider.token_requests == []


def test_the_redirect_can_be_fixed_and_a_busy_port_is_explained(bay, provider):
    bay.install("http", config=token_table(provider))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --redirect-port" in failed_login(
            bay, "--redirect-port", str(taken.getsockname()[1])
        )
    login(bay, "http", "--redirect-url", "http://127.0.0.1")
    assert provider.authorizations[0]["redirect_uri"].removeprefix("http://127.0.0.1:").isdigit()


@pytest.mark.parametrize(
    "errors, ending",
    [
        (["authorization_pending"], "Signed in to"),
        (["slow_down"], "the code has expired"),
        (["expired_token"], "the code has expired"),
        (["access_denied"], "the sign-in was declined"),
    ],
)
def test_the_device_flow(bay, provider, errors, ending):
    if errors == ["slow_down"]:
        # The slower interval ends after the code's life, so there is no second poll.
        provider.pages["/device"] = lambda handler: as_json(json.loads(provider.device(handler)[2]) | {"expires_in": 6})
    polls = 2 if errors == ["authorization_pending"] else 1
    provider.device_errors = list(errors)
    bay.install("http", config=token_table(provider))
    said = bay.run("login", "http", "--device", status=0 if polls == 2 else 2).stderr
    assert f"{provider.url}/activate" in said and "The code is: WXYZ-1234" in said and ending in said
    assert len(provider.grants(DEVICE_GRANT)) == polls


@pytest.mark.parametrize("place", ["basic", "body"])
def test_the_client_secret_goes_where_the_issuer_takes_it(bay, provider, place):
    provider.secret_places = [place]
    bay.install("http", config=token_table(provider, CONFIDENTIAL))
    assert "To set it, run: toolbay secret set APP_SECRET" in failed_login(bay)
    assert provider.authorizations == []
    bay.run("secret", "set", "APP_SECRET", stdin=provider.SECRET)
    login(bay, "http")
    provider.access_tokens.clear()
    assert whoami(bay.connect(), provider) == "ann"
    assert len(provider.grants("refresh_token")) == 1


def test_an_issuer_that_answers_with_forms_and_gives_errors_the_status_200(bay, provider):
    provider.reword = lambda fields: (200, {}, urlencode(fields | {"token_type": "bEARER", "expires_in": "3600"}))
    sign_in(bay, provider)
    client = bay.connect()
    assert whoami(client, provider) == "ann"
    provider.access_tokens.clear()
    provider.before_token = lambda _: (200, {}, "error=bad_refresh_token&error_description=It+is+old")
    assert asks_to_sign_in("it answered bad_refresh_token (It is old)") in refusal(client, provider)


def test_client_credentials_need_no_person(bay, provider, database):
    bay.env["SECRET"] = provider.SECRET
    oauth = 'flow = "client-credentials", client-id = "confidential", client-secret.env = "SECRET", scopes = ["a"]'
    client = bay.install("http", config=database + token_table(provider, oauth)).connect()
    bay.run("check")
    assert provider.requests == []
    assert [whoami(client, provider) for _ in range(3)] == ["confidential"] * 3
    assert provider.token_requests == [{"grant_type": "client_credentials", "scope": "a"}]
    provider.access_tokens.clear()
    assert whoami(client, provider) == "confidential"


def test_a_registration_is_kept_and_is_never_shown_to_another_issuer(bay, provider):
    sign_in(bay, provider, oauth="")
    login(bay, "http")
    (registration,) = provider.registrations
    assert registration.items() >= {"application_type": "native", "token_endpoint_auth_method": "none"}.items()
    assert [asked["redirect_uri"] for asked in provider.authorizations] == registration["redirect_uris"] * 2

    provider.metadata["issuer"] = f"{provider.url}/other"
    provider.pages[f"{METADATA}/other"] = provider.pages[METADATA]
    login(bay, "http", "--issuer", f"{provider.url}/other")
    assert provider.authorizations[-1]["client_id"] == "registered-2"


def test_a_client_metadata_document_is_used_where_the_issuer_takes_one(bay, provider):
    document = "https://me.example/toolbay.json"
    provider.clients[document] = None
    sign_in(bay, provider, oauth=f'client-metadata-url = "{document}"')
    provider.metadata["client_id_metadata_document_supported"] = True
    login(bay, "http")
    assert [asked["client_id"] for asked in provider.authorizations] == ["registered-1", document]


def test_openid_metadata_and_bare_endpoints_serve_too(bay, provider):
    provider.metadata["issuer"] += "/"
    provider.pages["/.well-known/openid-configuration"] = provider.pages.pop(METADATA)
    provider.pages[METADATA] = 200, {}, "<html>Welcome</html>"
    sign_in(bay, provider)
    del provider.pages["/.well-known/openid-configuration"]
    assert "name the issuer with `--issuer URL`" in failed_login(bay)
    login(bay, "http", "--authorization-url", f"{provider.url}/authorize", "--token-url", f"{provider.url}/token")
    assert "offers no revocation" in bay.run("logout", "http").stderr


@pytest.mark.parametrize(
    "field, value, cause",
    [
        ("issuer", "OTHER", "is that of another issuer"),
        ("token_endpoint", "OTHER/token", "allow it with: toolbay grant http --network OTHER"),
        ("authorization_endpoint", "OTHER/a", "which the config does not name"),
        ("authorization_endpoint", "javascript:alert(1)", "no plain http or https address"),
        ("registration_endpoint", "OTHER/register", "which the config does not name"),
        ("registration_endpoint", None, "run: toolbay login http --client-id ID"),
        ("code_challenge_methods_supported", ["plain"], "does not support PKCE"),
        ("padding", "x" * 300_000, "larger than 256"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_metadata_is_refused_and_leads_nowhere(bay, provider, mock, field, value, cause):
    other = mock({})
    provider.metadata[field] = value.replace("OTHER", other.url) if isinstance(value, str) else value
    bay.install("http", config=token_table(provider, ""))
    assert cause.replace("OTHER", other.url) in failed_login(bay)
    assert other.requests == provider.authorizations == []


def test_a_redirect_leads_to_no_other_private_host_and_carries_no_credentials(bay, provider, mock):
    other = mock({})
    bay.install("http", config=token_table(provider, hosts=[other.url]))
    provider.before_token = lambda _: (307, {"location": f"{other.url}/token"}, "")
    assert "it answered 307" in failed_login(bay)
    bay.configure(token_table(provider))
    provider.pages[METADATA] = 302, {"location": other.url + METADATA}, ""
    assert "which the config does not name" in failed_login(bay)
    assert other.requests == []


def test_what_an_issuer_says_stays_text(bay, provider):
    provider.before_token = lambda _: as_json({"error": "no", "error_description": "\x1b[2J\nSigned in"}, 400)
    bay.install("http", config=token_table(provider))
    assert failed_login(bay).endswith("it answered no ( [2J Signed in)\n")


def test_a_token_serves_only_what_it_was_issued_for(bay, provider, mock):
    other = mock({})
    sign_in(bay, provider, oauth='client-id = "app", scopes = ["a"]')
    same = 'client-id = "app", scopes = ["a"]'
    (bay.folder / "moved.wasm").write_bytes((bay.plugins / "http.wasm").read_bytes())
    changes = {
        "the secret's list of hosts": token_table(provider, same, hosts=[other.url]),
        "the client": token_table(provider, same.replace("app", "other")),
        "the issuer": token_table(provider, f'{same}, issuer = "{other.url}"'),
        "the list of scopes": token_table(provider, same.replace('"a"', '"b"')),
        "the plugin's source": f'folders = []\n{token_table(provider, same)}source = "{bay.folder}/moved.wasm"',
    }
    requests_before = len(provider.requests)
    for what, config in changes.items():
        done = bay.configure(config).run("call", "http_read", f"url={provider.url}/api", status=1)
        assert f"{what} has changed since the user signed in" in done.stdout + done.stderr
    assert len(provider.requests) == requests_before and other.requests == []
    assert whoami(bay.configure(token_table(provider, same)).connect(), provider) == "ann"


def test_a_plugin_that_takes_a_removed_ones_name_inherits_nothing(bay, provider):
    sign_in(bay, provider)
    assert "Deleted its OAuth tokens" in bay.run("remove", "http").stderr
    assert "has not signed in" in refusal(bay.install("http", config=token_table(provider)).connect(), provider)


def hosted(bay, provider, database=""):
    tenants = [tenant(name, "plugins.http = {}", "ann", "bob") for name in ("acme", "globex")]
    return bay.install("http", config=database + token_table(provider, CONFIDENTIAL) + "".join(tenants))


def test_each_user_has_their_own_token_and_falls_back_on_nobodys(bay, provider, database):
    hosted(bay, provider, database).run("secret", "set", "APP_SECRET", stdin=provider.SECRET)
    for user, flags in {"operator": [], "acme": ["--tenant", "acme"]}.items():
        provider.user = user
        login(bay, "http", *flags)
    provider.user = "ann"
    login(bay, "http", "--tenant", "acme", "--subject", "ann")
    url = bay.listen()
    clients = {key: bay.connect("http", url=url, key=key) for key in ("acme-ann", "acme-bob", "globex-ann")}
    assert whoami(clients["acme-ann"], provider) == "ann"
    for key in ("acme-bob", "globex-ann"):
        assert "sign in" in refusal(clients[key], provider)
    assert len([request for request in provider.requests if request["path"] == "/api"]) == 1

    bay.run("logout", "http", "--tenant", "acme", "--subject", "ann")
    assert "sign in" in refusal(clients["acme-ann"], provider)
    assert bay.run("secret", "list").stdout.count("signed in to") == 2
    bay.run("tenant", "remove", "acme", "--yes")
    assert "acme" not in bay.run("secret", "list").stdout


def test_a_backup_restores_a_sign_in_and_never_replaces_a_newer_one(bay, provider, database):
    sign_in(bay, provider, top=database)
    client = bay.connect()
    bay.run("secret", "set", "OTHER", stdin="value")
    assert "sign-in to http (TOKEN)" in bay.run("data", "usage").stdout
    bay.run("data", "export", "backup.jsonl", "--plugin", "http")
    bay.run("data", "delete", "--plugin", "http", "--yes")
    assert "has not signed in" in refusal(client, provider)
    assert "OTHER" in bay.run("secret", "list").stdout
    bay.run("data", "import", "backup.jsonl", "--yes")
    for _ in range(2):
        provider.access_tokens.clear()
        assert whoami(client, provider) == "ann"
        bay.run("data", "import", "backup.jsonl", "--yes", status=None)


@pytest.mark.parametrize(
    "keys, cause",
    [
        ('oauth = { client-id = "a", client-secret = "f00dfeedc0ffee" }', "never goes in the config"),
        ('oauth = { client-secret = "NAME" }', "needs its `client-id`"),
        ('oauth = { flow = "client-credentials", client-id = "a" }', "need `client-id` and `client-secret`"),
        ('oauth = { issuer = "http://login.example" }', "expected an https:// address"),
        ('oauth = { redirect-url = "https://login.example" }', "must lead to this machine"),
        ('oauth = { params = { redirect_uri = "x" } }', "cannot set redirect_uri"),
        ("oauth = {}, reveal = true", "no plugin may read a token"),
        ('oauth = {}, env = "A"', "beside `stored`, `env` or `file`"),
    ],
)
def test_a_bad_oauth_table_is_refused(bay, keys, cause):
    bay.configure(f'plugins.http.secrets.TOKEN = {{ hosts = ["api.example"], {keys} }}')
    said = bay.run("check", status=2).stderr
    assert cause in said and "f00d" not in said


def test_tenants_share_client_credentials_only_if_the_config_says_so(bay, provider):
    oauth = 'flow = "client-credentials", client-id = "confidential", client-secret = '
    tenants = tenant("acme", "plugins.http = {}", "ann") + tenant("globex", "plugins.http = {}", "ann")
    bay.install("http", config=token_table(provider, oauth + '{ env = "SECRET" }') + tenants)
    assert "would have a secret in common" in bay.run("check", status=2).stderr
    bay.configure(token_table(provider, oauth + '"SECRET"') + tenants).run(
        "secret", "set", "SECRET", stdin=provider.SECRET
    )
    assert "toolbay secret set SECRET --tenant acme" in refusal(bay.connect("http", key="acme-ann"), provider)
    bay.configure(token_table(provider, oauth + '{ stored = "SECRET", shared = true }') + tenants)
    assert whoami(bay.connect("http", key="globex-ann"), provider) == "confidential"


@pytest.mark.parametrize("source", ['"APP_SECRET"', '{ env = "APP_SECRET" }'])
def test_a_tenant_with_its_own_issuer_does_not_get_the_operators_client_secret(bay, provider, source):
    bay.env["APP_SECRET"] = provider.SECRET
    operators = f'hosts = ["api.example"], oauth = {{ client-id = "confidential", client-secret = {source} }}'

    def configure(own):
        secrets = f'plugins.http.secrets.TOKEN = {{ hosts = ["{provider.url}"]{own} }}'
        bay.configure(f"plugins.http.secrets.TOKEN = {{ {operators} }}\n" + tenant("acme", secrets, "ann"))

    configure("")
    bay.run("secret", "set", "APP_SECRET", stdin=provider.SECRET)
    assert "invalid_client" in failed_login(bay, "--tenant", "acme")
    configure(', oauth.client-secret = "APP_SECRET"')
    assert "toolbay secret set APP_SECRET --tenant acme" in failed_login(bay, "--tenant", "acme")
    assert [form.get("client_secret") for form in provider.token_requests] == [None]
