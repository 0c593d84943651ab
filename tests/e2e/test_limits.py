"""A misbehaving guest for every limit. Each fails its own call and nothing else."""

import psutil
import pytest
import wasmtime
from harness import RpcError, eventually, text


@pytest.mark.parametrize(
    "config, tool, arguments, message",
    [
        ('limits.timeout = "2s"', "spin", {}, "rogue ran past its timeout of 2s"),
        ('limits.timeout = "2s"', "sleep", {"seconds": 600}, "rogue ran past its timeout of 2s"),
        ("", "panic", {"message": "out of cheese"}, "out of cheese"),
        ("", "exit", {}, "rogue exited with status 1"),
        ("", "recurse", {"on_heap": False}, "rogue overflowed its stack of 2.0 MiB"),
        ("", "recurse", {"on_heap": True}, "a stack overflow"),
        ("", "allocate", {"mebibytes": 300}, "memory limit of 256.0 MiB (limits.memory)"),
        ('plugins.rogue.limits.memory = "8MiB"', "allocate", {"mebibytes": 9}, "memory limit of 8.0 MiB"),
        ('host.memory = "32MiB"', "allocate", {"mebibytes": 40}, "the host's 32.0 MiB (host.memory)"),
        ("", "hoard", {"handles": 5000}, "limit of 4096 handles"),
        ("", "random", {"bytes": 2 << 20}, "exceeds limit"),
        ("", "flood", {"bytes": 9 << 20}, "output limit of 8.0 MiB"),
        ("", "flood", {"bytes": 100 << 20}, "output limit of 8.0 MiB"),
    ],
)
def test_a_fault_fails_one_call_and_names_its_cause(bay, config, tool, arguments, message):
    client = bay.install("rogue", config=config).connect()
    assert message in client.failure(f"rogue_{tool}", **arguments)
    assert client.ok("rogue_allocate", mebibytes=4) == 4


def test_what_is_within_the_limits_works(bay):
    client = bay.install("rogue").connect()
    assert client.ok("rogue_allocate", mebibytes=200) == 200
    assert client.ok("rogue_hoard", handles=200) == 200
    assert len(client.ok("rogue_flood", bytes=8_000_000)) == 8_000_000


@pytest.mark.parametrize(
    "module, message",
    [
        (
            "(table 1 funcref) (func $f (drop (table.grow (ref.null func) (i32.const 300000))) unreachable) (start $f)",
            "200000 elements",
        ),
        ("(memory 3000) (memory 3000)", "memory limit of 256.0 MiB"),
        ("(func $f (loop (br 0))) (start $f)", "timeout of 1s"),
    ],
)
def test_tables_all_memories_and_start_functions_are_bounded(bay, module, message):
    component = f'(component (core module $m {module}) (core instance (instantiate $m)) (instance $i) (export "toolbay:plugin/none@0.1.0" (instance $i)))'
    (bay.plugins / "odd.wasm").write_bytes(wasmtime.wat2wasm(component))
    assert message in bay.install(config='limits.timeout = "1s"').run("list").stdout


def test_every_call_gets_a_new_instance(bay):
    client = bay.install("rogue").connect()
    assert [client.ok("rogue_count") for _ in range(3)] == [1, 1, 1]


def test_an_instance_made_ahead_has_the_limits_of_the_call_that_takes_it(bay):
    client = bay.install("rogue", config='limits.memory = "8MiB"').connect()
    for _ in range(3):
        assert client.ok("rogue_count") == 1
        # It fits only if the memory that the instance starts with is not counted.
        assert "memory limit of 8.0 MiB" in client.failure("rogue_allocate", mebibytes=7)
    assert client.ok("rogue_count") == 1
    bay.configure('limits.memory = "16MiB"').logged("reloaded the config")
    eventually(lambda: not client.call("rogue_allocate", mebibytes=7).get("isError"))


def test_a_busy_plugin_fills_only_its_own_queue(bay, transport):
    client = bay.install("rogue", "echo", config='limits = { calls = 8, queue = 1, timeout = "10m" }').connect(
        transport, "2025-11-25"
    )
    for _ in range(8):
        client.begin("rogue_spin")
    for _ in range(2):
        client.send("tools/call", name="rogue_count")
    refusal = client.take(lambda message: "error" in message)["error"]
    assert (refusal["code"], "rogue is busy: its queue is full" in refusal["message"]) == (503, True)
    assert (client.request("ping"), client.ok("echo", message="hi")) == ({}, "hi")


def test_a_queued_call_waits_no_longer_than_its_timeout(bay):
    config = 'host.calls = 1\nplugins.rogue.limits.timeout = "10m"\nplugins.echo.limits.timeout = "2s"'
    client = bay.install("rogue", "echo", config=config).connect()
    client.begin("rogue_sleep", seconds=600)
    with pytest.raises(RpcError, match="waited its whole timeout"):
        client.call("echo", message="hi")


def test_printing_goes_to_the_log_escaped_and_bounded(bay):
    client = bay.install("rogue").connect()
    assert client.ok("rogue_print", text='\x1b[2J{"jsonrpc":"2.0"}\r!', times=100_000) == "printed"
    bay.logged("dropped this call's output")
    assert client.received == []
    assert "\x1b" not in bay.log and bay.log.count(r'text="\u{1b}[2J{\"jsonrpc\":\"2.0\"}\r!"') == 200


def test_reports_are_bounded_and_the_last_progress_arrives(bay):
    client = bay.install("rogue").connect()
    client.log_level("debug")
    client.request("tools/call", name="rogue_chatter", arguments={"times": 20_000}, _meta={"progressToken": 1})
    assert 100 <= len(client.notices("message")) < 2000
    assert 100 <= len(client.notices("progress")) < 2000
    assert client.notices("progress")[-1]["progress"] == 20_000


def test_a_burst_of_calls_leaves_nothing_behind(bay):
    client = bay.install("rogue").connect()
    host = psutil.Process(bay.processes[0].pid)

    def burst():
        ids = [
            client.send("tools/call", name="rogue_allocate", arguments={"mebibytes": 4, "hold_seconds": 0.02})
            for _ in range(1000)
        ]
        assert {text(client.result(id)) for id in ids} == {"4"}
        return host.num_fds(), host.memory_info().rss

    client.ok("rogue_sleep", seconds=0.02)
    descriptors, memory = host.num_fds(), host.memory_info().rss
    first, second = burst(), burst()
    eventually(lambda: host.num_fds() <= descriptors + 8)
    assert first[1] < memory + (128 << 20) and second[1] < first[1] + (16 << 20)


def test_a_piped_burst_loses_no_call(bay):
    client = bay.install("rogue", config="limits.calls = 1").connect(checked=False)
    client.send("tools/call", name="rogue_sleep", arguments={"seconds": 1})
    calls = [client.send("tools/call", name="rogue_count", arguments={}) for _ in range(1500)]
    assert [client.result(id)["structuredContent"] for id in calls] == [1] * 1500
