"""The tokens, keys and addresses of common OAuth issuers. Each issuer's config is the one in docs/oauth.md."""

import base64
import json
import re
import tomllib
from urllib.parse import urlsplit

import httpx
import pytest
from harness import ROOT, eventually, post, tenant
from harness.issuer import Issuer, reply

PUBLIC_URL = "https://tools.example.com"
RESOURCE = f"{PUBLIC_URL}/mcp"
WELL_KNOWN = "/.well-known/oauth-protected-resource"
TEMPLATE = '[tenants."*".plugins]\nmemory.storage = "1MiB"\nshowcase.storage = "1MiB"'
LOGOUT_EVENT = {"http://schemas.openid.net/event/backchannel-logout": {}}


class Host:
    """A Toolbay and the mock issuer that it trusts."""

    def __init__(self, bay, issuer, url):
        self.bay, self.issuer, self.url = bay, issuer, url

    def request(self, claims, method="tools/list", **params):
        return post(self.url, method, key=self.issuer.token(**claims), **params)

    def tools(self, claims):
        response = self.request(claims)
        assert response.status_code == 200, response.text
        return {tool["name"] for tool in response.json()["result"]["tools"]}

    def caller(self, claims, tool="showcase_whoami"):
        """The tenant and subject whom the audit log names for a call with this token."""
        lines_before = len(self.bay.audit())
        response = self.request(claims, "tools/call", name=tool)
        assert response.status_code == 200 and not response.json()["result"]["isError"], response.text
        line = self.bay.audit(at_least=lines_before + 1)[-1]
        return line["tenant"], line["subject"]

    def refusal(self, claims):
        response = self.request(claims)
        assert response.status_code == 401, response.text
        assert 'error="invalid_token"' in response.headers["www-authenticate"]
        return response.json()["error"]["message"]

    def get(self, path):
        return httpx.get(self.url + path, trust_env=False)


@pytest.fixture
def host(bay):
    """Starts a host with a `[http.oauth]` table, whose issuer is replaced by a mock with the same path."""
    issuers = []

    def start(oauth, url=PUBLIC_URL, tenants=TEMPLATE, uses_rsa=True):
        named = tomllib.loads(oauth)["http"]["oauth"]["issuer"]
        issuer = Issuer(urlsplit(named).path, uses_rsa)
        issuers.append(issuer)
        issuer.audience = f"{url}/mcp"
        oauth = oauth.replace(f'issuer = "{named}"', f'issuer = "{issuer.name}"')
        bay.install("memory", "showcase").configure(f'[http]\nurl = "{url}"\n{oauth}\n{tenants}')
        return Host(bay, issuer, bay.listen())

    yield start
    for issuer in issuers:
        issuer.shutdown()
        issuer.server_close()


def documented(heading):
    page = (ROOT / "docs/oauth.md").read_text()
    return re.search(rf"^### {heading}\n\n```toml\n(.*?)```", page, re.MULTILINE | re.DOTALL)[1]


def plain(settings=""):
    return f'[http.oauth]\nissuer = "https://login.example.com"\ntenant-claim = "org"\n{settings}'


def test_keycloak(host):
    keycloak = host(documented("Keycloak"))
    common = {"org": None, "aud": [RESOURCE, "account"], "azp": "client", "sid": "s", "organization": ["acme"]}
    access = common | {"typ": "Bearer", "scope": "openid organization"}
    for differences in [
        {},
        {"organization": {"acme": {}}},
        {"organization": {"acme": {"id": "42c3e46f", "plan": ["gold"]}}},
        {"header_type": "at+jwt"},
        # Before version 25, access tokens had the nonce too.
        {"nonce": "n"},
    ]:
        assert keycloak.caller(access | differences) == ("acme", "ann")
    for claims, why in [
        (access | {"organization": ["acme", "globex"]}, "several tenants"),
        (access | {"organization": {"acme": {}, "globex": {}}}, "several tenants"),
        (access | {"organization": {}}, "names no tenant"),
        (access | {"typ": "DPoP", "cnf": {"jkt": "thumbprint"}}, "`cnf`"),
        (access | {"cnf": {"x5t#S256": "thumbprint"}}, "`cnf`"),
        (common | {"typ": "ID"}, "ID token"),
        (access | {"typ": "Refresh"}, "another purpose"),
        (access | {"typ": "Offline"}, "another purpose"),
        (common | {"typ": "Logout", "events": LOGOUT_EVENT, "header_type": "logout+jwt"}, "another purpose"),
    ]:
        assert why in keycloak.refusal(claims), claims


