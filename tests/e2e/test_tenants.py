"""Keys, and what keeps tenants apart."""

import hashlib
import json
import queue
import tomllib

import httpx
import pytest
import wasmtime
from harness import MODERN, TASKS, RpcError, accept, eventually, post, reach, tenant, text

SHOWCASE = 'plugins.showcase.storage = "1MiB"'


@pytest.fixture
def pair(bay):
    """Tenants a and b with the same plugins. The key of each subject is `TENANT-SUBJECT`."""
    plugins = f'{SHOWCASE}\nplugins.showcase.env.GENERATED = "1001"'
    bay.install("showcase", "echo")
    bay.configure(tenant("a", plugins + "\nplugins.echo = {}", "ann", "amy") + tenant("b", plugins, "ann"))
    return bay.listen()


def test_a_key_is_shown_once_and_opens_only_what_its_tenant_was_given(bay, era):
    bay.install("echo", "time", config="# mine\n")
    key = bay.run("key", "add", "acme", "ci").stdout.strip()
    bay.run("grant", "echo", "--tenant", "acme")
    config = bay.config.read_text()
    assert key not in config and hashlib.sha256(key.encode()).hexdigest() in config and config.startswith("# mine")
    assert "--replace" in bay.run("key", "add", "acme", "ci", status=2).stderr
    [listed] = json.loads(bay.run("key", "list", "--json").stdout)
    assert (listed["tenant"], listed["subject"]) == ("acme", "ci")

    client = bay.connect("http", era, key=key)
    assert list(client.tools()) == ["echo"] and client.ok("echo", message="hi") == "hi"
    assert not client.modern or client.request("tools/list")["cacheScope"] == "private"
    assert bay.run("call", "echo", "message=hi", "--tenant", "acme").stdout == "hi\n"
    assert "unknown tool" in bay.run("call", "time_get_current_time", "--tenant", "acme", status=2).stderr


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer ", "Basic a-ann", "a-ann"])
def test_every_endpoint_needs_a_key(pair, header):
    headers = {"content-type": "application/json"} | ({"authorization": header.strip()} if header else {})
    for method, path in [("POST", "/mcp"), ("GET", "/mcp"), ("DELETE", "/mcp"), ("GET", "/sse"), ("POST", "/message")]:
        response = httpx.request(method, pair + path, headers=headers, trust_env=False)
        assert (response.status_code, response.headers["www-authenticate"][:6]) == (401, "Bearer")
    assert httpx.get(f"{pair}/readyz", trust_env=False).status_code == 200


@pytest.mark.parametrize("transport, era", [("http", MODERN), ("http", "2025-11-25"), ("sse", "2024-11-05")])
def test_revoking_the_last_key_ends_its_calls_and_streams_and_opens_nothing(bay, transport, era):
    bay.install("showcase").configure(tenant("a", SHOWCASE, "ann"))
    url = bay.listen()
    client = bay.connect(transport, era, url=url, key="a-ann")
    client.follow()
    running = client.begin("showcase_slow", seconds=600)
    bay.run("key", "revoke", "a", "ann")
    if transport == "http":
        with pytest.raises(RpcError, match="revoked"):
            client.result(running)
    eventually(lambda: client.wire.streams == 0)
    assert [post(url, "ping", key=key).status_code for key in ("a-ann", None)] == [401, 401]
    bay.configure("")
    bay.logged("the config has no tenants now")
    assert post(url, "ping").status_code == 401


