"""Each way in which a kept instance ends, and what does not end one."""

import re

import httpx
import pytest
from harness import MODERN, RpcError, accept, eventually, text, wasm
from harness.client import PREFIX
from harness.keeper import METRICS, RESTART, keeper_tenant, metric, remember, wait_for_reload, why_restarted
from harness.memory import peak_resident_mib, resident_mib
from harness.wires import mirrored

# An empty custom section named "x", which changes a file's digest and nothing else.
SECTION = b"\x00\x02\x01x"


@pytest.fixture
def bay(bay):
    return bay.install("keeper")


def started(bay, config="", **options):
    client = bay.configure(config).connect(**options)
    assert remember(client, "old") == "old"
    return client


def test_a_trap(bay):
    client = started(bay)
    assert "out of cheese" in client.failure("keeper_crash")
    assert why_restarted(client) == "in an earlier call it crashed: it aborted"


def test_an_exit_with_the_last_words_of_that_call(bay):
    client = started(bay)
    client.ok("keeper_print", text="chatter", lines=1)
    assert client.failure("keeper_exit", last_words="no token") == "keeper exited with status 1\nno token"
    assert why_restarted(client) == "in an earlier call it exited with status 1"


def test_a_timeout(bay):
    client = started(bay, 'plugins.keeper.limits.timeout = "2s"')
    assert "ran past its timeout" in client.failure("keeper_hang")
    assert why_restarted(client) == "an earlier call ran past its timeout"


def test_its_memory_limit_counts_all_of_its_calls(bay):
    client = started(bay, 'plugins.keeper.limits.memory = "16MiB"')
    client.ok("keeper_hoard", mebibytes=10)
    assert "limits.memory" in client.failure("keeper_hoard", mebibytes=10)
    assert "needed more than its memory limit" in why_restarted(client)


def test_a_lower_memory_limit(bay):
    client = started(bay)
    client.ok("keeper_hoard", mebibytes=20)
    wait_for_reload(bay, 'plugins.keeper.limits.memory = "16MiB"', client)
    assert why_restarted(client) == "it had more memory than its new limit (limits.memory)"


def test_the_idle_limit(bay):
    client = started(bay, 'plugins.keeper.limits.idle = "50ms"')
    bay.logged("instance ended")
    wait_for_reload(bay, "", client)
    assert why_restarted(client) == "it was not called for 50ms (limits.idle)"


def test_a_cancelled_call_that_does_not_stop(bay):
    client = started(bay)
    client.notify("notifications/cancelled", requestId=client.begin("keeper_hang"))
    assert why_restarted(client) == "an earlier call was cancelled, and did not stop in time"


def test_not_a_cancelled_call_that_stops(bay):
    client = started(bay)
    for _ in range(2):
        client.notify("notifications/cancelled", requestId=client.begin("keeper_await_cancellation"))
    assert remember(client, "next") == "old cancelled cancelled next"


def test_not_a_client_that_goes_away(bay):
    client = started(bay, transport="http")
    message = client.message("tools/call", name="keeper_await_cancellation", _meta={"progressToken": 1})
    headers = mirrored(message) | {"accept": "application/json, text/event-stream"}
    with httpx.stream("POST", f"{client.wire.url}/mcp", json=message, headers=headers, trust_env=False) as response:
        assert any("notifications/progress" in line for line in response.iter_lines())
    assert remember(client, "next") == "old cancelled next"


@pytest.mark.parametrize(
    "change", ['env.COLOR = "red"', 'args = ["--all"]', 'storage = "1MiB"', 'network = ["api.example.com"]']
)
def test_a_change_of_grants(bay, change):
    client = started(bay)
    bay.configure(f"plugins.keeper.{change}")
    bay.logged("instance ended")
    assert why_restarted(client) == "its grants or settings changed"


def test_a_change_of_code(bay):
    client = started(bay)
    bay.replace_plugin("keeper", wasm("keeper").read_bytes() + SECTION)
    bay.logged("instance ended")
    assert why_restarted(client) == "its code changed"


def test_a_call_that_waited_through_an_update_does_not_bring_the_old_code_back(bay):
    client = started(bay, revision="2025-11-25", capabilities={"elicitation": {}})
    call = client.send("tools/call", name="keeper_remember_if_confirmed", arguments={"word": "late"})
    question = client.take(lambda message: message.get("method") == "elicitation/create")
    bay.replace_plugin("keeper", wasm("keeper").read_bytes() + SECTION)
    bay.logged("instance ended")
    assert why_restarted(client) == "its code changed"
    client.wire.send({"jsonrpc": "2.0", "id": question["id"], "result": accept()})
    assert text(client.result(call)) == "keeper was updated while this call waited; make the call again"
    assert remember(client, "still") == "new again still"


def test_taking_the_plugin_away(bay):
    client = started(bay)
    (bay.plugins / "keeper.wasm").unlink()
    bay.logged("instance ended")
    bay.install("keeper")
    eventually(client.tools)
    assert why_restarted(client) == "it was taken out of the config for a time"


def test_not_an_edit_that_leaves_its_code_and_grants_alone(bay):
    client = started(bay)
    bay.replace_plugin("keeper", wasm("keeper").read_bytes())
    wait_for_reload(bay, '[plugins.keeper]\nlimits = { timeout = "1m", calls = 3 }\ntools = ["rem*"]', client)
    assert remember(client, "edited") == "old edited"
    bay.replace_plugin("keeper", b"broken")
    bay.logged("the old version is still served")
    assert remember(client, "broken") == "old edited broken"