ENTRA_V2 = {"org": None, "ver": "2.0", "aud": "APP_ID", "tid": "DIRECTORY_ID", "oid": "object", "sub": "pairwise"}
ENTRA_V1 = ENTRA_V2 | {"ver": "1.0", "iss": "https://sts.windows.net/DIRECTORY_ID/"}


@pytest.mark.parametrize(
    "version, client",
    [
        (ENTRA_V2, {"azp": "client"}),
        (ENTRA_V1, {"appid": "client"}),
        (ENTRA_V1 | {"aud": "api://APP_ID"}, {"appid": "client"}),
    ],
)
def test_entra_signs_in_users_and_apps(host, version, client):
    entra = host(documented("Microsoft Entra ID"))
    user = version | client | {"scp": "Notes.Read"}
    app = version | client | {"roles": ["Notes.Read.All"]}
    for claims in [user, app]:
        assert entra.caller(claims, "memory_read_graph") == ("DIRECTORY_ID", "object")
        assert entra.tools(claims) == {"memory_read_graph"}
        assert entra.request(claims, "tools/call", name="memory_create_entities").status_code == 403
    assert "memory_create_entities" in entra.tools(user | {"scp": "Notes.Read Notes.Write"})

    # A user's roles give a client nothing that it was not allowed, and a role is not the scope of the same name.
    for claims in [app | {"scp": "Other"}, app | {"roles": ["Notes.Write"]}, app | {"roles": None}]:
        assert entra.request(claims).status_code == 403, claims
    assert "ID token" in entra.refusal(version | {"roles": ["Notes.Read.All"]})
    assert "another issuer" in entra.refusal(user | {"iss": "https://sts.windows.net/OTHER_DIRECTORY/"})
    assert "audience" in entra.refusal(user | {"aud": "api://OTHER_APP"})


def test_entras_clients_are_told_the_full_names_of_scopes_and_no_roles(host):
    entra = host(documented("Microsoft Entra ID"))
    scopes = ["api://APP_ID/Notes.Read", "api://APP_ID/Notes.Write"]
    assert entra.get(f"{WELL_KNOWN}/mcp").json()["scopes_supported"] == scopes
    reader = ENTRA_V2 | {"azp": "client", "scp": "Notes.Read"}
    for response in [post(entra.url, "ping"), entra.request(reader, "tools/call", name="memory_create_entities")]:
        assert f'scope="{" ".join(scopes)}"' in response.headers["www-authenticate"]


def test_auth0(host):
    auth0 = host(documented("Auth0"))
    common = {"org": None, "sub": "auth0|1", "https://example.com/app": {"org": "acme"}}
    access = common | {"aud": [RESOURCE, "https://example.auth0.com/userinfo"], "scope": "openid"}
    assert auth0.caller(access | {"azp": "client"}) == ("acme", "auth0|1")
    assert auth0.caller(access | {"client_id": "client", "header_type": "at+jwt"}) == ("acme", "auth0|1")
    assert auth0.caller(common | {"sub": "id@clients", "gty": "client-credentials"}) == ("acme", "id@clients")
    assert "audience" in auth0.refusal(common | {"aud": "client", "sid": "s"})
    assert "ID token" in auth0.refusal(common | {"nonce": "n", "sid": "s"})
    assert "another purpose" in auth0.refusal(common | {"events": LOGOUT_EVENT, "sid": "s"})


def test_okta(host):
    okta = host(documented("Okta"))
    common = {"header_type": None, "ver": 1, "sub": "ann@example.com", "uid": "00u1"}
    access = common | {"jti": "AT.x", "cid": "client", "scp": ["openid"]}
    assert okta.caller(access) == ("acme", "00u1")
    assert okta.caller(access | {"header_type": "application/okta-internal-at+jwt"}) == ("acme", "00u1")
    assert "ID token" in okta.refusal(common | {"jti": "ID.x", "amr": ["pwd"], "at_hash": "h"})


def test_cognito(host):
    cognito = host(documented("Amazon Cognito"))
    common = {"header_type": None, "org": None, "event_id": "e", "origin_jti": "j"}
    access = common | {"token_use": "access", "client_id": "client", "scope": f"openid {RESOURCE}/read"}
    assert cognito.caller(access, "memory_read_graph") == ("ann", "ann")
    assert "no `aud`" in cognito.refusal(access | {"aud": None})
    assert "ID token" in cognito.refusal(common | {"token_use": "id"})


