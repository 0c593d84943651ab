"""What is particular to the two HTTP transports."""

import socket
import time
from http.client import HTTPResponse

import httpx
import pytest
import trustme
import yaml
from harness import MODERN, ROOT, RpcError, eventually, post, tenant, text
from harness.services import nginx
from harness.wires import events, mirrored

HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-11-25", "capabilities": {}},
}
PING = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
BEHIND_A_PROXY = 'http = { url = "https://tools.example", allow-anonymous = true }'


@pytest.fixture
def web(bay):
    with httpx.Client(trust_env=False, verify=False, timeout=60) as http:

        def start(config=""):
            http.base_url = bay.install("showcase", config=config).listen()
            return http

        yield start


def session(http):
    return {"mcp-session-id": http.post("/mcp", json=HELLO).headers["mcp-session-id"]}


def test_health_checks_answer_to_any_host(web):
    http = web()
    assert [http.get(path, headers={"host": "10.0.0.1"}).status_code for path in ("/healthz", "/readyz")] == [200, 200]


@pytest.mark.parametrize(
    "config, headers, status",
    [
        ("", {"origin": "http://localhost:6274"}, 200),
        ("", {"origin": "http://[::1]:1", "host": "localhost:1"}, 200),
        ("", {"origin": "https://evil.example"}, 403),
        ("", {"origin": "http://localhost.evil.example"}, 403),
        ("", {"origin": "null"}, 403),
        ("", {"host": "evil.example"}, 403),
        ("", {"host": "127.0.0.1.evil.example:80"}, 403),
        (BEHIND_A_PROXY, {"host": "tools.example"}, 200),
        (BEHIND_A_PROXY, {"host": "evil.example"}, 403),
        ('http.origins = ["https://app.example"]', {"origin": "https://app.example"}, 200),
        ('http.origins = ["https://app.example"]', {"origin": "http://app.example"}, 403),
        ('http.origins = ["https://app.example"]', {"origin": "http://localhost"}, 403),
    ],
)
def test_origin_and_host_are_checked_on_every_endpoint(web, config, headers, status):
    http = web(config)
    response = http.post("/mcp", json=PING, headers=headers)
    assert response.status_code == status
    assert response.headers.get("access-control-allow-origin") == (headers.get("origin") if status == 200 else None)
    with http.stream("GET", "/sse", headers=headers) as stream:
        assert stream.status_code == status
    assert http.post("/message?sessionId=x", json=PING, headers=headers).status_code == (404 if status == 200 else 403)


def test_a_browser_can_preflight_and_read_the_session(web):
    http, origin = web(), {"origin": "http://localhost:6274"}
    asked = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "mcp-session-id,mcp-param-region",
    }
    allowed = http.options("/mcp", headers=origin | asked).headers
    assert allowed["access-control-allow-headers"] == "mcp-session-id,mcp-param-region"
    assert "POST" in allowed["access-control-allow-methods"]
    assert "mcp-session-id" in http.post("/mcp", json=HELLO, headers=origin).headers["access-control-expose-headers"]


def test_only_json_is_taken(web):
    response = web().post("/mcp", content=b"{}", headers={"content-type": "text/plain"})
    assert (response.status_code, "Content-Type: application/json" in response.text) == (415, True)


@pytest.mark.parametrize(
    "config, target, headers, status",
    [
        ("", "POST /mcp", {"host": "evil.example"}, 403),
        ("", "POST /mcp", {"origin": "https://evil.example"}, 403),
        ("", "POST /mcp", {"content-type": "text/plain"}, 415),
        ("", "POST /mcp", {"content-type": "text/plain", "origin": "http://localhost"}, 415),
        ("", "POST /mcp", {"content-length": 17 << 20}, 413),
        ("", "PUT /mcp", {}, 405),
        ("", "POST /message?sessionId=x", {}, 404),
        ("", "POST /elsewhere", {}, 404),
        ("", "GET /healthz", {}, 200),
        ("[tenants.a]", "POST /mcp", {}, 401),
    ],
)
def test_an_answer_ahead_of_the_body_closes_the_connection_openly(web, config, target, headers, status):
    url = web(config).base_url
    headers = {"host": "localhost", "content-type": "application/json", "content-length": 8 << 20} | headers
    head = f"{target} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n"
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        connection.sendall(head.encode())
        response = HTTPResponse(connection)
        response.begin()
        response.read()
        assert (response.status, response.getheader("connection")) == (status, "close")
        connection.sendall(bytes(headers["content-length"]))
        assert connection.recv(1) == b""


