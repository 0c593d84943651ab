"""A user's calls of a remote server overlap, and each can end without harm to the others."""

import itertools
import threading
import time

import pytest
from harness import MODERN, RpcError, eventually, text
from harness.remote import call_in_time, connect, front
from harness.remote_server import STATEFUL, said

pytestmark = pytest.mark.parametrize("far_revision", [STATEFUL, MODERN])


class Held:
    """A tool whose calls each report progress, and then wait until the test lets that one go."""

    def __init__(self, server):
        self.calls, self.closed, self.server = {}, [], server
        server.tool(self.run, "held")

    def run(self, call):
        self.calls[call.arguments["name"]] = call
        call.progress(1)
        call.wait_until_closed()
        self.closed.append(call.arguments["name"])

    def let_go(self, name):
        self.calls[name].send(self.calls[name].response(said(name)))

    def is_cancelled(self, name):
        if self.server.revision == MODERN:
            return name in self.closed
        cancelled = [request["params"]["requestId"] for request in self.server.seen("notifications/cancelled")]
        return self.calls[name].message["id"] in cancelled


def test_slow_calls_hold_up_neither_each_other_nor_a_quick_one(bay, remote, far_revision):
    server = remote(far_revision)
    held, client = Held(server), bay.configure("audit.enabled = true\n" + front(bay, server.url)).connect()
    ids = {name: client.begin("held", name=name) for name in "abc"}
    assert client.ok("echo", message="quick") == "quick"
    for name in "bac":
        held.calls[name].progress(2, message=name)
        assert client.notice("progress")["message"] == name
        held.let_go(name)
        assert text(client.result(ids[name])) == name
    assert len(server.sessions) == (far_revision != MODERN)
    bay.stop()
    assert sorted(line["outcome"] for line in bay.audit()) == ["ok"] * 4 + ["started"] * 4


def test_twelve_run_at_once_and_the_rest_wait(bay, remote, far_revision):
    server, together = remote(far_revision), threading.Barrier(12, timeout=60)
    running, peak = [], []

    @server.tool
    def meet(call):
        running.append(call)
        peak.append(len(running))
        together.wait()
        running.remove(call)
        return said(call.arguments["name"])

    client = connect(bay, server)
    ids = [client.send("tools/call", name="meet", arguments={"name": str(count)}) for count in range(48)]
    assert [text(client.result(id)) for id in ids] == [str(count) for count in range(48)]
    assert max(peak) == 12


@pytest.mark.parametrize("cancelled, other", ["ab", "ba"])
def test_a_cancelled_call_is_cancelled_at_the_server(bay, remote, far_revision, cancelled, other):
    server = remote(far_revision)
    held, client = Held(server), connect(bay, server)
    ids = {name: client.begin("held", name=name) for name in "ab"}
    # After this, each has been away from the instance.
    client.ok("echo")
    client.notify("notifications/cancelled", requestId=ids[cancelled])
    eventually(lambda: held.is_cancelled(cancelled))
    assert not held.is_cancelled(other)
    held.let_go(other)
    assert text(client.result(ids[other])) == other


def test_a_timeout_cancels_the_call_and_keeps_the_session(bay, remote, far_revision):
    server = remote(far_revision)
    held, client = Held(server), connect(bay, server, 'limits.timeout = "1s"')
    call_in_time(client, "echo")
    names = map(str, itertools.count())

    def time_out_two_calls():
        """On a busy machine, a call may pass its timeout before it is sent."""
        pair = [next(names), next(names)]
        for id in [client.send("tools/call", name="held", arguments={"name": name}) for name in pair]:
            try:
                assert "(limits.timeout)" in text(client.result(id))
            except RpcError as error:
                assert "waited its whole timeout" in str(error)
        return all(name in held.calls for name in pair) and pair

    pair = eventually(time_out_two_calls)
    eventually(lambda: all(held.is_cancelled(name) for name in pair))
    assert text(call_in_time(client, "echo", arguments={"message": "not restarted"})) == "not restarted"


def test_calls_that_are_cancelled_together_are_all_cancelled_at_the_server(bay, remote, far_revision):
    server = remote(far_revision)
    held, client = Held(server), bay.configure("audit.enabled = true\n" + front(bay, server.url)).connect()
    names = map(str, itertools.count())

    def cancel_six_calls():
        """On a busy machine the host may give up telling the plugin, which then hears of them only at its next call."""
        ids = {name: client.begin("held", name=name) for name in itertools.islice(names, 6)}
        for id in ids.values():
            client.notify("notifications/cancelled", requestId=id)
        given_up = time.monotonic() + 10
        eventually(lambda: all(map(held.is_cancelled, ids)) or time.monotonic() > given_up)
        return all(map(held.is_cancelled, ids))

    eventually(cancel_six_calls)
    assert client.ok("echo", message="not restarted") == "not restarted"
    assert len(server.seen("tools/call")) == len(held.calls) + 1


def test_a_call_whose_instance_ends_is_not_sent_again(bay, remote, far_revision):
    server = remote(far_revision)
    held, client = Held(server), connect(bay, server)
    ids = [client.begin("held", name=name) for name in "ab"]
    bay.configure(front(bay, server.url, 'env.CHANGED = "yes"'))
    eventually(lambda: client.ok("echo", message="hi") and len(held.closed) == 2)
    for id in ids:
        assert "The server may have done the work" in text(client.result(id))
    assert [request["params"]["name"] for request in server.seen("tools/call")].count("held") == 2
