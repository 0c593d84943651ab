"""`node:http`, `undici` and the packages on top of them work, and what needs a socket says so."""

import pytest
from harness.web_scripts import assert_prints_as_in_node, lines_in_toolbay

CLIENTS = ["axios", "node-fetch", "cross-fetch", "got", "gaxios", "ky", "superagent", "typed-rest-client"]


def test_node_http_gives_the_same_requests_and_events_as_in_node(tmp_path):
    assert_prints_as_in_node(tmp_path, "http")


def test_undici_is_replaced_by_something_that_behaves_like_it(tmp_path):
    assert_prints_as_in_node(tmp_path, "undici", has_packages=True)


@pytest.mark.parametrize("package", [*CLIENTS, "eventsource", "openai", "express", "hono"])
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
