"""All rounds of a call share one running time, and each round has the grants of its moment."""

import time

import pytest
from harness import MODERN, TASKS, accept, eventually, puppet, tenant

# The revision and capabilities of a client for each way in which a question can reach it.
CLIENTS = {
    "request": ("2025-11-25", {"elicitation": {}}),
    "requestState": (MODERN, {"elicitation": {}}),
    "task": (MODERN, TASKS),
}
ASK = {"ask": ["question"]}
OUT_OF_TIME = "ran past its timeout of 1s"


@pytest.fixture(params=CLIENTS)
def asked_by(request):
    return request.param


def configure(bay, settings):
    bay.configure(tenant("a", f"[tenants.a.plugins.puppet]\n{settings}", "ann"))


def connect(bay, asked_by, settings, before_answering=lambda: None):
    """A client of a new host, which calls `before_answering` whenever it is asked something."""

    def answer(_method, _params):
        before_answering()
        return accept()

    configure(bay.install("puppet"), settings)
    revision, capabilities = CLIENTS[asked_by]
    return bay.connect("http", revision, key="a-ann", capabilities=capabilities, answer=answer)


def second_client(bay, client):
    return bay.connect("http", url=client.wire.url, key="a-ann")


@pytest.mark.parametrize("asked_by", ["request", "requestState"])
def test_the_rounds_of_a_call_share_its_timeout(bay, asked_by):
    client = connect(bay, asked_by, 'limits.timeout = "1s"')
    steps = [{"sleep": 0.4}, ASK] * 4
    assert OUT_OF_TIME in puppet.run_to_end(client, *steps)


@pytest.mark.parametrize("asked_by, keys", [("task", []), ("request", []), *((each, ["question"]) for each in CLIENTS)])
def test_the_rounds_of_a_task_share_its_timeout(bay, asked_by, keys):
    client = connect(bay, asked_by, 'limits.task-timeout = "1s"')
    steps = [{"sleep": 0.4}, {"ask": keys}] * 4
    assert OUT_OF_TIME in puppet.run_to_end(client, "become_task", *steps)


def test_the_time_before_a_call_became_a_task_counts(bay, asked_by):
    client = connect(bay, asked_by, 'limits = { timeout = "1s", task-timeout = "1s" }')
    # The task starts again at the first step, so it sleeps twice.
    assert OUT_OF_TIME in puppet.run_to_end(client, {"sleep": 0.6}, "become_task")


def test_waiting_for_an_answer_is_not_running_time(bay, asked_by):
    client = connect(bay, asked_by, 'limits = { timeout = "2s", task-timeout = "2s" }', lambda: time.sleep(2.1))
    assert puppet.run_to_end(client, "become_task", ASK, "say_version") == "puppet version 1"


def test_a_round_after_a_revoke_lacks_the_grant(bay, asked_by):
    folder = bay.home / "work"
    folder.mkdir()

    def revoke():
        bay.run("revoke", "puppet", "--tenant", "a", "--write", folder)
        watcher = second_client(bay, client)
        eventually(lambda: watcher.call("puppet_run", steps=[{"append": f"{folder}/trial"}]).get("isError"))

    client = connect(bay, asked_by, f'write = ["{folder}"]', revoke)
    outcome = puppet.run_to_end(
        client, "become_task", {"append": f"{folder}/before"}, ASK, {"append": f"{folder}/after"}
    )
    assert (folder / "before").exists()
    assert not (folder / "after").exists()
    assert "No such file" in outcome


def test_a_round_after_a_change_of_settings_has_the_new_ones(bay, asked_by):
    say_colour = {"say_variable": "COLOUR"}

    def change_colour():
        configure(bay, 'env.COLOUR = "green"')
        watcher = second_client(bay, client)
        eventually(lambda: puppet.run(watcher, say_colour) == "green")

    client = connect(bay, asked_by, 'env.COLOUR = "red"', change_colour)
    assert puppet.run_to_end(client, "become_task", ASK, say_colour) == "green"


# A client that comes back with a requestState makes a new request, to which the tool is simply unknown.
@pytest.mark.parametrize("asked_by", ["request", "task"])
@pytest.mark.parametrize("withdrawal", ["remove", "tools filter"])
def test_a_call_ends_when_its_tool_is_no_longer_served(bay, asked_by, withdrawal):
    folder = bay.home / "work"
    folder.mkdir()
    grant = f'write = ["{folder}"]'

    def withdraw():
        if withdrawal == "remove":
            bay.run("remove", "puppet")
        else:
            configure(bay, f'{grant}\ntools = ["another"]')
        watcher = second_client(bay, client)
        eventually(lambda: watcher.tools() == {})

    client = connect(bay, asked_by, grant, withdraw)
    assert "is no longer served" in puppet.run_to_end(client, "become_task", ASK, {"append": f"{folder}/after"})
    assert not (folder / "after").exists()
