"""The network grant and secrets, against servers on loopback.

Names that need a resolver, and proxies, are tested in `host/sandbox/src/network`.
"""

import base64
import gzip
import json
import ssl
import stat
import threading
import time
from urllib.parse import quote

import pytest
import trustme
from harness import FOR_THE_USER, text, wasm
from harness.stored import files_with, usage

HELLO = {"/": (200, {}, "hello")}
VALUE = 'sk-L1ve/+"value&=9f3a7c'
PLACEHOLDER = "toolbay-secret-TOKEN-placeholder"


def probe(bay, *hosts, more=""):
    return bay.install("probe", config=f"[plugins.probe]\nnetwork = {json.dumps(hosts)}\n{more}").connect()


def test_only_a_granted_scheme_host_and_port_is_reached(bay, mock):
    allowed, other = mock(HELLO), mock(HELLO)
    client = probe(bay, allowed.url, "http://*:*")
    assert client.ok("probe_request", url=allowed.url, method="POST", body="x" * 100_000)["body"] == "hello"
    assert len(allowed.requests[0]["body"]) == 100_000
    for url in (other.url, allowed.url.replace("http:", "https:"), allowed.url.replace("127.0.0.1", "localhost")):
        grant = url.removeprefix("https://")
        assert client.failure("probe_request", url=url).endswith(
            f"probe may not connect to {url}\n{FOR_THE_USER}\nTo allow it, run: toolbay grant probe --network {grant}"
        )
    assert (len(allowed.requests), other.requests) == (1, [])


def test_a_denial_arrives_even_if_the_guest_swallows_it(bay, mock):
    server = mock(HELLO)
    result = probe(bay).call("probe_request", url=server.url, swallow=True)
    assert not result.get("isError") and f"--network {server.url}" in text(result)
    assert f"--network {server.url}" in bay.logged("denied")


def test_a_redirect_is_checked_like_any_request(bay, mock):
    target = mock(HELLO)
    first = mock({"/": (302, {"location": target.url}, "")})
    assert f"may not connect to {target.url}" in probe(bay, first.url).failure("probe_request", url=first.url)
    assert target.requests == []
    assert (
        probe(bay, first.url, target.url).ok("probe_request", url=first.url, headers={"x-api-key": "k"})["body"]
        == "hello"
    )
    assert "x-api-key" not in target.requests[0]["headers"]


def test_connections_are_pooled_across_calls(bay, mock):
    server = mock(HELLO)
    client = probe(bay, server.url)
    for _ in range(20):
        client.ok("probe_request", url=server.url)
    assert len({request["port"] for request in server.requests}) <= 5


def test_requests_in_flight_are_bounded(bay, mock):
    active, peaks = set(), []

    def slow(_):
        active.add(threading.get_ident())
        time.sleep(0.2)
        peaks.append(len(active))
        active.remove(threading.get_ident())
        return 200, {}, ""

    server = mock({"/": slow})
    assert (
        probe(bay, server.url).ok("probe_fan_out", authority=server.url.removeprefix("http://"), path="/", count=50)
        == 50
    )
    assert 1 < max(peaks) <= 16


def test_requests_that_have_yet_to_be_sent_count_as_memory(bay, mock):
    server = mock(HELLO)
    client = probe(bay, server.url, more='[host]\nmemory = "64MiB"')
    client.ok("probe_hoard", count=10, method_bytes=1 << 20)
    assert "host.memory" in client.failure("probe_hoard", count=1000, method_bytes=1 << 20)
    authority = server.url.removeprefix("http://")
    refusal = "more requests at once than there is memory for"
    assert refusal in str(client.call("probe_hoard", count=100, method_bytes=3, authority=authority))
    assert refusal not in str(client.call("probe_hoard", count=20, method_bytes=3, authority=authority))


def test_tls_trusts_the_systems_roots_and_no_others(bay, mock):
    def server(authority, name):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        return mock(HELLO, context)

    authority = trustme.CA()
    authority.cert_pem.write_to_path(bay.folder / "roots.pem")
    bay.env["SSL_CERT_FILE"] = str(bay.folder / "roots.pem")
    client = probe(bay, "localhost:*")
    assert client.ok("probe_request", url=server(authority, "localhost").url)["body"] == "hello"
    assert "invalid peer certificate" in client.failure("probe_request", url=server(trustme.CA(), "localhost").url)
    assert "not valid for name" in client.failure("probe_request", url=server(authority, "other.test").url)


def with_secret(bay, server, *others, more=""):
    bay.env["SOURCE"] = VALUE
    secret = f'secrets.TOKEN = {{ env = "SOURCE", hosts = ["{server.url}"]{more} }}\nenv.ORG = "acme"'
    return probe(bay, server.url, *(other.url for other in others), more=secret)


def basic(password):
    return "Basic " + base64.b64encode(f"user:{password}".encode()).decode()


