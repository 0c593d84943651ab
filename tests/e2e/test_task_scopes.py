"""A token reaches a subject's task or paused call only if its scopes open the tool."""

import pytest
from harness import TASKS, RpcError, accept, reach, text
from harness.issuer import Issuer

AUDIENCE = "https://tools.example.com"
SCOPES = '{ all = ["*"], slow = ["showcase_slow"], save = ["showcase_save"] }'


@pytest.fixture(params=["one host", "same replica", "other replica"])
def connect(bay, request):
    """Gives a client with this scope. Only the scope `all` is sure to go to the host that runs the tasks."""
    with Issuer() as issuer:
        issuer.audience = AUDIENCE
        config = f'http.url = "{AUDIENCE}"\nhttp.oauth = {{ issuer = "{issuer.url}", scopes = {SCOPES} }}\n'
        if request.param != "one host":
            config += f'database = "{request.getfixturevalue("postgres").new_database()}"\n'
        first = bay.install("showcase", config=config + 'tenants."*".plugins.showcase.storage = "1MiB"').listen()
        second = bay.listen() if request.param == "other replica" else first
        yield lambda scope: bay.connect(
            "http", url=first if scope == "all" else second, key=issuer.token(scope=scope), capabilities=TASKS
        )


def test_a_task_is_hidden_from_a_token_whose_scopes_do_not_open_its_tool(connect):
    owner, outside, inside = connect("all"), connect("save"), connect("slow")
    id = owner.call("showcase_slow", seconds=0.1, ask=True)["taskId"]
    reach(owner, id, status="input_required")
    answers = {"inputResponses": {"who": accept(name="Outside")}}
    for method, more in [("get", {}), ("update", answers), ("cancel", {})]:
        with pytest.raises(RpcError, match="no such task"):
            outside.request(f"tasks/{method}", taskId=id, **more)
    for client, followed in [(outside, []), (inside, [id])]:
        client.send("subscriptions/listen", notifications={"taskIds": [id]})
        assert client.notice("subscriptions/acknowledged")["notifications"].get("taskIds", []) == followed

    inside.request("tasks/update", taskId=id, inputResponses={"who": accept(name="Inside")})
    assert text(reach(inside, id, status="completed")["result"]) == "done for Inside"
    with pytest.raises(RpcError, match="no such task"):
        outside.request("tasks/get", taskId=id)


def test_a_paused_call_goes_on_only_with_a_token_that_opens_its_tool(connect):
    owner, outside = connect("all"), connect("save")
    call = {"name": "showcase_delete", "arguments": {"what": "diary"}}
    paused = owner.request("tools/call", **call)
    answers = {key: accept(name="Ada") for key in paused["inputRequests"]}
    retry = {"requestState": paused["requestState"], "inputResponses": answers}
    with pytest.raises(RpcError, match="needs the scope all"):
        outside.request("tools/call", **call, **retry)
    with pytest.raises(RpcError, match="requestState"):
        outside.request("tools/call", name="showcase_save", arguments={"name": "n", "text": ""}, **retry)
    # The refusals have not used the state up, so its owner gets to the tool's second question.
    asked = owner.request("tools/call", **call, **retry)
    answers = {key: accept(name="Ada") for key in asked["inputRequests"]}
    done = owner.request("tools/call", **call, requestState=asked["requestState"], inputResponses=answers)
    assert text(done) == "Ada deleted diary"
