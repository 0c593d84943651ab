"""How the plugin for a remote server finds its revision, keeps its session, and reads what it sends."""

import gzip
import json
import re
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import MODERN, RpcError, eventually, tenant, text
from harness.remote import connect, front
from harness.remote_server import REMOTE_REVISIONS, STATEFUL, notification, said

MAY_HAVE_RUN = "The server may have done the work, so check that before you call it again."
LOST = (
    "A new session with the server was begun, because the last one had ended. What it kept from earlier calls is gone."
)


def listing_failure(bay, server, settings=""):
    bay.configure(front(bay, server.url, settings))
    done = bay.run("call", "echo", status=None)
    assert done.returncode != 0
    return done.stdout + done.stderr


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("revision", REMOTE_REVISIONS)
def test_a_call_is_one_request_on_a_connection_that_is_used_again(bay, remote, revision, streams):
    server = remote(revision, streams=streams)
    client = connect(bay, server)
    assert client.ok("echo", message="first") == "first"
    before = len(server.requests)
    for count in range(20):
        assert client.ok("echo", message=f"é {count}") == f"é {count}"
    later = server.requests[before:]
    assert [request["method"] for request in later] == ["tools/call"] * 20
    assert len({request["port"] for request in later}) < 10


def test_a_session_for_listing_is_ended_and_a_users_is_kept(bay, remote):
    server = remote()
    client = connect(bay, server)
    assert list(client.tools()) == ["echo"]
    methods = ["server/discover", "initialize", "notifications/initialized", "tools/list", "DELETE"]
    # The plugin waits only a moment for the answer to its DELETE.
    eventually(lambda: not server.sessions)
    assert [request["method"] for request in server.requests] == methods
    client.ok("echo")
    client.ok("echo")
    assert {request["headers"]["mcp-session-id"] for request in server.seen("tools/call")} == server.sessions
    assert len(server.sessions) == 1


def test_users_never_share_a_session(bay, remote):
    server = remote()
    server.tool(lambda call: said(call.headers["mcp-session-id"]), "session")
    url = bay.configure(front(bay, server.url) + tenant("acme", "[tenants.acme.plugins.far]", "ann", "bob")).listen()
    ann, again, bob = (bay.connect("http", url=url, key=f"acme-{name}") for name in ("ann", "ann", "bob"))
    assert ann.ok("session") == again.ok("session") != bob.ok("session")


def test_a_server_without_sessions_gets_no_stream_and_no_delete(bay, remote):
    server = remote(has_sessions=False)
    assert connect(bay, server).ok("echo", message="hi") == "hi"
    assert server.seen("GET") == server.seen("DELETE") == []


@pytest.mark.parametrize(
    "refuse",
    [
        lambda probe: probe.fail(-32601, "Method not found"),
        lambda probe: probe.fail(-32022, "Unsupported", 400, data={"supported": ["2025-06-18"]}),
        lambda probe: probe.reply(500, "<html>Oops</html>"),
        lambda probe: probe.reply(202),
        lambda probe: probe.hang_up(),
    ],
)
def test_an_older_server_may_refuse_the_probe_in_any_way(bay, remote, refuse):
    server = remote("2025-06-18")
    server.intercept = lambda exchange: exchange.method == "server/discover" and (refuse(exchange) or True)
    assert connect(bay, server).ok("echo", message="hi") == "hi"


def test_a_revision_that_is_not_known_is_named(bay, remote):
    server = remote()
    server.intercept = lambda exchange: exchange.fail(-32022, "No", 400, data={"supported": ["2099-01-01"]}) or True
    assert re.search("the server speaks MCP ..2099-01-01", listing_failure(bay, server))
    assert server.seen("initialize") == []


def test_a_server_that_becomes_stateless_is_followed(bay, remote):
    server = remote()
    client = connect(bay, server)
    client.ok("echo")
    server.revision, server.has_sessions = MODERN, False
    assert client.ok("echo", message="hi") == f"hi\n{LOST}"


@pytest.mark.parametrize("status", [404, 400])
def test_an_ended_session_is_replaced_and_the_call_runs_once(bay, remote, status):
    server, runs = remote(), []
    server.expiry_status = status
    server.tool(lambda _: runs.append(1) or said(str(len(runs))), "count")
    client = connect(bay, server)
    assert client.ok("count") == "1"
    server.sessions.clear()
    assert client.ok("count") == f"2\n{LOST}"
    assert client.ok("count") == "3"


def test_a_server_that_forgets_every_session_is_not_asked_for_ever(bay, remote):
    server = remote()
    server.intercept = lambda exchange: exchange.method == "tools/call" and exchange.reply(404)
    assert "the server does not know the session that it began" in connect(bay, server).failure("echo")
    assert len(server.seen("tools/call")) == 2


@pytest.mark.parametrize("code", [-32020, -32022])
def test_an_older_servers_own_use_of_a_newer_code_does_not_run_the_tool_again(bay, remote, code):
    server = remote()
    server.tool(lambda call: call.fail(code, "Charged, but the receipt failed"), "pay")
    with pytest.raises(RpcError, match=f"the server's code was {code}"):
        connect(bay, server).call("pay")
    assert len(server.seen("tools/call")) == 1