@pytest.mark.parametrize("other", ["b-ann", "a-amy"])
@pytest.mark.parametrize("transport", ["http", "sse"])
class TestAnotherPrincipalTriesEachIdentifier:
    def test_sessions_answers_and_cancellations(self, bay, pair, transport, other):
        owner = bay.connect(transport, "2025-11-25", url=pair, key="a-ann", capabilities={"elicitation": {}})
        call = owner.send("tools/call", name="showcase_delete", arguments={"what": "x"})
        question = owner.take(lambda message: message.get("method") == "elicitation/create")
        messages = [
            {"jsonrpc": "2.0", "id": question["id"], "result": accept(name="Eve")},
            {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call}},
            {"jsonrpc": "2.0", "id": 99, "method": "tools/list"},
        ]
        thief = bay.connect(transport, "2025-11-25", url=pair, key=other)
        session = owner.wire.session if transport == "http" else owner.wire.endpoint.split("=")[1]

        def attempts(id):
            http, header = thief.wire.http, {"mcp-session-id": id}
            sent = [
                http.post(path, json=m, headers=header)
                for m in messages
                for path in ("/mcp", f"/message?sessionId={id}")
            ]
            sent += [http.request(method, "/mcp", headers=header) for method in ("GET", "DELETE")]
            return [(response.status_code, response.text) for response in sent]

        stolen = attempts(session)
        assert stolen == attempts("0" * 32) and {status for status, _ in stolen} == {404}
        for message in messages:
            thief.wire.send(message)
        thief.result(99)
        owner.wire.send({"jsonrpc": "2.0", "id": question["id"], "result": accept(name="Ann")})
        owner.answer = lambda *_: accept()
        assert text(owner.result(call)) == "Ann deleted x"

    def test_tasks_state_cursors_and_storage(self, bay, pair, transport, other):
        owner, thief = (bay.connect(transport, url=pair, key=key, capabilities=TASKS) for key in ("a-ann", other))
        task = owner.call("showcase_slow", seconds=0, ask=True)["taskId"]
        reach(owner, task, status="input_required")
        answer = {"inputResponses": {"who": accept(name="Eve")}}
        for method, more in [("tasks/get", {}), ("tasks/update", answer), ("tasks/cancel", {})]:
            with pytest.raises(RpcError, match="no such task"):
                thief.request(method, taskId=task, **more)
        thief.send("subscriptions/listen", notifications={"taskIds": [task]})
        assert not thief.notice("subscriptions/acknowledged")["notifications"].get("taskIds")
        assert owner.request("tasks/get", taskId=task)["status"] == "input_required"

        state = owner.call("showcase_delete", what="x")["requestState"]
        again = {"name": "showcase_delete", "arguments": {"what": "x"}, "requestState": state, **answer}
        with pytest.raises(RpcError, match="requestState"):
            thief.request("tools/call", **again)
        assert list(owner.request("tools/call", **again)["inputRequests"]) == ["confirm"]

        cursor = owner.request("tools/list")["nextCursor"]
        with pytest.raises(RpcError, match="cursor is not valid"):
            thief.request("tools/list", cursor=cursor)
        assert owner.request("tools/list", cursor=cursor)["tools"]

        owner.ok("showcase_save", name="n", text="private")
        with pytest.raises(RpcError, match="note://n"):
            thief.request("resources/read", uri="note://n")
        assert owner.request("resources/read", uri="note://n")["contents"][0]["text"] == "private"


def test_another_tenants_tool_looks_unknown_and_its_changes_are_not_heard(bay, pair):
    a, b = (bay.connect("http", url=pair, key=key) for key in ("a-ann", "b-ann"))

    def refusal(name):
        with pytest.raises(RpcError) as caught:
            b.call(name)
        return str(caught.value).replace(name, "NAME")

    assert refusal("echo") == refusal("ohce")
    for client in (a, b):
        client.follow("note://a", "note://b")
    a.ok("showcase_save", name="a", text="")
    assert a.notice("resources/updated")["uri"] == "note://a"
    b.ok("showcase_save", name="b", text="")
    assert b.notice("resources/updated")["uri"] == "note://b"


def test_a_tenants_settings_go_over_the_plugins(bay, mock):
    api, other = mock({"/": (200, {}, "")}), mock({})
    (bay.home / "data").mkdir()
    base = f"""[plugins.probe]
env = {{ A = "base", B = "base" }}
write = [{{ path = "~/data/{{tenant}}/{{subject}}", at = "/data" }}]
storage = {{ size = "1MiB", per = "tenant" }}
network = ["{api.url}"]
secrets.TOKEN.hosts = ["{api.url}"]
"""
    own = 'plugins.probe = { env.B = "own", tools = ["settings", "request", "get"] }'
    bay.install("probe", config=base + tenant("a", "plugins.probe = {}", "ann", "amy") + tenant("b", own, "ann"))
    for name in "ab":
        bay.run("secret", "set", "TOKEN", "--tenant", name, stdin=f"secret of {name}")
    url = bay.listen()
    ann, amy, b = (bay.connect("http", url=url, key=key) for key in ("a-ann", "a-amy", "b-ann"))
    assert set(b.tools()) == {"probe_settings", "probe_request", "probe_get"}
    assert b.ok("probe_settings", key="A")["all"].items() >= {"A": "base", "B": "own"}.items()
    ann.ok("probe_write", path="/data/f", text="ann's")
    assert (bay.home / "data/a/ann/f").read_text() == "ann's" and "No such file" in amy.failure(
        "probe_read", path="/data/f"
    )
    ann.ok("probe_set", key="k", value="v")
    assert [client.ok("probe_get", key="k")["value"] for client in (amy, b)] == ["v", None]
    for client in (ann, b):
        client.ok("probe_request", url=api.url, headers={"authorization": "toolbay-secret-TOKEN-placeholder"})
    assert [request["headers"]["authorization"] for request in api.requests] == ["secret of a", "secret of b"]
    assert f"toolbay grant probe --tenant b --network {other.url}" in b.failure("probe_request", url=other.url)


