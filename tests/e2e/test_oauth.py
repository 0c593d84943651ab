"""Toolbay as an OAuth resource server, and TLS."""

import json
import os
import ssl
import time
from urllib.parse import parse_qsl, urlsplit

import anyio
import httpx
import mcp
import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric import ec
from harness import TASKS, RpcError, eventually, post, reach
from harness.issuer import Issuer
from harness.services import free_port
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

TEMPLATE = """
[tenants."*".plugins]
echo = {}
showcase.storage = "1MiB"
probe.write = [{ path = "~/data/{tenant}/{subject}", at = "/data" }]
"""
SCOPES = 'scopes = { talk = ["echo"], show = ["showcase_*"] }'


@pytest.fixture
def issuer():
    issuer = Issuer()
    yield issuer
    issuer.shutdown()
    issuer.server_close()


@pytest.fixture
def host(bay, issuer):
    def start(oauth="", tenants=TEMPLATE):
        port = free_port()
        issuer.audience = f"http://127.0.0.1:{port}/mcp"
        (bay.home / "data").mkdir()
        config = f'http.url = "http://127.0.0.1:{port}"\n[http.oauth]\nissuer = "{issuer.url}"\ntenant-claim = "org"'
        bay.install("echo", "showcase", "probe").configure(f"{config}\n{oauth}\n{tenants}")
        return bay.listen(port=port)

    return start


class Tokens:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_the_official_client_signs_in(host, issuer, mode):
    url, landed = host(SCOPES), {}

    async def browse(address):
        landed.update(parse_qsl(urlsplit(httpx.get(address, trust_env=False).headers["location"]).query))

    async def come_back():
        return AuthorizationCodeResult(**landed)

    async def whoami():
        about = OAuthClientMetadata(redirect_uris=["http://127.0.0.1/back"], token_endpoint_auth_method="none")
        auth = OAuthClientProvider(f"{url}/mcp", about, Tokens(), browse, come_back)
        async with (
            create_mcp_http_client(auth=auth) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
        ):
            return (await client.call_tool("showcase_whoami", {})).content[0].text

    seen = anyio.run(whoami)
    assert json.loads(seen).items() >= {"tenant": "acme", "subject": "ann"}.items()
    assert "eyJ" not in seen, "the token reached the plugin"
    assert issuer.grants["0"]["scope"] == "show talk"


def test_a_bad_token_gets_a_challenge_that_leads_to_the_issuer(host, issuer):
    url, now = host(), int(time.time())
    assert post(url, "tools/list", key=issuer.token()).status_code == 200
    for token, why in [
        (issuer.token(iss="https://other.example"), "another issuer"),
        (issuer.token(aud="https://other.example/mcp"), "audience"),
        (issuer.token(aud=None), "no `aud`"),
        (issuer.token(exp=now - 100), "expired"),
        (issuer.token(exp=now - 100.5), "expired"),
        (issuer.token(exp="soon"), "malformed"),
        (issuer.token(exp=None), "no `exp`"),
        (issuer.token(nbf=now + 100), "has not come"),
        (issuer.token(org=None), "`org`"),
        (issuer.token(org=["a", "b"]), "`org`"),
        (issuer.token(sub=""), "`sub`"),
        (issuer.token(algorithm="none"), "no signed JWT"),
        (issuer.token(key="k" * 32, algorithm="HS256"), "algorithm"),
        (issuer.token(key=ec.generate_private_key(ec.SECP256R1())), "no key of the issuer's"),
    ]:
        response = post(url, "tools/list", key=token)
        assert response.status_code == 401 and why in response.text, why
        assert 'error="invalid_token"' in response.headers["www-authenticate"]
    address = post(url, "ping").headers["www-authenticate"].split('resource_metadata="')[1].rstrip('"')
    metadata = httpx.get(address, trust_env=False).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (f"{url}/mcp", [issuer.url])


def test_keys_rotate(host, issuer):
    url, old = host(), issuer.token()
    assert post(url, "tools/list", key=old).status_code == 200
    issuer.rotate("second")
    eventually(lambda: post(url, "tools/list", key=issuer.token()).status_code == 200)
    assert post(url, "tools/list", key=old).status_code == 401
    assert sum(request["path"] == "/jwks" for request in issuer.requests) <= 3