def test_a_request_that_was_read_whole_keeps_its_connection(web):
    http = web()
    json = {"content-type": "application/json"}
    responses = [
        http.post("/mcp", json=PING),
        http.post("/mcp", content=b"{", headers=json),
        http.post("/mcp", content=iter([b"{", b"]"]), headers=json),
        http.get("/elsewhere"),
        http.get("/healthz"),
    ]
    assert [response.status_code for response in responses] == [200, 400, 400, 404, 200]
    assert len({response.extensions["network_stream"] for response in responses}) == 1


def test_a_session_ends_when_deleted(web):
    http = web()
    headers = session(http)
    assert http.post("/mcp", json=PING, headers=headers).status_code == 200
    assert http.post("/mcp", json=PING, headers=headers | {"mcp-protocol-version": "1999-01-01"}).status_code == 400
    assert http.post(f"/message?sessionId={headers['mcp-session-id']}", json=PING).status_code == 404
    assert http.delete("/mcp", headers=headers).status_code == 200
    assert http.post("/mcp", json=PING, headers=headers).status_code == 404
    assert (http.get("/mcp").status_code, http.delete("/mcp").status_code) == (405, 405)


def test_an_unknown_session_has_the_code_on_which_clients_reconnect(web):
    http = web()
    headers = session(http)
    http.delete("/mcp", headers=headers)
    responses = [
        http.post("/mcp", json=PING, headers=headers),
        http.get("/mcp", headers=headers),
        http.delete("/mcp", headers=headers),
        http.post("/message?sessionId=gone", json=PING),
    ]
    assert [(response.status_code, response.json()["error"]["code"]) for response in responses] == [(404, -32001)] * 4
    assert responses[0].json()["id"] == PING["id"]


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_a_bad_revision_is_refused_without_a_body_too(web, method):
    http = web()
    headers = session(http)
    with http.stream(method, "/mcp", headers=headers | {"mcp-protocol-version": "1999-01-01"}) as refused:
        assert refused.status_code == 400
        refused.read()
        assert refused.json()["error"]["code"] == -32022
    with http.stream(method, "/mcp", headers=headers | {"mcp-protocol-version": "2025-11-25"}) as served:
        assert served.status_code == 200


def test_an_endpoint_may_end_in_a_slash(web):
    http = web()
    headers = {"mcp-session-id": http.post("/mcp/", json=HELLO).headers["mcp-session-id"]}
    assert http.post("/mcp/", json=PING, headers=headers).json()["result"] == {}
    with http.stream("GET", "/mcp/", headers=headers) as stream:
        assert stream.headers["content-type"] == "text/event-stream"
    assert http.delete("/mcp/", headers=headers).status_code == 200
    with http.stream("GET", "/sse/") as stream:
        assert next(events(stream))[0] == "endpoint"
    assert http.post("/mcp/", json=PING, headers={"host": "evil.example"}).status_code == 403


def test_sessions_are_capped_and_only_idle_ones_expire(web):
    http = web('http = { sessions = 2, session-timeout = "2s" }')
    streaming = session(http)
    with http.stream("GET", "/mcp", headers=streaming):
        idle = session(http)
        full = http.post("/mcp", json=HELLO)
        assert (full.status_code, full.headers["retry-after"], full.json()["id"]) == (503, "1", 1)
        assert http.get("/sse").status_code == 503
        eventually(lambda: http.post("/mcp", json=HELLO).status_code == 200)
        assert [http.post("/mcp", json=PING, headers=each).status_code for each in (idle, streaming)] == [404, 200]


def test_sessions_do_not_keep_out_a_stateless_listener(bay, web):
    http = web("http.sessions = 1")
    session(http)
    client = bay.connect("http", url=str(http.base_url))
    client.follow()
    bay.install("echo")
    assert "io.modelcontextprotocol/subscriptionId" in client.notice("tools/list_changed")["_meta"]


def test_a_batch_cannot_claim_the_stateless_revision(web):
    response = web().post("/mcp", json=[PING], headers={"mcp-protocol-version": MODERN})
    assert (response.status_code, response.json()["error"]["code"]) == (400, -32602)


def test_a_closed_sse_stream_frees_its_session(web):
    http = web("http.sessions = 1")
    with http.stream("GET", "/sse") as stream:
        _, endpoint = next(events(stream))
    eventually(lambda: http.post(endpoint, json=PING).status_code == 404)
    assert http.post("/mcp", json=HELLO).status_code == 200