@pytest.mark.parametrize(
    "grant",
    [
        'read = [{ path = "/usr/share"MARK }]',
        'write = [{ path = "/var/tmp/{subject}"MARK }]',
        'secrets.T = { env = "T", hosts = ["example.com"]MARK }',
        'secrets.T = { file = "/var/tmp/t", hosts = ["example.com"]MARK }',
    ],
)
@pytest.mark.parametrize("names", [["a", "b"], ["*"]])
def test_what_tenants_would_have_in_common_must_be_marked(bay, grant, names):
    config = f"plugins.echo.{grant}\n" + "".join(tenant(name, "plugins.echo = {}") for name in names)
    bay.install("echo", config=config.replace("MARK", ""))
    assert "in common" in bay.run("list", status=2).stderr
    bay.configure(config.replace("MARK", ", shared = true"))
    assert "echo" in bay.run("list", "--tenant", "a").stdout


def quotas(bay, quota, host=""):
    plugins = f"{SHOWCASE}\nplugins.rogue = {{}}"
    bay.install("showcase", "rogue")
    bay.configure(f"{host}\n" + tenant("a", f"quota = {{ {quota} }}\n{plugins}", "ann") + tenant("b", plugins, "ann"))
    return bay.listen()


def test_the_rate_is_each_tenants_own(bay):
    url = quotas(bay, 'rate = "3/h"')
    responses = [post(url, "tools/list", key="a-ann") for _ in range(4)]
    assert [response.status_code for response in responses] == [200, 200, 200, 429]
    assert 600 < int(responses[-1].headers["retry-after"]) <= 1200
    assert post(url, "tools/list", key="b-ann").status_code == 200


def test_sessions_are_capped(bay):
    url = quotas(bay, "sessions = 2")
    first = bay.connect("http", "2025-11-25", url=url, key="a-ann")
    bay.connect("sse", "2024-11-05", url=url, key="a-ann")
    with pytest.raises(RpcError, match="quota.sessions"):
        bay.connect("http", "2025-11-25", url=url, key="a-ann")
    bay.connect("http", "2025-11-25", url=url, key="b-ann")
    first.wire.http.delete("/mcp", headers={"mcp-session-id": first.wire.session})
    assert eventually(lambda: post(url, "initialize", key="a-ann").status_code == 200)


def test_calls_wait_only_for_their_own_tenants(bay):
    url = quotas(bay, "calls = 1")
    a, b = (bay.connect("http", "2025-11-25", url=url, key=key) for key in ("a-ann", "b-ann"))
    running = a.begin("showcase_slow", seconds=600)
    waiting = a.send("tools/call", name="showcase_add", arguments={"a": 1, "b": 2})
    assert b.ok("showcase_add", a=2, b=2) == "4"
    with pytest.raises(queue.Empty):
        a.wire.inbox.get(timeout=0.3)
    a.notify("notifications/cancelled", requestId=running)
    assert text(a.result(waiting)) == "3"


def test_memory_is_capped_for_the_tenant_and_for_the_host(bay):
    url = quotas(bay, 'memory = "16MiB"', 'host.memory = "400MiB"')
    a, b = (bay.connect("http", url=url, key=key) for key in ("a-ann", "b-ann"))
    assert "quota.memory" in a.failure("rogue_allocate", mebibytes=32)
    b.ok("rogue_allocate", mebibytes=32)
    url = quotas(bay, 'memory = "1GiB"', 'host.memory = "64MiB"')
    assert "host.memory" in bay.connect("http", url=url, key="a-ann").failure("rogue_allocate", mebibytes=100)