def test_the_plugin_sees_a_placeholder_in_its_environment_and_config(bay, mock):
    seen = with_secret(bay, mock({})).ok("probe_settings", key="ORG")
    assert (seen["all"], seen["one"], seen["env"]["TOKEN"]) == (
        {"ORG": "acme", "TOKEN": PLACEHOLDER},
        "acme",
        PLACEHOLDER,
    )


def test_a_secret_goes_only_to_its_hosts(bay, mock):
    server, other = mock(HELLO), mock(HELLO)

    def sent(to, authorization):
        client.ok("probe_request", url=to.url, headers={"authorization": authorization})
        return to.requests[-1]["headers"]["authorization"]

    client = with_secret(bay, server, other)
    assert sent(server, f"Bearer {PLACEHOLDER}") == f"Bearer {VALUE}"
    assert sent(server, basic(PLACEHOLDER)) == basic(VALUE)
    assert sent(other, f"Bearer {PLACEHOLDER}") == f"Bearer {PLACEHOLDER}"


def test_an_echoed_secret_never_reaches_the_guest(bay, mock):
    echo = " ".join([VALUE, json.dumps(VALUE), quote(VALUE, safe=""), basic(VALUE), VALUE[:5]])
    server = mock(
        {
            "/": (200, {"x-echo": VALUE}, list(echo)),
            "/zip": (200, {"content-encoding": "gzip"}, gzip.compress(echo.encode())),
        }
    )
    client = with_secret(bay, server)
    response = client.ok("probe_request", url=server.url, headers={"accept-encoding": "gzip", "range": "bytes=0-3"})
    seen = bytes.fromhex(response["seen"]).decode()
    assert seen.count(PLACEHOLDER) == 5 and "9f3a7c" not in seen and seen.endswith(VALUE[:5])
    assert (server.requests[0]["headers"]["accept-encoding"], server.requests[0]["headers"]["range"]) == (
        "identity",
        None,
    )
    assert "may not read a compressed response" in client.failure("probe_request", url=f"{server.url}/zip")


def test_a_revealed_secret_is_kept_out_of_results_and_logs(bay, mock):
    client = with_secret(bay, mock({}), more=", reveal = true")
    client.log_level("debug")
    results = [
        client.request(
            "tools/call", name="probe_leak", arguments={"variable": "TOKEN", "panic": panic}, _meta={"progressToken": 1}
        )
        for panic in (False, True)
    ]
    assert text(results[0]) == f"{len(VALUE)} {PLACEHOLDER}"
    assert PLACEHOLDER in text(results[1]) and client.notices("message")[0]["data"] == PLACEHOLDER
    bay.logged("call failed")
    assert "9f3a7c" not in json.dumps([results, client.received]) + bay.log


@pytest.mark.parametrize("source", ["file", "stored"])
def test_a_secret_comes_from_a_file_or_the_store_and_can_rotate(bay, mock, source):
    server = mock(HELLO)
    file = 'file = "token", ' if source == "file" else ""
    client = probe(bay, server.url, more=f'secrets.TOKEN = {{ {file}hosts = ["{server.url}"] }}')
    request = {"url": server.url, "headers": {"authorization": PLACEHOLDER}}
    assert ("No such file" if file else "To set it, run: toolbay secret set TOKEN") in client.failure(
        "probe_request", **request
    )
    for value in ("first-value", "second-value"):
        if file:
            (bay.config.parent / "token").write_text(f"\ufeff{value}\r\n")
        else:
            assert value not in bay.run("secret", "set", "TOKEN", stdin=f"{value}\n").stderr
        client.ok("probe_request", **request)
    assert [request["headers"]["authorization"] for request in server.requests] == ["first-value", "second-value"]


def test_a_stored_secret_is_private_and_never_an_argument(bay):
    bay.run("secret", "set", "TOKEN", stdin=VALUE)
    private = [bay.plugins.with_name(name) for name in ("secrets.key", "storage")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o600, 0o700]
    assert not files_with(bay, VALUE)
    for words in (
        ["secret", "set", "TOKEN", VALUE],
        ["secret", "set", f"TOKEN={VALUE}"],
        ["grant", "probe", "--secret", f"TOKEN={VALUE}"],
    ):
        refusal = bay.run(*words, status=2).stderr
        assert "never goes on the command line" in refusal and "9f3a7c" not in refusal
    bay.run("secret", "remove", "TOKEN")
    assert usage(bay) == set()


def test_flags_take_a_secret_from_its_variable(bay, mock):
    server, bay.env["TOKEN"] = mock(HELLO), VALUE
    client = bay.connect(serve=[wasm("probe"), "--network", server.url, "--secret", f"TOKEN@{server.url}"])
    client.ok("probe_request", url=server.url, headers={"authorization": PLACEHOLDER})
    assert server.requests[0]["headers"]["authorization"] == VALUE