def test_a_change_of_a_secret_that_it_can_read(bay):
    (bay.home / "token").write_text("first-value")
    client = started(bay, 'plugins.keeper.secrets.TOKEN = { file = "~/token", reveal = true }')
    assert client.ok("keeper_variable", name="TOKEN") == "FIRST-VALUE"
    (bay.home / "token").write_text("second-value")
    assert why_restarted(client) == "the secret TOKEN, which it can read, changed"
    assert client.ok("keeper_variable", name="TOKEN") == "SECOND-VALUE"


def test_a_folder_that_is_replaced(bay):
    work = bay.home / "work"
    work.mkdir()
    client = started(bay, 'plugins.keeper.write = ["~/work"]')
    client.ok("keeper_append", path=str(work / "file"), text="old")
    moved = work.rename(bay.home / "moved")
    work.mkdir()
    assert "one of its folders had to be opened again" in client.ok(
        "keeper_append", path=str(work / "file"), text="new"
    )
    assert [(folder / "file").read_text() for folder in (moved, work)] == ["old", "new"]


def test_the_news_waits_for_a_result_that_a_model_reads(bay):
    client = started(bay, capabilities={"elicitation": {}}, answer=lambda *_: accept())
    client.failure("keeper_crash")
    assert "was restarted" in client.request("resources/read", uri="keeper://words")["_meta"]["toolbay/denials"][0]
    assert re.fullmatch("asking asking yes" + RESTART, client.ok("keeper_remember_if_confirmed", word="yes"))


@pytest.mark.parametrize("state", ["idle", "running"])
@pytest.mark.parametrize("revoked", ["key", "tenant"])
def test_a_revoke(bay, revoked, state):
    others = METRICS + keeper_tenant("b", "ann")
    config = others + keeper_tenant("a", "ann")
    url = bay.configure(config).listen()
    ann, other = (bay.connect("http", url=url, key=key) for key in ["a-ann", "b-ann"])
    for user in (ann, other):
        remember(user, "old")
    running = ann.begin("keeper_hang") if state == "running" else None

    bay.configure(others + keeper_tenant("a") if revoked == "key" else others)
    eventually(lambda: metric(bay, 'instances_ended_total{reason="revoked"}') == metric(bay, "instances_kept") == 1)
    if running:
        with pytest.raises(RpcError, match="revoked"):
            ann.result(running)

    wait_for_reload(bay, config + "[tenants.b.plugins.echo]", other)
    assert remember(ann, "new").split("\n")[0] == "new"
    assert remember(other, "still") == "old still"


def test_a_tenants_longest_idle_instance_gives_way_to_its_other_calls(bay):
    url = bay.configure(keeper_tenant("a", "ann", "bob", "cy", quota='quota.memory = "36MiB"')).listen()
    ann, bob, cy = (bay.connect("http", url=url, key=f"a-{name}") for name in ["ann", "bob", "cy"])
    for user in (ann, bob):
        user.ok("keeper_hoard", mebibytes=10)
    remember(ann, "old")
    cy.ok("keeper_hoard", mebibytes=10)
    assert remember(ann, "still") == "old still"
    assert why_restarted(bob) == "this tenant's other calls needed its memory (quota.memory)"


def test_one_tenant_cannot_evict_the_others(bay):
    names = [f"u{number}" for number in range(12)]
    greedy = keeper_tenant("greedy", *names, quota='quota.memory = "1GiB"')
    url = bay.configure(METRICS + 'host.memory = "64MiB"\n' + greedy + keeper_tenant("quiet", "ann")).listen()
    quiet = bay.connect("http", url=url, key="quiet-ann")
    remember(quiet, "old")
    users = [bay.connect("http", url=url, key=f"greedy-{name}") for name in names]
    for user in users:
        user.ok("keeper_hoard", mebibytes=10)
    assert remember(quiet, "still") == "old still"
    assert why_restarted(users[0]) == "other calls needed its memory (host.memory)"
    assert "host.memory" in users[-1].failure("keeper_hoard", mebibytes=60)
    assert remember(quiet, "again") == "old still again"


def test_a_thousand_users_stay_within_the_hosts_memory(bay):
    names = [f"u{number}" for number in range(100)]
    tenants = [f"t{number}" for number in range(10)]
    config = "".join(keeper_tenant(tenant, *names) for tenant in tenants)
    url = bay.configure(METRICS + 'host.memory = "256MiB"\n' + config).listen()
    bay.connect("http", url=url, key="t0-u0").tools()
    at_rest = resident_mib(bay.processes[0])

    meta = {PREFIX + "protocolVersion": MODERN, PREFIX + "clientCapabilities": {}}
    params = {"name": "keeper_hoard", "arguments": {"mebibytes": 2}, "_meta": meta}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    with httpx.Client(base_url=url, headers=mirrored(message), trust_env=False, timeout=120) as http:
        for name in names:
            for tenant in tenants:
                response = http.post("/mcp", json=message, headers={"authorization": f"Bearer {tenant}-{name}"})
                assert not response.json()["result"].get("isError"), response.text

    kept = metric(bay, "instances_kept")
    assert kept > 40 and kept + metric(bay, 'instances_ended_total{reason="evicted"}') == 1000
    assert 240 << 20 < metric(bay, "memory_bytes") <= 256 << 20
    assert peak_resident_mib(bay.processes[0]) - at_rest <= 256
    assert remember(bay.connect("http", url=url, key="t9-u99"), "latest") == "latest"
    assert "host.memory" in why_restarted(bay.connect("http", url=url, key="t0-u0"))
