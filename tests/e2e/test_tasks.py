"""The tasks extension."""

import pytest
from harness import TASKS, RpcError, accept, eventually, reach, tenant, text


def test_a_task_asks_reports_and_outlasts_the_call_timeout(bay, transport):
    client = bay.install("showcase", config='limits.timeout = "1s"').connect(transport, capabilities=TASKS)
    created = client.call("showcase_slow", seconds=1.5, ask=True)
    id = created["taskId"]
    assert (created["resultType"], created["status"]) == ("task", "working")
    assert (
        reach(client, id, status="input_required")["inputRequests"]["who"]["params"]["message"]
        == "[showcase] Who are you?"
    )

    with pytest.raises(RpcError, match="-32602"):
        client.request("tasks/update", taskId=id, inputResponses={"who": 5})
    client.request("tasks/update", taskId=id, inputResponses={"who": accept(name=5), "unknown": 1})
    [key] = reach(client, id, status="input_required")["inputRequests"]
    assert key != "who", "a key is never used twice"
    client.request("tasks/update", taskId=id, inputResponses={key: accept(name="Ada")})
    reach(client, id, statusMessage="working hard")
    assert text(reach(client, id, status="completed")["result"]) == "done for Ada"
    client.request("tasks/cancel", taskId=id)
    assert client.request("tasks/get", taskId=id)["status"] == "completed"


def test_cancelling_a_task_stops_its_guest(bay):
    client = bay.install("showcase", config="limits.calls = 1").connect(capabilities=TASKS)
    id = client.call("showcase_slow", seconds=600)["taskId"]
    reach(client, id, statusMessage="working hard")
    client.request("tasks/cancel", taskId=id)
    assert client.request("tasks/get", taskId=id)["status"] == "cancelled"
    assert client.ok("showcase_add", a=1, b=2) == 3


def test_a_task_has_its_own_time_limit_and_listeners_hear_of_it(bay):
    client = bay.install("showcase", config='limits.task-timeout = "1s"').connect(capabilities=TASKS)
    id = client.call("showcase_slow", seconds=600)["taskId"]
    client.send("subscriptions/listen", notifications={"taskIds": [id, "unknown"]})
    assert client.notice("subscriptions/acknowledged")["notifications"] == {"taskIds": [id]}
    failed = eventually(lambda: (task := client.notice("tasks"))["status"] == "failed" and task)
    assert failed["error"] == {"code": -32603, "message": "showcase ran past its timeout of 1s (limits.task-timeout)"}


def test_without_the_extension_a_task_runs_inline_or_is_refused(bay, era):
    client = bay.install("showcase").connect(revision=era, capabilities={} if era == "2026-07-28" else TASKS)
    assert client.ok("showcase_slow", seconds=0) == "done for nobody"
    with pytest.raises(RpcError, match="io.modelcontextprotocol/tasks"):
        client.call("showcase_only_as_task")
    with pytest.raises(RpcError, match="-32021" if client.modern else "-32601"):
        client.request("tasks/get", taskId="a")
    assert bay.run("call", "showcase_only_as_task").stdout == "ran\n"


@pytest.mark.parametrize("shared", [False, True])
def test_results_that_were_read_make_room_and_unread_ones_are_kept(bay, request, shared):
    database = f'database = "{request.getfixturevalue("postgres").new_database()}"\n' if shared else ""
    config = database + 'host.memory = "1GiB"\n' + tenant("a", 'plugins.showcase.storage = "1MiB"', "ann")
    starter = bay.install("showcase", config=config).connect("http", key="a-ann", capabilities=TASKS, checked=False)
    # With a database, every result is read through another replica.
    client = bay.connect("http", key="a-ann", capabilities=TASKS, checked=False) if shared else starter

    def start(name):
        answer = {"who": accept(name=name)}
        return starter.request(
            "tools/call", name="showcase_slow", arguments={"seconds": 0, "ask": True}, inputResponses=answer
        )

    unread, read = start("Ada")["taskId"], []
    # Together, these are more than the tenant's 32 MiB.
    for _ in range(20):
        read.append(start("x" * 2_000_000)["taskId"])
        assert len(text(reach(client, read[-1], status="completed")["result"])) == 2_000_009
    assert text(client.request("tasks/get", taskId=unread)["result"]) == "done for Ada"
    with pytest.raises(RpcError, match="no such task"):
        reach(client, read[0], status="never")
    assert client.request("tasks/get", taskId=read[-2])["status"] == "completed"


def test_a_task_that_runs_inline_has_the_queue_of_any_call(bay):
    client = bay.install("showcase", config="limits = { calls = 2, queue = 1 }").connect(revision="2025-11-25")
    client.begin("showcase_slow", seconds=600)
    for _ in range(2):
        client.send("tools/call", name="showcase_slow", arguments={"seconds": 600})
    assert "its queue is full" in client.take(lambda message: "error" in message)["error"]["message"]