def test_quiet_streams_have_heartbeats(web):
    http = web('http.heartbeat = "50ms"')
    with http.stream("GET", "/sse") as stream:
        assert [name for (name, _), _ in zip(events(stream), range(3), strict=False)] == ["endpoint", ":", ":"]
    slow = {**PING, "method": "tools/call", "params": {"name": "showcase_slow", "arguments": {"seconds": 0.5}}}
    with http.stream("POST", "/mcp", json=slow) as stream:
        names = [name for name, _ in events(stream)]
    assert (names[0], names[-1]) == (":", "message")
    assert (
        text(http.post("/mcp", json=slow, headers={"accept": "application/json"}).json()["result"]) == "done for nobody"
    )


def test_a_change_made_between_streams_still_arrives(bay, web):
    http = web()
    headers = session(http)
    bay.install("echo").logged('loaded plugin="echo"')
    with http.stream("GET", "/mcp", headers=headers) as stream:
        assert "tools/list_changed" in next(data for name, data in events(stream) if name == "message")


@pytest.mark.parametrize(
    "changed, arguments, status",
    [
        ({"mcp-param-region": "eu"}, {"region": "eu"}, 200),
        ({"mcp-param-region": "=?base64?w6k=?=", "mcp-param-shard": "7.0"}, {"region": "é", "shard": 7}, 200),
        ({}, {"region": "eu"}, 400),
        ({"mcp-param-region": "us"}, {"region": "eu"}, 400),
        ({"mcp-param-region": "eu", "mcp-param-shard": "1"}, {"region": "eu"}, 400),
        ({"mcp-param-region": "=?base64?w6k?="}, {"region": "é"}, 400),
        ({"mcp-param-region": "eu", "mcp-name": "showcase_add"}, {"region": "eu"}, 400),
        ({"mcp-param-region": "eu", "mcp-method": "tools/list"}, {"region": "eu"}, 400),
        ({"mcp-param-region": "eu", "mcp-protocol-version": "2025-11-25"}, {"region": "eu"}, 400),
    ],
)
def test_headers_must_agree_with_the_body(bay, changed, arguments, status):
    client = bay.install("showcase").connect("http")
    message = client.message("tools/call", name="showcase_route", arguments=arguments)
    response = client.wire.http.post("/mcp", json=message, headers=mirrored(message) | changed)
    assert response.status_code == status
    if status == 200:
        assert text(response.json()["result"]).startswith(arguments["region"])
    else:
        assert response.json()["error"]["code"] == -32020


def test_stateless_errors_have_their_statuses(bay):
    client = bay.install("showcase").connect("http")
    for message, status, code in [
        (client.message("nothing/here"), 404, -32601),
        (client.message("tools/call", name="showcase_sign_in"), 400, -32021),
        (client.message("tools/call", name="nothing"), 200, -32602),
        (PING, 400, -32602),
    ]:
        response = client.wire.http.post(
            "/mcp", json=message, headers={"mcp-protocol-version": MODERN} | mirrored(message)
        )
        assert (response.status_code, response.json()["error"]["code"], response.json()["id"]) == (
            status,
            code,
            message["id"],
        )


def test_closing_a_stream_cancels_only_a_stateless_request(bay, era):
    client = bay.install("rogue", config='limits = { calls = 1, queue = 0, timeout = "10m" }').connect("http", era)
    message = client.message("tools/call", name="rogue_spin", _meta={"progressToken": 1})
    headers = mirrored(message) or {"mcp-session-id": client.wire.session}
    with client.wire.http.stream("POST", "/mcp", json=message, headers=headers) as stream:
        next(events(stream))
    probe = client.message("tools/call", name="rogue_count")

    def status():
        return client.wire.http.post("/mcp", json=probe, headers=mirrored(probe)).status_code

    if not client.modern:
        time.sleep(0.3)
        assert status() == 503
        client.notify("notifications/cancelled", requestId=message["id"])
    eventually(lambda: status() == 200)


def test_an_address_beyond_loopback_is_refused(bay):
    assert "only on loopback" in bay.run("serve", "--http", "0.0.0.0:0", status=2).stderr