def test_scopes_narrow_the_tools(bay, host, issuer):
    url = host(SCOPES)
    token = issuer.token(scope="talk openid")
    assert list(bay.connect("http", url=url, key=token).tools()) == ["echo"]
    refused = post(url, "tools/call", key=token, name="showcase_whoami")
    assert refused.status_code == 403
    assert 'error="insufficient_scope", scope="talk show"' in refused.headers["www-authenticate"]
    assert post(url, "tools/list", key=issuer.token(scope="openid")).status_code == 403


def test_the_instructions_name_only_the_plugins_that_a_token_s_scopes_open(bay, host, issuer):
    url = host(SCOPES)
    for scope, plugins in [("talk", ["echo"]), ("talk show", ["echo", "showcase"])]:
        instructions = bay.connect("http", url=url, key=issuer.token(scope=scope)).welcome["instructions"]
        assert [line.split()[1].rstrip(":") for line in instructions.splitlines()] == plugins


def test_no_name_in_a_token_leaves_its_folder_or_meets_another(bay, host, issuer):
    url = host()
    names = ["a", "A", "..", ".", "../a", "a/b", "a%2Fb", "%none", "é", "e\u0301", "a ", "a.", "{tenant}", "x" * 256]
    for name in names:
        for claims in [{"org": name, "sub": "s"}, {"org": "t", "sub": name}]:
            client = bay.connect("http", url=url, key=issuer.token(**claims))
            client.ok("probe_write", path="/data/f", text=name)
    files = [file.relative_to(bay.home / "data") for file in bay.folder.rglob("f")]
    assert {len(file.parts) for file in files} == {3}
    assert len({os.fspath(file).lower() for file in files}) == 2 * len(names)
    for claims in [{"org": "default"}, {"org": "*"}]:
        assert post(url, "tools/list", key=issuer.token(**claims)).status_code == 403


def test_a_claim_can_be_a_number(bay, host, issuer):
    bay.connect("http", url=host(), key=issuer.token(org=42, sub=7)).ok("probe_write", path="/data/f", text="")
    assert (bay.home / "data/42/7/f").exists()


def test_a_stream_ends_with_its_token(bay, host, issuer):
    client = bay.connect("http", url=host(), key=issuer.token(exp=int(time.time()) - 21.5, nbf=1.5))
    client.follow()
    assert eventually(lambda: client.wire.streams == 0)


def test_tls_takes_a_renewed_certificate(bay):
    def renew():
        authority, trust = trustme.CA(), ssl.create_default_context()
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(bay.home / "tls.pem")
        authority.configure_trust(trust)
        return trust

    trust = renew()
    url = bay.install("echo", config='http.tls = { cert = "~/tls.pem", key = "~/tls.pem" }').listen()
    assert url.startswith("https://") and bay.connect("http", url=url).ok("echo", message="hi") == "hi"
    assert httpx.get(f"{url}/healthz", verify=trust, trust_env=False).text == "ok\n"
    assert httpx.get(f"{url}/healthz", verify=renew(), trust_env=False).text == "ok\n"


def test_only_a_change_that_takes_from_a_token_ends_its_calls(bay, host, issuer):
    client = bay.connect("http", url=(url := host(SCOPES)), key=issuer.token(scope="show"), capabilities=TASKS)
    task = client.call("showcase_slow", seconds=600)["taskId"]
    bay.configure(bay.config.read_text().replace("scopes = {", 'scopes = { more = ["probe_*"],'))
    eventually(lambda: "more" in httpx.get(f"{url}/.well-known/oauth-protected-resource").text)
    assert client.request("tasks/get", taskId=task)["status"] == "working"
    bay.configure(bay.config.read_text().replace('"showcase_*"', '"showcase_add"'))
    # A request that is in flight at the reload would end with the task.
    eventually(lambda: '"outcome":"refused"' in bay.audit_file.read_text())
    with pytest.raises(RpcError, match="no such task"):
        client.request("tasks/get", taskId=task)
    bay.configure(bay.config.read_text().replace('"showcase_add"', '"showcase_*"'))
    eventually(lambda: "showcase_slow" in client.tools())
    reach(client, task, status="failed")
