"""Tools that stand for many operations: the host filters, scopes and records each operation as it would a tool."""

import json

import pytest
from harness import TASKS, RpcError, eventually, post, reach, text
from harness.bay import tenant, wasm
from harness.issuer import Issuer
from harness.registry import with_manifest
from harness.services import free_port
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

READING = ["notes_get", "notes_list", "users_get"]
CHANGING = ["notes_delete", "users_delete"]
MARKS = {
    "find": {},
    "show": {"argument": "what"},
    "read": {"argument": "what", "runs": READING},
    "change": {"argument": "what", "runs": CHANGING},
}
SAY_SERVED = [{"say_served": READING + CHANGING}]
SCOPES = 'scopes = { view = ["app_notes_get"], edit = ["app_notes_*"], other = ["echo", "app_find", "app_read"] }'


def settings(more="", marks=MARKS):
    return f"[plugins.app]\nenv.MARKS = '{json.dumps(marks)}'\n{more}\n"


def install(bay, config, **manifest):
    bay.replace_plugin("app", with_manifest(wasm("puppet").read_bytes(), **{"operations": True, **manifest}))
    return bay.configure(config)


@pytest.fixture
def scoped(bay):
    """Gives a host that takes tokens, and a function that makes a token with a scope."""
    issuer, port = Issuer(), free_port()
    issuer.audience = f"http://127.0.0.1:{port}/mcp"
    config = f'http.url = "http://127.0.0.1:{port}"\n[http.oauth]\nissuer = "{issuer.url}"\n{SCOPES}\n'
    install(bay.install("echo"), f'{config}{settings()}[tenants."*".plugins]\napp = {{}}\necho = {{}}')
    yield bay.listen(port=port), lambda scope: issuer.token(scope=scope)
    issuer.shutdown()
    issuer.server_close()


@pytest.mark.parametrize("stateful", [False, True])
def test_the_filter_names_operations_and_their_tools_follow(bay, stateful):
    client = install(bay, settings('tools = ["*_get"]'), stateful=stateful).connect()
    tools = client.tools()
    assert list(tools) == ["app_find", "app_show", "app_read"]
    assert "notes_list" not in json.dumps(tools)
    assert client.ok("app_read", what="users_get", steps=SAY_SERVED) == "notes_get\nusers_get"
    for tool in ["app_read", "app_show"]:
        closed = client.failure(tool, what="notes_list", steps=[])
        assert closed == f'invalid arguments for {tool}: unknown operation "notes_list"; did you mean "notes_get"?'
    assert "left out" not in bay.log


def test_an_operation_that_is_called_as_a_tool_gets_the_tool_that_runs_it(bay):
    client = install(bay, settings('tools = ["notes_*"]')).connect()
    with pytest.raises(RpcError, match="is an operation, and no tool; call app_change with what=notes_delete"):
        client.call("app_notes_delete")
    with pytest.raises(RpcError, match="unknown tool"):
        client.call("app_users_get")


def test_a_filter_that_opens_no_operation_serves_none_of_the_tools(bay):
    client = install(bay, settings('tools = ["run", "find", "read"]')).connect()
    assert list(client.tools()) == ["app_run"]
    with pytest.raises(RpcError, match="unknown tool"):
        client.call("app_find", steps=[])


def test_each_tenant_has_its_own_filter(bay):
    tenants = tenant("a", 'plugins.app.tools = ["users_*"]', "x") + tenant("b", "plugins.app = {}", "x")
    url = install(bay, settings('tools = ["notes_*"]') + tenants).listen()
    for key, served in [("a-x", "users_get\nusers_delete"), ("b-x", "notes_get\nnotes_list\nnotes_delete")]:
        assert bay.connect("http", url=url, key=key).ok("app_find", steps=SAY_SERVED) == served
    assert "unknown operation" in bay.connect("http", url=url, key="a-x").failure("app_read", what="notes_get")


def test_a_mark_means_nothing_unless_the_manifest_has_operations(bay):
    client = install(bay, settings('tools = ["notes_*", "run"]'), operations=False).connect()
    assert list(client.tools()) == ["app_run"]
    with pytest.raises(RpcError, match="unknown tool"):
        client.call("app_change", what="notes_delete", steps=[])


def test_only_the_exact_name_of_one_of_the_tool_s_operations_reaches_the_plugin(bay):
    client = install(bay, settings()).connect()
    for name in ["Notes_Get", "notes_get ", "app_notes_get", "notes_get\0", "notes/get"]:
        assert 'did you mean "notes_get"' in client.failure("app_read", what=name, steps=[])
    for arguments in [{}, {"what": None}, {"what": ["notes_get"]}, {"What": "notes_get"}]:
        assert "`what` must be a string" in client.failure("app_read", **arguments, steps=[])
    assert client.failure("app_read", what="notes_delete", steps=[]).endswith("call it with the tool app_change")
    assert client.failure("app_read", what="zzz", steps=[]).endswith("search for the one that you need")


def test_of_two_arguments_with_one_name_the_plugin_sees_the_one_that_was_judged(bay):
    install(bay, settings('tools = ["notes_delete"]\nenv.MIRRORS = "1"'))
    passed = bay.run("call", "app_change", '{"what": "users_delete", "wh\\u0061t": "notes_delete"}')
    assert "notes_delete" in passed.stdout and "users_delete" not in passed.stdout
    refused = bay.run("call", "app_change", '{"what": "notes_delete", "what": "users_delete"}', status=1)
    assert 'unknown operation "users_delete"' in refused.stdout + refused.stderr


