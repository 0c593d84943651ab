"""What the host does with any plugin's unknown arguments, numbers, long errors and denials."""

import json

import pytest
from harness import FOR_THE_USER, RpcError, text, wasm
from harness.puppet import schema_setting

CLOSED = {
    "type": "object",
    "properties": {"dryRun": {"type": "boolean"}, "count": {"type": "integer"}},
    "additionalProperties": False,
}


@pytest.fixture
def mirror(bay):
    return bay.install("puppet", config=f'[plugins.puppet]\nenv.MIRRORS = "1"\n{schema_setting(CLOSED)}')


def test_an_unknown_argument_is_refused_with_the_nearest_name(mirror):
    client = mirror.connect()
    assert client.failure("puppet_checked", dry_run=True).endswith('argument "dry_run" (did you mean "dryRun"?)')
    assert client.failure("puppet_checked", method="POST").endswith('argument "method" (it takes dryRun, count)')
    assert len(client.failure("puppet_checked", **{f"{number}{'x' * 999}": 1 for number in range(999)})) < 2000


def test_what_n8n_adds_does_not_reach_the_plugin(mirror):
    added = {"toolCallId": "c", "sessionId": "s", "action": "sendMessage", "chatInput": "hi"}
    assert mirror.connect().ok("puppet_checked", dryRun=True, count=None, **added) == {"dryRun": True}


def test_a_session_id_that_a_model_sends_is_not_taken_for_n8n_s(bay):
    schema = CLOSED | {"properties": {"session_id": {"type": "string"}}}
    client = bay.install("puppet", config=f"[plugins.puppet]\n{schema_setting(schema)}").connect()
    assert client.failure("puppet_checked", sessionId="s").endswith('"sessionId" (did you mean "session_id"?)')
    assert '"action"' in client.failure("puppet_checked", sessionId="s", action="delete")


def test_an_integer_of_any_size_goes_in_and_comes_out_exactly(mirror, transport, era):
    client = mirror.connect(transport, era)
    for count in [2**53 + 1, 20000000000000000001, -(10**400) - 1]:
        result = client.call("puppet_checked", count=count)
        assert result["structuredContent"] == json.loads(text(result)) == {"count": count}


def test_a_long_decimal_keeps_its_digits(mirror):
    arguments = '{"pi":3.14159265358979323846264338,"tiny":1e-999}'
    assert mirror.run("call", "puppet_run", arguments).stdout.strip() == arguments
    assert mirror.run("call", "puppet_checked", f"count={10**30}").stdout.strip() == f'{{"count":{10**30}}}'


def test_a_pin_holds_where_the_lock_file_spells_a_number_otherwise(bay, mock):
    site = mock({"/puppet.wasm": (200, {}, wasm("puppet").read_bytes())})
    schema = '{"type":"object","properties":{"n":{"maximum":1e3}}}'
    bay.run("add", f"{site.url}/puppet.wasm", "--env", f"SCHEMA={schema}", "--yes")
    lock = json.loads(bay.lock.read_text())
    # Release 0.1.0 wrote every such number as this does.
    assert '"maximum": 1000.0' in json.dumps(lock)
    bay.lock.write_text(json.dumps(lock))
    assert bay.connect().ok("puppet_checked", n=1) == "checked ran"
    assert "puppet is up to date" in bay.run("update", "puppet", "--yes").stderr


def test_an_error_that_repeats_a_large_input_keeps_only_its_ends(bay):
    client = bay.install("puppet").connect()
    failure = client.failure("puppet_run", steps=[{"fail": f"cannot use {'é' * 500_000}: it is too long"}])
    assert failure.startswith("cannot use é") and failure.endswith("é: it is too long")
    assert "bytes of this error are left out" in failure and len(failure) < 2000
    assert len(client.failure("puppet_run", steps="x" * 500_000)) < 2200


def test_a_call_of_a_tool_that_is_left_out_says_why(bay):
    client = bay.install("puppet", config=f"[plugins.puppet]\n{schema_setting({'type': 'array'})}").connect()
    with pytest.raises(RpcError, match='the tool "puppet_checked" is left out: .*inputSchema.type'):
        client.call("puppet_checked")


def test_only_a_model_is_told_to_pass_a_denial_on(bay):
    client = bay.install("probe", "files").connect()
    for tool, arguments in [("probe_get", {"key": "k"}), ("files_read_text_file", {"path": "/nowhere/a.txt"})]:
        assert f"\n{FOR_THE_USER}\nTo allow it, run: toolbay grant " in client.failure(tool, **arguments)
        shown = bay.run("call", tool, json.dumps(arguments), status=1).stderr
        assert "\nTo allow it, run: toolbay grant " in shown and FOR_THE_USER not in shown