@pytest.mark.parametrize("path", ["", "/tools"])
def test_the_kubernetes_service_is_served_under_its_own_name(bay, postgres, path):
    config_map, _, service = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    config = config_map["data"]["toolbay.toml"]
    for in_the_cluster, here in [
        ("/usr/local/share/toolbay/standard", str(ROOT / "target/plugins")),
        ("0.0.0.0:9420", "127.0.0.1:0"),
        ("tools.example.com", f"tools.example.com{path}"),
    ]:
        assert in_the_cluster in config
        config = config.replace(in_the_cluster, here)
    bay.env |= {"DATABASE_URL": postgres.new_database(), "TOOLBAY_SECRETS_KEY": "k" * 32}
    key = bay.configure(config).run("key", "add", "acme", "ci").stdout.strip()
    name = f"{service['metadata']['name']}:{service['spec']['ports'][0]['port']}"
    with httpx.Client(base_url=bay.listen(), headers={"host": name}, trust_env=False, timeout=60) as http:
        assert http.post("/mcp", json=PING).status_code == 401
        http.headers["authorization"] = f"Bearer {key}"
        assert http.post("/mcp", json=PING).status_code == 200
        assert http.post("/mcp", json=PING, headers={"origin": "https://evil.example"}).status_code == 403
        with http.stream("GET", "/sse") as stream:
            messages = events(stream)
            _, endpoint = next(messages)
            assert endpoint.startswith(f"{path}/message?")
            assert http.post(endpoint, json=PING).status_code == 202
            assert '"result"' in next(messages)[1]
    # Only the replica that has the stream knows the session.
    assert service["spec"]["sessionAffinity"] == "ClientIP"


@pytest.mark.parametrize(
    "config, advice",
    [
        ('http.url = "https://tools.example"', "allow-anonymous"),
        ('http.url = "http://10.0.0.5:8420"', "toolbay key add"),
        ('http.tls = { cert = "~/tls.pem", key = "~/tls.pem" }', "http.tls"),
        ('http = { url = "http://localhost", oauth.issuer = "http://localhost" }', '[tenants."*"]'),
    ],
)
def test_a_public_host_does_not_start_without_tenants(bay, config, advice):
    trustme.CA().issue_cert("tools.example").private_key_and_cert_chain_pem.write_to_path(bay.home / "tls.pem")
    bay.install("echo", config=config)
    assert advice in bay.run("serve", "--http", "0", status=2).stderr
    # The operator's own commands still work, so that a tenant can be added.
    assert bay.run("call", "echo", "message=hi").stdout == "hi\n"
    key = bay.run("key", "add", "acme", "ci").stdout.strip()
    url = bay.listen()
    assert [post(url, "tools/list", key=each).status_code for each in (key, None)] == [200, 401]


@pytest.mark.parametrize("config", [BEHIND_A_PROXY, 'http.url = "http://localhost:3000"'])
def test_a_host_without_tenants_starts_if_it_is_local_or_a_proxy_authenticates(web, config):
    assert web(config).post("/mcp", json=PING).status_code == 200


def test_an_empty_table_of_tenants_serves_nobody(web):
    http = web('http.url = "https://tools.example"\n[tenants]')
    assert http.post("/mcp", json=PING, headers={"host": "tools.example"}).status_code == 401


@pytest.mark.parametrize("before", ["", BEHIND_A_PROXY])
def test_a_reload_that_makes_a_host_public_closes_it(bay, before):
    url = bay.install("showcase", config=before).listen()
    client = bay.connect("http", url=url)
    running = client.begin("showcase_slow", seconds=600)
    bay.configure('http.url = "https://tools.example"')
    with pytest.raises(RpcError, match="revoked"):
        client.result(running)
    refused = post(url, "tools/list")
    assert refused.status_code == 401 and "toolbay key add" in refused.text
    bay.configure(BEHIND_A_PROXY)
    eventually(lambda: post(url, "tools/list").status_code == 200)


def test_anonymous_requests_cannot_be_allowed_beside_tenants(bay):
    bay.configure(f"{BEHIND_A_PROXY}\n{tenant('acme', '', 'ci')}")
    assert "http.allow-anonymous is for a host with no tenants" in bay.run("serve", "--http", "0", status=2).stderr


@pytest.mark.parametrize("config, status", [("", 401), ("http.allow-anonymous = true", 200)])
def test_a_proxy_that_the_config_does_not_name_opens_nothing(bay, web, config, status):
    http = web(config)
    for header in ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"]:
        assert http.post("/mcp", json=PING, headers={header: "x"}).status_code == status
    replica = str(http.base_url).rstrip("/")
    with nginx(bay.folder, [replica, replica], trustme.CA().issue_cert("localhost")) as proxy:
        assert post(proxy, "tools/list").status_code == status
