"""A task keeps the answers that it has until all its questions are answered. They are bounded and counted."""

import pytest
from harness import TASKS, RpcError, accept, eventually, puppet, reach, tenant, text
from harness.wires import mirrored

MIB = 1 << 20


@pytest.fixture
def url(bay):
    tenants = tenant("a", "plugins.puppet = {}", "ann") + tenant("b", "plugins.puppet = {}", "ann")
    return bay.install("puppet", config=f'host.memory = "256MiB"\n{tenants}').listen()


def answer(client, task_id, key, words):
    client.request("tasks/update", taskId=task_id, inputResponses={key: accept(text=words)})


def post_large_answer(client, task_id):
    """The HTTP response to an answer to the question "first" that is just under the limit of one round."""
    answers = {"first": accept(text="x" * (2 * MIB - 65_536))}
    request = client.message("tasks/update", taskId=task_id, inputResponses=answers)
    return client.wire.http.post("/mcp", json=request, headers=mirrored(request))


@pytest.mark.parametrize("first_size, second_size", [(0, 3 * MIB), (MIB + 1, MIB + 1)])
def test_answers_past_two_mib_are_refused_and_the_task_takes_a_smaller_one(bay, url, first_size, second_size):
    client = bay.connect("http", url=url, key="a-ann", capabilities=TASKS)
    task_id = puppet.waiting_task(client, "first", "second")
    answer(client, task_id, "first", "x" * first_size)
    with pytest.raises(RpcError, match="-32602.*2 MiB"):
        answer(client, task_id, "second", "x" * second_size)
    assert list(client.request("tasks/get", taskId=task_id)["inputRequests"]) == ["second"]

    answer(client, task_id, "second", "smaller")
    assert "smaller" in text(reach(client, task_id, status="completed")["result"])


@pytest.mark.parametrize("release", ["cancel", "finish"])
def test_waiting_answers_count_against_their_own_tenants_budget(bay, url, release):
    client = bay.connect("http", url=url, key="a-ann", capabilities=TASKS)
    task_ids = [puppet.waiting_task(client, "first", "second") for _ in range(9)]
    responses = [post_large_answer(client, task_id) for task_id in task_ids]
    assert [response.status_code for response in responses] == [200] * 8 + [429], "eight answers fit in 16 MiB"
    assert "retry-after" in responses[-1].headers

    other = bay.connect("http", url=url, key="b-ann", capabilities=TASKS)
    assert "result" in post_large_answer(other, puppet.waiting_task(other, "first", "second")).json()

    if release == "cancel":
        client.request("tasks/cancel", taskId=task_ids[0])
    else:
        answer(client, task_ids[0], "second", "done")
    eventually(lambda: post_large_answer(client, task_ids[-1]).status_code == 200)
    assert list(client.request("tasks/get", taskId=task_ids[-1])["inputRequests"]) == ["second"]
