"""Two replicas on one PostgreSQL."""

import concurrent.futures
import contextlib
import signal
import subprocess
import threading

import httpx
import pytest
import trustme
from harness import MODERN, REVISIONS, TASKS, RpcError, accept, eventually, post, reach, tenant, text
from harness.services import Postgres, nginx, program, sql

PLUGINS = 'plugins = { echo = {}, probe.storage = "1MiB", showcase.storage = "1MiB" }'


def configure(bay, database):
    bay.install("echo", "probe", "showcase")
    bay.configure(f"database = {database}\n" + tenant("a", PLUGINS, "ann") + tenant("b", PLUGINS, "ann"))


@pytest.fixture
def replicas(bay, postgres):
    configure(bay, f'"{postgres.new_database()}"')
    return [bay.listen(), bay.listen()]


@pytest.fixture
def balancer(bay, replicas):
    with nginx(bay.folder, replicas, trustme.CA().issue_cert("localhost"), round_robin=True) as url:
        yield url


@pytest.mark.parametrize("transport, revision", [*(("http", each) for each in REVISIONS[1:]), ("sse", REVISIONS[0])])
def test_every_revision_works_behind_round_robin(bay, balancer, transport, revision):
    options = {"capabilities": {"elicitation": {}}, "answer": lambda *_: accept(name="Ada")}
    client = bay.connect(transport, revision, url=balancer, key="a-ann", **options)
    client.follow("note://0", "note://1")
    for name in "01":
        client.ok("showcase_save", name=name, text="kept")
        assert client.notice("resources/updated")["uri"] == f"note://{name}"
        assert client.request("resources/read", uri=f"note://{name}")["contents"][0]["text"] == "kept"
        if revision >= "2025-06-18":
            assert client.ok("showcase_delete", what=name) == f"Ada deleted {name}"
    assert all("showcase_count_notes" in client.tools() for _ in range(2))


def test_a_session_is_its_owners_on_every_replica_until_it_ends(bay, replicas):
    client = bay.connect("http", "2025-11-25", url=replicas[0], key="a-ann")
    session = {"mcp-session-id": client.wire.session}

    def ping(url, key):
        headers, message = {**session, "authorization": f"Bearer {key}"}, {"jsonrpc": "2.0", "id": 0, "method": "ping"}
        return httpx.post(f"{url}/mcp", json=message, headers=headers, trust_env=False).status_code

    assert [ping(replicas[1], key) for key in ("b-ann", "a-ann", "b-ann")] == [404, 200, 404]
    client.begin("showcase_slow", seconds=600)
    client.wire.http.base_url = replicas[1]
    streams = client.wire.streams
    client.notify("notifications/cancelled", requestId=max(client.methods))
    eventually(lambda: client.wire.streams < streams)
    client.wire.http.delete("/mcp", headers=session)
    assert eventually(lambda: ping(replicas[0], "a-ann") == 404) and ping(replicas[1], "a-ann") == 404


def test_a_task_is_followed_answered_and_cancelled_from_another_replica(bay, replicas):
    here, there = (bay.connect("http", url=url, key="a-ann", capabilities=TASKS) for url in replicas)
    task = here.call("showcase_slow", seconds=0, ask=True)["taskId"]
    reach(there, task, status="input_required")
    with pytest.raises(RpcError, match="no such task"):
        bay.connect("http", url=replicas[1], key="b-ann", capabilities=TASKS).request("tasks/cancel", taskId=task)
    there.send("subscriptions/listen", notifications={"taskIds": [task]})
    there.notice("subscriptions/acknowledged")
    there.request("tasks/update", taskId=task, inputResponses={"who": accept(name="A" * 20_000)})
    done = eventually(lambda: (seen := there.notice("tasks"))["status"] == "completed" and seen)
    assert text(done["result"]) == "done for " + "A" * 20_000
    task = here.call("showcase_slow", seconds=600)["taskId"]
    there.request("tasks/cancel", taskId=task)
    assert [client.request("tasks/get", taskId=task)["status"] for client in (here, there)] == ["cancelled"] * 2