def test_lists_that_never_come_do_not_cost_a_call_its_result(bay, remote):
    server = remote()
    server.introduction["capabilities"]["resources"] = {}

    @server.tool
    def change(call):
        server.methods[f"{call.arguments['kind']}/list"] = lambda request: request.wait_until_closed()
        call.send(notification(f"{call.arguments['kind']}/list_changed"))
        return said("changed")

    table = front(bay, server.url, 'env.RECHECK_SECONDS = "3600"')
    url = bay.configure(table + tenant("acme", "[tenants.acme.plugins.far]", "ann", "bob")).listen()
    ann, bob = (bay.connect("http", url=url, key=f"acme-{name}") for name in ("ann", "bob"))
    ann.ok("echo")
    bob.ok("echo")
    # Each user has a session, so both waits pass at once.
    with ThreadPoolExecutor() as pool:
        without_tools = pool.submit(ann.ok, "change", kind="tools")
        assert bob.ok("change", kind="resources") == "changed"
    assert without_tools.result().startswith("changed\n")
    assert "did not finish tools/list within 5 s" in without_tools.result()
    assert bob.ok("echo", message="hi") == "hi"


def test_streams_are_read_however_they_are_written(bay, remote):
    server = remote("2025-03-26")

    @server.tool
    def odd(call):
        token = call.params["_meta"]["progressToken"]
        progress = {
            "jsonrpc": "2.0",
            "method": "notifications/progress",
            "params": {"progressToken": token, "progress": 1},
        }
        lines = json.dumps([progress, call.response(said("naïve"))], indent=1, ensure_ascii=False).splitlines()
        stream = "\ufeff: hello\r\n\r\nevent: other\rdata: x\r\rid: 1\ndata:\n\ndata: no JSON\n\n"
        for byte in (stream + "".join(f"data:{line}\r\n" for line in lines) + "\r\n").encode():
            call.write(bytes([byte]))
        call.wait_until_closed()

    server.tool(lambda call: call.reply(200, [call.response(said("in a batch"))]) and None, "batch")
    server.tool(lambda _: said("half \ud83d"), "half")
    client = connect(bay, server)
    assert text(client.result(client.begin("odd"))) == "naïve"
    assert client.ok("batch") == "in a batch"
    assert client.ok("half") == "half \ufffd"


@pytest.mark.parametrize("coding, compress", [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_an_answer_may_be_compressed_unasked(bay, remote, coding, compress):
    server = remote()

    @server.tool
    def packed(call):
        event = f"data: {json.dumps(call.response(said('x' * 100_000)))}\n\n"
        call.reply(200, compress(event.encode()), content_encoding=coding, content_type="text/event-stream")

    assert connect(bay, server).ok("packed") == "x" * 100_000


def test_a_large_call_goes_through_and_an_endless_answer_does_not(bay, remote):
    server = remote()
    bomb = gzip.compress(b" " * (33 << 20))
    server.tool(lambda call: call.reply(200, bomb, content_encoding="gzip") and None, "bomb")
    client = connect(bay, server)
    assert client.ok("echo", message="x" * 3_000_000) == "x" * 3_000_000
    assert "a message is longer than 32 MiB" in client.failure("bomb")
    assert client.ok("echo", message="still here") == "still here"


@pytest.mark.parametrize("end", [lambda call: call.write(""), lambda call: call.hang_up()])
def test_a_broken_stream_is_resumed_and_its_tool_is_not_run_again(bay, remote, end):
    server, responses = remote(), []

    @server.tool
    def slow(call):
        responses.append(call.response(said("done")))
        call.write("id: one\nretry: 20\ndata:\n\n")
        # The answer shows that the event has been read.
        call.ask("ping", {})
        end(call)

    def resume(exchange):
        last = exchange.headers["last-event-id"]
        if last:
            exchange.write("id: two\ndata:\n\n" if last == "one" else f"data: {json.dumps(responses[0])}\n\n")
            exchange.write("")
        return last

    server.intercept = resume
    assert connect(bay, server).ok("slow") == "done"
    resumed = [request["headers"] for request in server.seen("GET") if request["headers"]["last-event-id"]]
    assert [headers["last-event-id"] for headers in resumed] == ["one", "two"]
    assert {headers["mcp-session-id"] for headers in resumed} == server.sessions
    assert len(responses) == 1


@pytest.mark.parametrize("event", [": no id\n\n", "id: one\nretry: 10\ndata:\n\n"])
def test_a_stream_that_cannot_be_resumed_fails_the_call(bay, remote, event):
    server = remote()
    server.tool(lambda call: call.write(event) or call.write(""), "lost")
    server.intercept = lambda exchange: exchange.headers["last-event-id"] and exchange.reply(404)
    assert connect(bay, server).failure("lost").endswith(MAY_HAVE_RUN)
    assert len(server.seen("tools/call")) == 1


def test_the_servers_own_stream_is_opened_again_in_the_same_session(bay, remote):
    server = remote()
    client = connect(bay, server)
    client.ok("echo")
    eventually(lambda: server.listeners)[0].hang_up()
    eventually(lambda: client.ok("echo", message="hi") == "hi" and len(server.seen("GET")) == 2)
    assert {request["headers"]["mcp-session-id"] for request in server.seen("GET")} == server.sessions


def test_a_refusal_has_its_cause(bay, remote):
    server = remote()
    client = connect(bay, server)
    client.ok("echo")
    origin = server.url.removesuffix("/mcp")
    for answer, headers, message in [
        ((429, "slow down"), {"retry_after": 7}, "429 Too Many Requests (Retry-After: 7): slow down"),
        ((401, ""), {"www_authenticate": "Bearer x=1"}, "401 Unauthorized (WWW-Authenticate: Bearer x=1)"),
        ((403, {"error": {"code": -32000, "message": "No scope"}}), {}, "403 Forbidden: No scope"),
        ((502, "<html><title>Upstream down</title></html>"), {}, f"502 Bad Gateway: Upstream down\n{MAY_HAVE_RUN}"),
        ((200, "<html><title>Sign in</title></html>"), {}, f"200 OK, with no MCP response: Sign in\n{MAY_HAVE_RUN}"),
        ((303, ""), {"location": "/done"}, "303 See Other"),
    ]:
        server.tools["echo"] = lambda call, answer=answer, headers=headers: call.reply(*answer, **headers) and None
        assert client.failure("echo") == f"{origin} answered {message}"
    assert len(server.seen("tools/call")) == 7


def test_an_error_without_an_id_belongs_to_its_request(bay, remote):
    server = remote()
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}}
    server.tool(lambda call: call.send(error), "echo")
    with pytest.raises(RpcError, match="-32700: Parse error"):
        connect(bay, server).call("echo")


