"""Pipes, framing and the ways in which the process ends."""

import json
import os
import select
import signal
import subprocess

import pytest
from harness import RpcError, eventually, text

PING = b'{"jsonrpc":"2.0","id":99,"method":"ping"}'


def call(id, tool, **arguments):
    return json.dumps(
        {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    )


def test_piped_requests_are_answered_without_a_handshake_before_exit(bay):
    bay.install("echo").own_cache()
    piped = f'\ufeff{call(1, "echo", message="a")}\r\n\r\n{{"jsonrpc":"2.0","id":2,"method":"tools/list"}}'
    responses = {
        each["id"]: each["result"] for each in map(json.loads, bay.run("serve", stdin=piped).stdout.splitlines())
    }
    assert (text(responses[1]), responses[2]["tools"][0]["name"]) == ("a", "echo")


def test_files_can_be_stdin_and_stdout(bay):
    (bay.folder / "in").write_text(call(1, "echo", message="a"))
    with (bay.folder / "in").open() as stdin, (bay.folder / "out").open("w") as stdout:
        assert bay.install("echo").start(stdin=stdin, stdout=stdout).wait() == 0
    assert text(json.loads((bay.folder / "out").read_text())["result"]) == "a"


def test_pipes_are_left_blocking_for_whoever_shares_them(bay):
    reader, writer = os.pipe()
    assert bay.start(stdin=subprocess.DEVNULL, stdout=writer).wait() == 0
    assert os.get_blocking(writer)
    os.close(reader), os.close(writer)


def test_a_failed_write_is_an_error(bay):
    with open("/dev/full", "w") as full:
        process = bay.start(stdout=full)
    process.communicate(PING)
    assert (process.returncode, "cannot write to stdout" in bay.log) == (2, True)


def test_noise_that_looks_like_a_header_does_not_choose_the_framing(bay):
    noise, answer = bay.run("serve", stdin=f"my-client: starting\n{PING.decode()}\n").stdout.splitlines()
    assert (json.loads(noise)["error"]["code"], json.loads(answer)["id"]) == (-32700, 99)


@pytest.mark.parametrize("order", [1, -1])
def test_the_error_for_a_request_that_is_too_large_has_its_id(bay, order):
    request = json.loads(call("mine", "echo", other={"id": 1}, message='"}\\' + "x" * (16 << 20)))
    answer = json.loads(bay.run("serve", stdin=json.dumps(dict(list(request.items())[::order])) + "\n").stdout)
    assert (answer["id"], answer["error"]["message"]) == ("mine", "the message is larger than the limit of 16 MiB")


def test_the_error_for_a_request_that_is_too_large_has_its_id_with_headers_too(bay):
    client = bay.connect("headers")
    with pytest.raises(RpcError, match="larger than the limit of 16 MiB"):
        client.call("echo", message="x" * (16 << 20))
    assert client.tools() == {}


@pytest.mark.parametrize("first", [b"content-type: application/json", b"Accept: x"])
def test_headers_come_in_any_order_and_case(bay, first):
    output, _ = bay.start().communicate(b"%s\r\nCONTENT-LENGTH:%d\r\n\r\n%s" % (first, len(PING), PING))
    assert output == b'Content-Length: 37\r\n\r\n{"jsonrpc":"2.0","id":99,"result":{}}'


@pytest.mark.parametrize(
    "bad", [b"Content-Length: x\r\n\r\n{}", b"Content-Type: a\r\n\r\n{}", b"Content-Length: -1\r\n\r\n", b"{}\n"]
)
def test_bad_headers_cost_only_their_own_message(bay, bad):
    client = bay.connect("headers", "2025-11-25")
    client.wire.write(bad)
    assert client.request("ping") == {}
    assert client.take(lambda message: "error" in message)["error"]["code"] == -32700
    assert bad[:8].hex()[:6] in bay.logged("bad frame headers")


def test_requests_run_concurrently(bay):
    client = bay.install("rogue").connect()
    client.begin("rogue_sleep", seconds=600)
    assert client.ok("rogue_count") == 1


def test_a_slow_reader_stops_the_host_reading_and_loses_nothing(bay):
    process = bay.install("echo").start(bufsize=0)
    process.stdin.write(call(0, "echo", message="").encode() + b"\n")
    process.stdout.readline()
    sent = 0
    while select.select([], [process.stdin], [], 1)[1]:
        sent += 1
        process.stdin.write(call(sent, "echo", message="x" * 3000).encode() + b"\n")
        assert sent < 20_000, "it reads without bound"
    output, _ = process.communicate()
    assert sorted(json.loads(line)["id"] for line in output.splitlines()) == list(range(1, sent + 1))


def test_an_unread_log_does_not_stall_the_host(bay):
    process = bay.install("rogue").start(stderr=subprocess.PIPE)
    for id in range(30):
        process.stdin.write(call(id, "rogue_print", text="x" * 1000, times=200).encode() + b"\n")
        process.stdin.flush()
        assert text(json.loads(process.stdout.readline())["result"]) == "printed"


@pytest.mark.parametrize(
    "transport, ending",
    [("stdio", "eof"), ("stdio", "SIGINT"), ("stdio", "SIGTERM"), ("http", "SIGTERM"), ("sse", "SIGINT")],
)
def test_stopping_lets_calls_finish_and_cuts_off_the_rest(bay, transport, ending):
    client = bay.install("rogue", config='limits.timeout = "10m"').connect(transport)
    listening = client.follow()
    endless, short = client.begin("rogue_spin"), client.begin("rogue_sleep", seconds=1)
    process = bay.processes[0]
    process.stdin.close() if ending == "eof" else process.send_signal(getattr(signal, ending))
    assert client.result(listening)["resultType"] == "complete"
    if transport != "stdio":
        assert client.wire.http.get("/readyz").status_code == 503
    assert text(client.result(short)) == "rested"
    with pytest.raises(RpcError, match="stopping"):
        client.result(endless)
    assert process.wait() == 0


def test_the_host_exits_when_its_client_dies_while_a_plugin_loops(bay):
    process = bay.install("rogue", config='limits.timeout = "10m"').start()
    process.stdin.write(call(1, "rogue_spin").encode() + b"\n")
    process.stdin.flush()
    bay.logged("loaded")
    process.stdout.close()
    eventually(lambda: process.poll() is not None)
    assert process.returncode == 0
