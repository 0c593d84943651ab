"""A requestState runs its action once."""

import pytest
from harness import RpcError, accept, puppet, tenant, text

ARGUMENTS = {"steps": [{"ask": ["confirm"]}, {"increment": "runs"}]}
ALREADY_USED = "-32602.*already been used"


@pytest.fixture
def clients(bay, serve):
    """Two clients of one user. With replicas, each talks to its own."""
    bay.install("puppet")
    urls = serve(tenant("a", 'plugins.puppet.storage = "1MiB"', "ann"))
    return [bay.connect("http", url=url, key="a-ann", capabilities={"elicitation": {}}) for url in urls]


def new_state(client):
    return client.call("puppet_run", **ARGUMENTS)["requestState"]


def send_answer(client, state, answer):
    answers = {"confirm": answer}
    return client.send("tools/call", name="puppet_run", arguments=ARGUMENTS, requestState=state, inputResponses=answers)


def confirm(client, state):
    """How often the action has run, with this time."""
    return int(text(client.result(send_answer(client, state, accept()))))


def runs(client):
    return int(puppet.run(client, {"say_counter": "runs"}))


def test_a_replay_is_refused_and_a_new_confirmation_runs(clients):
    first, second = clients
    state = new_state(first)
    assert confirm(first, state) == 1
    for client in clients:
        with pytest.raises(RpcError, match=ALREADY_USED):
            confirm(client, state)
    assert confirm(second, new_state(first)) == 2


def test_of_many_copies_that_arrive_together_one_runs(clients):
    state = new_state(clients[0])
    sent = [(client, send_answer(client, state, accept())) for client in clients * 6]
    refusals = []
    for client, id in sent:
        try:
            client.result(id)
        except RpcError as refusal:
            refusals.append(str(refusal))
    assert runs(clients[0]) == 1
    assert len(refusals) == len(sent) - 1
    assert all("already been used" in refusal for refusal in refusals)


def test_a_malformed_answer_does_not_use_the_state_up(clients):
    first, second = clients
    state = new_state(first)
    with pytest.raises(RpcError, match="-32602.*`action` must be one of"):
        first.result(send_answer(first, state, {"action": "maybe"}))
    assert confirm(second, state) == 1


@pytest.mark.parametrize("serve", ["two replicas"], indirect=True)
def test_a_used_state_stays_used_after_every_replica_has_restarted(bay, clients):
    used = new_state(clients[0])
    unused = new_state(clients[0])
    assert confirm(clients[0], used) == 1
    for replica in bay.processes:
        replica.kill()

    client = bay.connect("http", key="a-ann", capabilities={"elicitation": {}})
    with pytest.raises(RpcError, match=ALREADY_USED):
        confirm(client, used)
    assert confirm(client, unused) == 2