@pytest.mark.parametrize(
    "status, hint", [(401, "answered 401 Unauthorized"), (404, "Is the URL that of the server's MCP endpoint?")]
)
def test_a_url_that_serves_nothing_says_why(bay, remote, status, hint):
    server = remote()
    server.intercept = lambda exchange: exchange.reply(status)
    assert hint in listing_failure(bay, server)


def test_a_redirect_is_followed_once_and_credentials_stay_in_their_origin(bay, remote):
    first, second = remote(), remote()
    moves = {"/mcp": "/mcp/", "/mcp/": second.url}
    first.intercept = lambda exchange: exchange.reply(307, location=moves[exchange.path])
    hosts = json.dumps([server.url.removesuffix("/mcp") for server in (first, second)])
    bay.env["TOKEN"] = "a-long-secret"
    settings = (
        f'network = {hosts}\nsecrets.TOKEN = {{ env = "TOKEN", hosts = {hosts} }}\nargs = ["--header", "X-Team: blue"]'
    )
    client = connect(bay, first, settings)
    client.ok("echo")
    redirected = len(first.requests)
    assert client.ok("echo", message="hi") == "hi"
    assert len(first.requests) == redirected
    credentials = [
        {(request["headers"]["authorization"], request["headers"]["x-team"]) for request in server.requests}
        for server in (first, second)
    ]
    assert credentials == [{("Bearer a-long-secret", "blue")}, {(None, None)}]


def test_redirects_that_never_end_are_refused(bay, remote):
    server = remote()
    server.intercept = lambda exchange: exchange.reply(308, location="/mcp")
    assert "redirects more than 5 times" in listing_failure(bay, server)


def test_lists_are_read_to_their_last_page_and_no_further(bay, remote):
    server = remote(STATEFUL)

    def page(request):
        number = int(request.params.get("cursor", 0))
        return {"tools": [{"name": f"tool{number}"}], "nextCursor": str(number + 1) if number < 2 else None}

    server.methods["tools/list"] = page
    assert list(connect(bay, server).tools()) == ["tool0", "tool1", "tool2"]
    endless = remote()
    endless.methods["tools/list"] = lambda _: {"tools": [], "nextCursor": "again"}
    assert "the pages of tools/list repeat" in listing_failure(bay, endless)


def test_a_stateless_server_gets_the_headers_that_repeat_the_body(bay, remote):
    server = remote(MODERN)
    mirrored = {name: {"type": kind, "x-mcp-header": name} for name, kind in {"a": "string", "b": "integer"}.items()}
    nested = {"type": "object", "properties": {"c": {"type": "boolean", "x-mcp-header": "C"}}}
    server.tool(lambda _: said("ok"), "route", inputSchema={"type": "object", "properties": {**mirrored, "in": nested}})
    client = connect(bay, server)
    client.ok("route", a="plain text", b=-7, **{"in": {"c": True}})
    client.ok("route", a="line\r\nX-Evil: 1", b=None)
    names = ["mcp-name", "mcp-param-a", "mcp-param-b", "mcp-param-c"]
    assert [[request["headers"][name] for name in names] for request in server.seen("tools/call")] == [
        ["route", "plain text", "-7", "true"],
        ["route", "=?base64?bGluZQ0KWC1FdmlsOiAx?=", None, None],
    ]