def test_what_a_plugin_lists_from_storage_is_each_subjects_own(bay):
    bay.install("showcase").configure(tenant("a", 'plugins.showcase.storage = "1MiB"', "ann", "bob"))
    url = bay.listen()
    ann, bob = (bay.connect("http", url=url, key=f"a-{name}") for name in ["ann", "bob"])
    bob.follow("note://diary", "note://own")
    ann.ok("showcase_save", name="diary", text="private")
    for client in [ann, bob, ann]:
        uris = [resource["uri"] for resource in client.request("resources/list")["resources"]]
        assert ("note://diary" in uris) == ("showcase_count_notes" in client.tools()) == (client is ann)
    assert ann.ok("showcase_count_notes") == 1
    with pytest.raises(RpcError, match="unknown tool"):
        bob.call("showcase_count_notes")
    bob.ok("showcase_save", name="own", text="his")
    assert bob.notice("resources/updated")["uri"] == "note://own"


def test_revoking_in_a_broken_config_says_that_it_is_not_yet_in_force(bay):
    bay.configure("limits.timout = '1s'\n" + tenant("a", "", "ann"))
    assert "ignores it until the config is valid" in bay.run("key", "revoke", "a", "ann", status=2).stderr
    assert "sha256" not in bay.config.read_text()


def test_a_removed_tenants_sessions_free_their_places(bay):
    bay.configure("http.sessions = 1\n" + tenant("a", "", "ann") + tenant("b", "", "ann"))
    url = bay.listen()
    assert [post(url, "initialize", key=f"{name}-ann").status_code for name in "ab"] == [200, 503]
    bay.configure("http.sessions = 1\n" + tenant("b", "", "ann"))
    eventually(lambda: post(url, "initialize", key="b-ann").status_code == 200)


def test_a_version_that_nobody_has_used_stands_in_for_a_broken_one(bay):
    bay.own_cache()
    url = bay.install(p="echo", config=tenant("a", "plugins.p = {}", "ann")).listen("--log", "debug")
    bay.logged("compiled")
    (bay.plugins / "p.wasm").write_bytes(b"half")
    client = bay.connect("http", url=url, key="a-ann")
    eventually(lambda: client.ok("p_echo", message="a") == "a" and "old version is still served" in bay.log)


def test_plugins_that_never_finish_listing_hold_up_only_their_own_tenant(bay):
    endless = """(component (core module $m (func $f (loop (br 0))) (start $f)) (core instance (instantiate $m))
        (instance $i) (export "toolbay:plugin/none@0.1.0" (instance $i)))"""
    names = [f"p{number}" for number in range(40)]
    for name in names:
        (bay.plugins / f"{name}.wasm").write_bytes(wasmtime.wat2wasm(endless))
    stuck = "".join(f"plugins.{name} = {{}}\n" for name in names)
    url = bay.install("echo", config=tenant("a", stuck, "ann") + tenant("b", "plugins.echo = {}", "bob")).listen()
    bay.connect("sse", url=url, key="a-ann").send("tools/list")
    assert list(bay.connect("http", url=url, key="b-bob").tools()) == ["echo"]
    # A listing fails at its timeout, and far more of them than this would have had to.
    assert bay.log.count("cannot load") < 8


def test_a_new_tenant_with_its_own_folder_does_not_get_the_operators(bay):
    for name in ("first", "second", "third", "manuals"):
        (bay.home / name).mkdir()
    base = 'plugins.probe.read = ["~/first", { path = "~/manuals", shared = true }]\n'
    bay.install("probe", config=base)
    bay.run("grant", "probe", "--tenant", "a", "--read", "~/first", "--shared")
    bay.run("grant", "probe", "--tenant", "b", "--read", "~/second")
    bay.run("grant", "probe", "--tenant", "a", "--read", "~/third")
    tenants = tomllib.loads(bay.config.read_text())["tenants"]
    manuals = {"path": "~/manuals", "shared": True}
    assert tenants["a"]["plugins"]["probe"]["read"] == [manuals, {"path": "~/first", "shared": True}, "~/third"]
    assert tenants["b"]["plugins"]["probe"]["read"] == [manuals, "~/second"]
    assert "in common" in bay.run("grant", "probe", "--tenant", "c", status=2).stderr
    assert f"probe of a still has read {bay.home}/first" in bay.run("revoke", "probe", "--read", "~/first").stderr


def test_revoking_a_tenants_own_grant_says_what_it_still_inherits(bay):
    bay.install("probe", config='plugins.probe.storage = "1MiB"\n' + tenant("a", 'plugins.probe.storage = "2MiB"'))
    assert "probe of a still has storage" in bay.run("revoke", "probe", "--storage", "--tenant", "a").stderr