def test_a_tool_that_runs_no_operation_can_change_nothing(bay):
    client = install(bay, settings('storage = "1MiB"')).connect()
    steps = [{"increment": "count"}]
    for tool in ["app_find", "app_show"]:
        assert "only tells of operations" in client.failure(tool, what="notes_get", steps=steps)
    assert client.ok("app_change", what="notes_delete", steps=steps) == "1"


@pytest.mark.parametrize(
    "mark, cause",
    [
        ({"runs": ["a"]}, "`runs` needs an `argument`"),
        ({"argument": "what", "runs": ["a.b"]}, 'and not "a.b"'),
        ({"argument": "what", "run": ["a"]}, "unknown field `run`"),
    ],
)
def test_a_tool_with_a_malformed_mark_is_left_out(bay, mark, cause):
    client = install(bay, settings(marks={"bad": mark, "read": MARKS["read"]})).connect()
    assert list(client.tools()) == ["app_run", "app_read"]
    with pytest.raises(RpcError, match=cause):
        client.call("app_bad", what="a", steps=[])


def test_a_plugin_may_ask_about_only_so_many_names(bay):
    client = install(bay, settings()).connect()
    assert client.ok("app_find", steps=[{"say_served": ["a" * 129, "a" * 128]}]) == "a" * 128
    assert "the limit is 100000" in client.failure("app_find", steps=[{"say_served": [""] * 100_001}])


def test_scopes_name_operations(bay, scoped):
    url, token = scoped
    viewer = bay.connect("http", url=url, key=token("view"))
    assert list(viewer.tools()) == ["app_find", "app_show", "app_read"]
    assert "Plugin app" in viewer.welcome["instructions"]
    assert viewer.ok("app_find", steps=SAY_SERVED) == "notes_get"
    assert viewer.failure("app_read", what="notes_lis").endswith('did you mean "notes_get"?')
    for tool, name in [("app_change", "notes_delete"), ("app_show", "notes_list")]:
        refused = post(url, "tools/call", key=token("view"), name=tool, arguments={"what": name, "steps": []})
        assert refused.status_code == 403
        assert 'scope="view edit"' in refused.headers["www-authenticate"]

    editor = bay.connect("http", url=url, key=token("edit"))
    assert "app_change" in editor.tools()
    assert editor.ok("app_change", what="notes_delete", steps=SAY_SERVED) == "notes_get\nnotes_list\nnotes_delete"
    with pytest.raises(RpcError, match='no scope opens "app_users_get"'):
        editor.call("app_read", what="users_get", steps=[])


def test_a_scope_that_names_only_the_tools_opens_nothing(bay, scoped):
    url, token = scoped
    client = bay.connect("http", url=url, key=token("other"))
    assert list(client.tools()) == ["echo"]
    assert "Plugin app" not in client.welcome["instructions"]
    for tool in ["app_find", "app_read"]:
        arguments = {"what": "notes_get", "steps": []}
        assert post(url, "tools/call", key=token("other"), name=tool, arguments=arguments).status_code == 403


def test_a_task_is_open_to_the_tokens_that_its_operation_is_open_to(bay, scoped):
    url, token = scoped
    viewer, editor = (bay.connect("http", url=url, key=token(scope), capabilities=TASKS) for scope in ["view", "edit"])
    task = editor.call("app_read", what="notes_list", steps=["become_task"])["taskId"]
    reach(editor, task, status="completed")
    with pytest.raises(RpcError):
        viewer.request("tasks/get", taskId=task)
    assert viewer.ok("app_find", steps=["become_task", *SAY_SERVED]) == "notes_get"


def test_a_call_between_rounds_ends_only_if_its_operation_is_closed(bay):
    client = install(bay, settings()).connect(capabilities={**TASKS, "elicitation": {}})
    tasks = {}
    for name in CHANGING:
        tasks[name] = client.call("app_change", what=name, steps=["become_task", {"ask": ["a"]}, "say_version"])[
            "taskId"
        ]
        reach(client, tasks[name], status="input_required")
    bay.configure(settings('tools = ["notes_*"]'))
    eventually(lambda: "app_run" not in client.tools())
    for task in tasks.values():
        client.request("tasks/update", taskId=task, inputResponses={"a": {"action": "decline"}})
    assert text(reach(client, tasks["notes_delete"], status="completed")["result"]) == "puppet version 1"
    assert "no longer served" in reach(client, tasks["users_delete"], status="failed")["error"]["message"]


def test_the_audit_line_and_the_span_name_the_operation(bay, mock):
    collector = mock({"/v1/traces": (200, {}, "")})
    client = install(bay, f'audit.enabled = true\ntraces.endpoint = "{collector.url}"\n{settings()}').connect()
    client.ok("app_read", what="notes_get", steps=[])
    client.failure("app_read", what="é\n" * 1000)
    client.ok("app_run", steps=[])
    bay.stop()
    expected = ["notes_get", "é\n" * 66 + "é", None]
    assert [(line["name"], line.get("operation"), line["outcome"]) for line in bay.audit(3)] == list(
        zip(["app_read", "app_read", "app_run"], expected, ["ok", "invalid", "ok"], strict=True)
    )
    named = []
    for request in collector.requests:
        for span in ExportTraceServiceRequest.FromString(request["body"]).resource_spans[0].scope_spans[0].spans:
            named.append({each.key: each.value.string_value for each in span.attributes}.get("toolbay.operation"))
    assert named == expected


def test_add_shows_that_a_plugin_has_operations(bay):
    file = bay.folder / "app.wasm"
    file.write_bytes(with_manifest(wasm("puppet").read_bytes(), name="app", operations=True))
    added = bay.run("add", file, "--yes", "--env", f"MARKS={json.dumps(MARKS)}")
    assert "Has operations: to narrow it, name those in `tools`" in added.stdout + added.stderr
    assert "Has operations" in bay.run("inspect", file).stdout
