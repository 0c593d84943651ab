"""The tasks extension."""

import pytest
from harness import TASKS, RpcError, accept, eventually, reach, text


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
    assert failed["error"] == {"code": -32603, "message": "showcase ran past its timeout of 1s"}


def test_without_the_extension_a_task_runs_inline_or_is_refused(bay, era):
    client = bay.install("showcase").connect(revision=era, capabilities={} if era == "2026-07-28" else TASKS)
    assert client.ok("showcase_slow", seconds=0) == "done for nobody"
    with pytest.raises(RpcError, match="io.modelcontextprotocol/tasks"):
        client.call("showcase_only_as_task")
    with pytest.raises(RpcError, match="-32021" if client.modern else "-32601"):
        client.request("tasks/get", taskId="a")
    assert bay.run("call", "showcase_only_as_task").stdout == "ran\n"