def test_google(host):
    google = host(documented("Google"), tenants=tenant("1120", 'plugins.showcase.storage = "1MiB"'))
    account = {"org": None, "sub": "1120", "azp": "1120", "email": "ci@project.iam.gserviceaccount.com"}
    assert google.caller(account) == ("1120", "1120")
    assert google.request(account | {"sub": "9999"}).status_code == 403
    assert "ID token" in google.refusal(account | {"at_hash": "h"})
    opaque = post(google.url, "tools/list", key="ya29.opaque")
    assert opaque.status_code == 401 and "no signed JWT" in opaque.text


@pytest.mark.parametrize("accepts_id_tokens", [False, True])
def test_any_one_sign_of_another_kind_is_enough(host, accepts_id_tokens):
    site = host(plain(f"accept-id-tokens = {json.dumps(accepts_id_tokens)}"))
    for claims in [{}, {"header_type": None}, {"typ": "JWT"}, {"nonce": "n", "scope": "openid"}]:
        assert site.request(claims).status_code == 200, claims
    for claims in [{"typ": "ID"}, {"token_use": "id"}, {"at_hash": "h"}, {"c_hash": "h"}, {"nonce": "n"}]:
        assert site.request(claims).status_code == (200 if accepts_id_tokens else 401), claims
    for claims in [
        {"header_type": "logout+jwt"},
        {"header_type": "secevent+jwt"},
        {"header_type": "oauth-id-jag+jwt"},
        {"events": LOGOUT_EVENT},
        {"token_type": "refresh_token"},
    ]:
        assert "another purpose" in site.refusal(claims), claims
    assert "`cnf`" in site.refusal({"cnf": {"jkt": "thumbprint"}})


def test_an_issuer_behind_a_firewall_that_wants_a_user_agent(host):
    def behind_firewall(page):
        return lambda request: page(request) if request.headers.get("user-agent") else (403, {}, "")

    site = host(plain())
    site.issuer.pages = {path: behind_firewall(page) for path, page in site.issuer.pages.items()}
    assert site.request({}).status_code == 200
    assert all(request["headers"]["user-agent"].startswith("toolbay/") for request in site.issuer.requests)


@pytest.mark.parametrize("uses_rsa, number", [(True, "n"), (True, "e"), (False, "x")])
def test_a_number_in_a_key_may_have_a_leading_zero(host, uses_rsa, number):
    site = host(plain(), uses_rsa=uses_rsa)
    [key] = site.issuer.public_keys()
    signed = b"\0" + base64.urlsafe_b64decode(key[number] + "==")
    site.issuer.pages["/jwks"] = reply({"keys": [key | {number: base64.urlsafe_b64encode(signed).decode()}]})
    assert site.request({}).status_code == 200


@pytest.mark.parametrize("endpoint", ["/mcp", "/mcp/", "/sse"])
def test_the_metadata_of_a_url_with_a_path(host, endpoint):
    site = host(plain(), url="https://example.com/team/tools")
    resource = f"https://example.com/team/tools{endpoint}"
    challenge = site.get(endpoint).headers["www-authenticate"]
    assert f'resource_metadata="https://example.com/team/tools{WELL_KNOWN}{endpoint}"' in challenge
    # The first is RFC 9728's. The others are the challenge's, from a proxy that keeps the path or takes it off.
    for path in [f"{WELL_KNOWN}/team/tools{endpoint}", f"/team/tools{WELL_KNOWN}{endpoint}", WELL_KNOWN + endpoint]:
        assert site.get(path).json()["resource"] == resource
    assert site.get(f"{WELL_KNOWN}/team/other{endpoint}").status_code == 404
    assert site.request({"aud": resource}).status_code == 200


def test_removing_the_last_tenant_shuts_out_its_tokens(bay, host):
    site = host(plain())
    assert site.request({}).status_code == 200
    bay.configure(bay.config.read_text().replace(TEMPLATE, ""))
    eventually(lambda: site.request({}).status_code == 403)
    assert post(site.url, "tools/list").status_code == 401


@pytest.mark.parametrize(
    "setting, error",
    [("audience = []", "a list of at least one"), ('scope-prefix = "api://app/"', "needs a scope")],
)
def test_a_setting_that_no_token_could_meet_is_refused(bay, setting, error):
    bay.configure(f'[http]\nurl = "{PUBLIC_URL}"\n{plain(setting)}\n{TEMPLATE}')
    assert error in bay.run("check", status=2).stderr
