"""A user who comes with an issuer's token proves at that issuer whose browser it is."""

import base64
import json

import pytest
from harness import text
from harness.hosted_sign_in import PLUGINS, PUBLIC, TENANTS
from harness.issuer import Issuer, reply
from harness.provider import approve

TEMPLATE = f'[tenants."*"]\n{PLUGINS}\n'


class IssuerWithUser(Issuer):
    """It signs in whoever has the claims in `user`, and registers clients only if it `registers`."""

    def __init__(self):
        super().__init__()
        self.audience, self.user, self.registers = f"{PUBLIC}/mcp", {}, True

    def token(self, **claims):
        return super().token(**self.user | claims)

    def metadata(self, request):
        metadata = json.loads(super().metadata(request)[2]) | {"scopes_supported": ["offline_access"]}
        if not self.registers:
            del metadata["registration_endpoint"]
        return reply(metadata)

    def requests_for(self, path):
        return [request for request in self.requests if request["path"].split("?")[0] == path]


@pytest.fixture
def issuer():
    issuer = IssuerWithUser()
    yield issuer
    issuer.shutdown()
    issuer.server_close()


def top(issuer, more=""):
    settings = [f'issuer = "{issuer.url}"', 'tenant-claim = "org"', *filter(None, [more])]
    return f"http.oauth = {{ {', '.join(settings)} }}"


def test_the_same_subject_and_tenant_must_come_back_from_the_issuer(hosted, issuer, serve):
    hosted.addresses = serve(hosted.config(top(issuer), tenants=TENANTS + TEMPLATE))
    token = issuer.token()
    link = hosted.link_for(token)
    for other in {"sub": "bob"}, {"org": "initech"}:
        issuer.user, browser = other, hosted.browser()
        refused = browser.prove(link)
        assert refused.status == 403 and "made for another user" in refused.text
    # A key of the same name is another subject's.
    with_key = hosted.browser()
    with_key.prove(hosted.link_for(), "acme-ann")
    assert with_key.open(link).status == 403

    issuer.user = {}
    assert "For ann of acme" in browser.press(refused, "Continue with").text
    assert [grant.get("prompt") for grant in issuer.grants.values()] == [None, None, "login"]
    browser.sign_in(link)
    assert hosted.account_of(hosted.client(token, replica=1)) == "ann"
    assert "must sign in" in text(hosted.client().request("tools/call", **hosted.api_call))
    [registration] = issuer.requests_for("/register")
    assert json.loads(registration["body"])["redirect_uris"] == [f"{PUBLIC}/sign-in/issuer"]


def test_the_issuers_answer_works_only_in_its_own_browser_and_is_checked_as_any_token(hosted, issuer):
    link, browser = hosted.start(top=top(issuer), tenants=TEMPLATE).link_for(issuer.token()), hosted.browser()
    answer = approve(browser.press(browser.open(link), "Continue with", follow=False).response.headers["location"])
    victim = hosted.browser()
    victim.press(victim.open(link), "Continue with", follow=False)
    assert victim.open(answer).status == 403 and issuer.requests_for("/token") == []
    issuer.user = {"exp": 1}
    assert "the token is not valid: it has expired" in browser.open(answer).text
    assert "Confirm who you are" in browser.open(link).text


def test_the_operator_gives_a_client_where_the_issuer_registers_none(hosted, issuer):
    issuer.registers = False
    scopes = 'scopes = { use = ["*"] }'
    hosted.start(top=top(issuer, scopes), tenants=TEMPLATE)
    client = hosted.client(issuer.token(scope="use"))
    refusal = text(client.request("tools/call", **hosted.api_call))
    assert "the operator has not set that up" in refusal and "`client-id` under [http.oauth]" in refusal
    advice = f"Register a client at {issuer.url} with the redirect URI {PUBLIC}/sign-in/issuer"
    assert advice in hosted.bay.run("check", status=1).stdout

    (hosted.bay.config.parent / "secret").write_text("s3cret\n")
    own_client = f'{scopes}, client-id = "pages", client-secret = {{ file = "secret" }}'
    hosted.start(top=top(issuer, own_client), tenants=TEMPLATE)
    assert advice not in hosted.bay.run("check", status=None).stdout
    hosted.browser().sign_in(hosted.link_for(issuer.token(scope="use")))
    [grant] = issuer.grants.values()
    assert (grant["client_id"], grant["scope"], grant["resource"]) == ("pages", "use", f"{PUBLIC}/mcp")
    [exchange] = issuer.requests_for("/token")
    assert exchange["headers"]["authorization"] == f"Basic {base64.b64encode(b'pages:s3cret').decode()}"


def test_an_issuer_with_opaque_access_tokens_is_believed_by_its_id_token_if_the_config_accepts_those(hosted, issuer):
    issuer.pages["/token"] = lambda _: reply({"access_token": "opaque", "id_token": issuer.token(nonce="n")})
    hosted.start(top=top(issuer), tenants=TEMPLATE)
    assert hosted.browser().prove(hosted.link_for(issuer.token())).status == 401
    hosted.start(top=top(issuer, 'accept-id-tokens = true, client-scopes = ["openid"]'), tenants=TEMPLATE)
    hosted.browser().sign_in(hosted.link_for(issuer.token()))
    assert [grant.get("scope") for grant in issuer.grants.values()] == [None, "openid"]
