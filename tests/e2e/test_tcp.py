"""TCP grants, against servers on loopback.

Names that need a resolver are tested in `host/sandbox/src/network`.
"""

import json
import shlex
import socketserver
import threading

import pytest
from harness import text


class Greeter(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.connections += 1
        self.wfile.write(b"hello")


class Counter(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.connections += 1
        for number, line in enumerate(self.rfile, 1):
            self.wfile.write(b"%d %s" % (number, line))


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    connections = 0

    @property
    def port(self):
        return self.server_address[1]


@pytest.fixture
def listen():
    servers = []

    def start(handler=Greeter):
        servers.append(Server(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def granted(bay, *hosts, plugin="probe"):
    return bay.install(plugin, config=f"[plugins.{plugin}]\nnetwork = {json.dumps(hosts)}\n").connect()


def connect(client, address, **more):
    return text(client.call("probe_socket", operation="connect", address=address, **more))


def test_only_the_granted_host_and_port_is_reached(bay, listen):
    by_name, by_address, other = listen(), listen(), listen()
    client = granted(bay, f"tcp://localhost:{by_name.port}", f"tcp://127.0.0.1:{by_address.port}")
    assert connect(client, f"LocalHost:{by_name.port}") == "hello"
    assert connect(client, f"127.0.0.1:{by_address.port}") == "hello"
    for address in (f"localhost:{other.port}", f"127.0.0.1:{other.port}", f"127.0.0.1:{by_name.port}"):
        refusal = connect(client, address)
        assert refusal.count("may not") == 1
        assert f"probe may not connect to tcp://{address}\n" in refusal
    assert (by_name.connections, by_address.connections, other.connections) == (1, 1, 0)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_the_command_in_a_denial_lifts_it(bay, listen, host):
    server = listen()
    call = ("call", "probe_socket", "operation=connect", f"address={host}:{server.port}")
    refused = bay.install("probe").run(*call, status=1)
    command = (refused.stdout + refused.stderr).split("To allow it, run: ")[-1].strip()
    assert command == f"toolbay grant probe --network tcp://{host}:{server.port}"
    assert server.connections == 0

    bay.run(*shlex.split(command)[1:])
    assert bay.run(*call).stdout == "hello\n"
    bay.run("revoke", "probe", "--network", f"tcp://{host}:{server.port}")
    bay.run(*call, status=1)


def test_http_and_tcp_grants_do_not_stand_for_each_other(bay, listen, mock):
    web, server = mock({"/": (200, {}, "hello")}), listen()
    client = granted(bay, web.url, f"tcp://127.0.0.1:{server.port}", "tcp://*:*")
    assert "as most HTTP libraries do" in connect(client, web.url.removeprefix("http://"))
    assert "probe may not connect to http://" in client.failure("probe_request", url=f"http://127.0.0.1:{server.port}")
    assert "as most HTTP libraries do" not in (refusal := connect(client, f"localhost:{server.port}"))
    assert "may not connect" in refusal
    assert server.connections == 0
    assert not web.requests


def test_a_lookup_without_a_grant_tells_nothing_and_is_denied(bay):
    result = bay.install("probe").connect().call("probe_socket", operation="lookup", address="localhost:1")
    assert text(result).startswith("240.0.0.1:1 \nprobe may not look up localhost")
    assert "toolbay grant probe --network tcp://localhost:PORT" in text(result)


def test_listening_and_udp_stay_off(bay):
    client = granted(bay, "tcp://127.0.0.1:*")
    assert "probe may not listen" in client.failure("probe_socket", operation="listen", address="127.0.0.1:0")
    assert "probe may not use UDP" in client.failure("probe_socket", operation="udp", address="127.0.0.1:0")


def test_an_instance_has_at_most_64_sockets(bay, listen):
    address = f"127.0.0.1:{listen().port}"
    client = granted(bay, f"tcp://{address}")
    assert connect(client, address, count=64) == "hello"
    assert "probe may not have more than 64 sockets open" in connect(client, address, count=65)


def test_a_kept_connection_lasts_and_each_call_that_has_it_is_on_record_first(bay, listen):
    server = listen(Counter)
    address = f"localhost:{server.port}"
    config = f'audit.file = "{bay.audit_file}"\nplugins.keeper.network = ["tcp://{address}"]\n'
    client = bay.install("keeper", config=config).connect()
    assert [client.ok("keeper_converse", address=address, line=line) for line in "ab"] == ["1 a", "2 b"]
    assert server.connections == 1
    assert [line["outcome"] for line in bay.audit(4)] == ["started", "ok", "started", "ok"]


def test_a_grant_needs_a_port_and_carries_no_placeholder(bay):
    bay.install("probe")
    assert "tcp://host:5432" in bay.run("grant", "probe", "--network", "tcp://localhost", status=None).stderr
    refused = bay.run("grant", "probe", "--secret", "TOKEN@tcp://localhost:5432", status=None)
    assert refused.returncode != 0
    assert "only in HTTP" in refused.stderr
    assert "--reveal" in refused.stderr
