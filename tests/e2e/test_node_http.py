"""`node:http`, `undici` and the packages on top of them work, and what needs a socket says so."""

import json
import ssl

import pytest
import trustme
from harness.node import connect_to_script, run_in_toolbay
from harness.web_scripts import assert_prints_as_in_node, lines_in_toolbay

CLIENTS = ["axios", "node-fetch", "cross-fetch", "got", "gaxios", "ky", "superagent", "typed-rest-client"]
OTHER_PACKAGES = ["eventsource", "openai", "http2-wrapper", "undici-6", "express", "hono"]


def test_node_http_gives_the_same_requests_and_events_as_in_node(tmp_path):
    assert_prints_as_in_node(tmp_path, "http")


def test_undici_is_replaced_by_something_that_behaves_like_it(tmp_path):
    assert_prints_as_in_node(tmp_path, "undici", has_packages=True)


@pytest.mark.parametrize("package", CLIENTS + OTHER_PACKAGES)
def test_a_package_works_as_in_node(tmp_path, package):
    assert_prints_as_in_node(tmp_path, "clients", has_packages=True, CLIENT=package)


def test_a_proxy_is_passed_over(tmp_path):
    assert lines_in_toolbay(tmp_path, "proxies", has_packages=True) == ["axios 200", "agent 200", "undici 200"]


def test_what_needs_a_socket_fails_by_name(tmp_path):
    actions = {
        "http.Server": "listen on a socket (http.Server.listen)",
        "net.Server": "listen on a socket (net.Server.listen)",
        "net.connect": "open a raw connection to 127.0.0.1:8001 (net.Socket.connect)",
        "tls.connect": "open a raw connection to 127.0.0.1:8001 (net.Socket.connect)",
        "http2.connect": "open a raw connection to http://127.0.0.1:8001 (http2.connect)",
        "dns.resolve": "ask a name server about localhost over a raw connection (dns.resolveTxt)",
        "upgrade": "open a raw connection to 127.0.0.1:8001 (an upgrade to websocket)",
        "socketPath": "open a raw connection to /missing.sock (http.request with socketPath)",
        "certificate": "present a client certificate to 127.0.0.1:8001 (https.request with cert or pfx)",
        "WebSocket": "open a raw connection to 127.0.0.1:8001 (WebSocket)",
    }
    expected = [f'{name} "The sandbox cannot {action}."' for name, action in actions.items()]
    assert lines_in_toolbay(tmp_path, "refusals") == expected


# Each of these prints the status and body of a response, or else the code and message of its error.
REQUESTS = {
    "fetch": """
        print(await fetch(url, { headers }).then(
            async (response) => [response.status, await response.text()],
            ({ cause }) => [cause.code, cause.message],
        ));
    """,
    "node:https": """
        const request = require(url.split(':')[0]).get(url, { headers });
        print(await require('events').once(request, 'response').then(
            async ([response]) => [response.statusCode, await require('stream/consumers').text(response)],
            (error) => [error.code, error.message],
        ));
    """,
}


@pytest.fixture(params=REQUESTS)
def get(request):
    def send(client, url, headers="{}"):
        source = f"const url = {json.dumps(url)}; const headers = {headers}; {REQUESTS[request.param]}"
        return run_in_toolbay(client, source)[0]

    return send


def test_a_bad_certificate_gives_the_code_that_node_gives(bay, mock, get):
    def site(authority, name):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        return mock({"/": (200, {}, "hello")}, context).url

    authority = trustme.CA()
    authority.cert_pem.write_to_path(bay.folder / "roots.pem")
    bay.env["SSL_CERT_FILE"] = str(bay.folder / "roots.pem")
    client = connect_to_script(bay, 'network = ["localhost:*"]')
    assert get(client, site(authority, "localhost")) == [200, "hello"]
    assert get(client, site(trustme.CA(), "localhost"))[0] == "UNABLE_TO_VERIFY_LEAF_SIGNATURE"
    assert get(client, site(authority, "other.test"))[0] == "ERR_TLS_CERT_ALTNAME_INVALID"


def test_a_host_that_is_not_granted_gives_an_error_that_says_so(bay, mock, get):
    site = mock({})
    message = f"connect EACCES 127.0.0.1:{site.server_port}: the plugin is not granted this request"
    assert get(connect_to_script(bay), site.url) == ["EACCES", message]
    assert site.requests == []


def test_a_secret_reaches_its_host_and_the_script_never_sees_it(bay, mock, get):
    site = mock({"/": lambda request: (200, {}, request.headers["authorization"])})
    bay.env["TOKEN"] = "the-real-token"
    grants = f'network = ["{site.url}"]\nsecrets.TOKEN = {{ env = "TOKEN", hosts = ["{site.url}"] }}'
    status, body = get(connect_to_script(bay, grants), site.url, "{ authorization: `Bearer ${process.env.TOKEN}` }")
    assert site.requests[0]["headers"]["authorization"] == "Bearer the-real-token"
    assert status == 200
    assert body.startswith("Bearer ")
    assert "the-real-token" not in body


def test_a_loggers_transport_runs_without_a_thread(tmp_path):
    assert_prints_as_in_node(tmp_path, "logging", has_packages=True)