def test_one_is_killed_under_load(bay, replicas, balancer):
    doomed = bay.connect("http", url=replicas[0], key="a-ann", capabilities=TASKS)
    task, asked = doomed.call("showcase_slow", seconds=600)["taskId"], doomed.call("showcase_delete", what="x")
    older = bay.connect("http", "2025-11-25", url=replicas[0], key="a-ann")
    acknowledged, stop = [], threading.Event()

    def write(writer):
        for index in range(10**6):
            if stop.is_set():
                return
            arguments = {"key": f"{writer}-{index}", "value": ""}
            with contextlib.suppress(httpx.HTTPError):
                response = post(balancer, "tools/call", key="a-ann", name="probe_set", arguments=arguments)
                if response.status_code == 200 and not response.json()["result"].get("isError"):
                    acknowledged.append(arguments["key"])

    with concurrent.futures.ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, writer) for writer in range(8)]
        try:
            eventually(lambda: len(acknowledged) > 100)
            bay.processes[0].kill()
            before = len(acknowledged)
            eventually(lambda: len(acknowledged) > before + 100)
        finally:
            stop.set()
    assert [writer.result() for writer in writers] == [None] * 8

    client = bay.connect("http", MODERN, url=balancer, key="a-ann", capabilities=TASKS)
    assert set(client.ok("probe_keys")) >= set(acknowledged)
    for answer in [{"who": accept(name="Ada")}, {"confirm": accept()}]:
        again = {"requestState": asked["requestState"], "inputResponses": answer}
        asked = client.request("tools/call", name="showcase_delete", arguments={"what": "x"}, **again)
    assert text(asked) == "Ada deleted x"
    older.wire.http.base_url = balancer
    assert older.ok("echo", message="hi") == "hi"
    assert "replica that ran this task has stopped" in reach(client, task, status="failed")["error"]["message"]


def test_only_what_needs_the_database_fails_while_it_is_down(bay):
    with contextlib.closing(Postgres()) as postgres:
        configure(bay, f'"{postgres.new_database()}"')
        url = bay.listen()
        client, older = (bay.connect("http", era, url=url, key="a-ann", capabilities=TASKS) for era in REVISIONS[:2:-1])
        client.ok("probe_set", key="k", value="v")
        assert client.ok("showcase_add", a=1, b=2) == 3
        with postgres.frozen():
            stuck = client.send("tools/call", name="probe_get", arguments={"key": "k"})
            assert older.ok("echo", message="hi") == "hi"
            assert "the database is not available" in text(client.result(stuck))
        postgres.stop()
        assert "the database is not available" in client.failure("probe_get", key="k")
        with pytest.raises(RpcError, match="the database is not available"):
            client.call("showcase_slow", seconds=0)
        late = bay.connect("http", key="a-ann")
        assert [each.ok("echo", message="hi") for each in (client, older, late)] == ["hi"] * 3
        postgres.start()
        for each in (client, older, late):
            eventually(lambda each=each: each.call("probe_get", key="k").get("structuredContent") == {"value": "v"})


def test_the_databases_certificate_is_checked(bay):
    authority = trustme.CA()
    with contextlib.closing(Postgres(authority.issue_cert("127.0.0.1"))) as postgres:
        bay.env["DATABASE"] = postgres.new_database().replace("test@", "test:hunter2@")
        configure(bay, '{ env = "DATABASE", ca = "~/ca.pem" }')
        call = ["call", "probe_increment", "key=n", "delta=1", "--tenant", "a"]
        trustme.CA().cert_pem.write_to_path(bay.home / "ca.pem")
        refused = bay.run(*call, "--log", "debug", status=1)
        assert "invalid peer certificate" in refused.stderr and "hunter2" not in refused.stdout + refused.stderr
        authority.cert_pem.write_to_path(bay.home / "ca.pem")
        assert bay.run(*call).stdout == "1\n"


def test_the_database_ends_the_transaction_of_a_silent_replica(bay, postgres):
    configure(bay, f'"{(database := postgres.new_database())}"')
    stuck, other = (bay.connect("http", key="a-ann") for _ in range(2))
    stuck.ok("probe_set", key="k", value="1")
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    with subprocess.Popen([program("psql"), "-Xq", database], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdin.write(b"BEGIN; SELECT 'held' FROM toolbay.spaces FOR UPDATE;\n")
        holder.stdin.flush()
        holder.stdout.readline()
        stuck.send("tools/call", name="probe_set", arguments={"key": "k", "value": "2"})
        eventually(lambda: sql(database, waiting) == "1")
        bay.processes[0].send_signal(signal.SIGSTOP)
    other.ok("probe_set", key="k", value="3")
    assert other.ok("probe_get", key="k") == {"value": "3"}
