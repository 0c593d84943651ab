"""What it costs the host to check arguments is bounded, and falls on the tenant that sent them."""

import json

import psutil
import pytest
from harness import RpcError, eventually, puppet, tenant
from harness.memory import peak_resident_mib


@pytest.mark.parametrize("depth", [11, 30])
def test_an_invalid_argument_for_a_recursive_enum_is_refused_in_bounded_memory(bay, depth):
    settings = f"plugins.puppet.{puppet.schema_setting(puppet.FILTER_SCHEMA)}"
    bay.install("puppet", config='host.memory = "256MiB"\n' + tenant("a", settings, "ann"))
    client = bay.connect("http", key="a-ann")
    host = bay.processes[0]
    assert client.ok("puppet_checked", filter=puppet.nested_filter(3, "valid")) == "checked ran"
    peak_before = peak_resident_mib(host)

    assert "invalid arguments" in client.failure("puppet_checked", filter=puppet.nested_filter(depth, 5))
    assert peak_resident_mib(host) - peak_before < 128


def test_errors_behind_a_long_chain_of_references_are_counted_with_their_paths(bay):
    bay.install("puppet", config=f"plugins.puppet.{puppet.schema_setting(puppet.COSTLY_SCHEMA)}")
    client = bay.connect()
    assert client.ok("puppet_checked") == "checked ran"
    peak_before = peak_resident_mib(bay.processes[0])

    assert "`branching`: False schema does not allow 1" in client.failure("puppet_checked", branching=1)
    assert peak_resident_mib(bay.processes[0]) - peak_before < 48


def test_a_recursive_enum_is_still_explained_when_shallow_and_accepted_when_deep(bay):
    bay.install("puppet", config=f"plugins.puppet.{puppet.schema_setting(puppet.FILTER_SCHEMA)}")
    client = bay.connect()
    explanation = client.failure("puppet_checked", filter=puppet.nested_filter(1, 5))
    assert '`filter/args/0/value`: 5 is not of type "string"' in explanation
    assert client.ok("puppet_checked", filter=puppet.nested_filter(16, "valid")) == "checked ran"


def test_five_thousand_tools_may_share_one_pattern(bay):
    schema = {"type": "object", "properties": {"id": {"type": "string", "pattern": "^[a-z0-9-]+$"}}}
    bay.install("puppet", config=f'[plugins.puppet]\n{puppet.schema_setting(schema)}\nenv.COPIES = "5000"')
    client = bay.connect()
    assert client.ok("puppet_copy4999", id="a-1") == "copy4999 ran"
    assert "does not match" in client.failure("puppet_copy4999", id="A!")
    bay.stop()
    assert "left out" not in bay.log


def test_one_tenants_slow_validations_do_not_hold_up_anothers_call(bay):
    shared = f"plugins.puppet.{puppet.schema_setting(puppet.COSTLY_SCHEMA)}\n"
    tenants = tenant("slow", "plugins.puppet = {}", "ann") + tenant("other", "plugins.puppet = {}", "ann")
    url = bay.install("puppet", config=shared + tenants).listen()
    # Over HTTP+SSE, a request has been accepted by the time that `send` returns.
    slow = bay.connect("sse", url=url, key="slow-ann")
    other = bay.connect("http", url=url, key="other-ann")
    for client in [slow, other]:
        assert client.ok("puppet_checked") == "checked ran"

    host = psutil.Process(bay.processes[0].pid)
    seconds_before = host.cpu_times().user
    for _ in range(8):
        slow.send("tools/call", name="puppet_checked", arguments={"slow": puppet.SLOW_ARGUMENT})
    eventually(lambda: host.cpu_times().user > seconds_before + 0.2)

    assert other.ok("puppet_checked") == "checked ran"
    assert slow.wire.inbox.qsize() < 4, "the other tenant waited for most of the slow calls to end"


def test_a_message_or_mended_json_has_no_more_values_than_its_tenant_has_memory_for(bay):
    schema = {"type": "object", "properties": {"list": {"type": "array"}}}
    settings = f"plugins.puppet.{puppet.schema_setting(schema)}"
    bay.install("puppet", config='host.memory = "256MiB"\n' + tenant("a", settings, "ann"))
    client = bay.connect("http", key="a-ann", checked=False)
    assert client.ok("puppet_checked", list=json.dumps([0] * 100_000)) == "checked ran"
    assert 'is not of type "array"' in client.failure("puppet_checked", list=json.dumps([0] * 900_000))
    with pytest.raises(RpcError, match=r"more than \d+ values"):
        client.call("puppet_checked", list=[0] * 900_000)
