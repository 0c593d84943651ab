"""Attachments, and the code that components share when they differ only in Toolbay's own sections."""

import re
from pathlib import Path

import pytest
from harness import eventually, wasm
from harness.packaged import attachment, custom_section, packaged

# Each line says where it is, so no part of it equals another.
DATA = b"".join(b"%07d\n" % offset for offset in range(0, 1_500_000, 8))


def reader(data=DATA):
    return packaged("size", "read", manifest={}, attached=attachment("däta", data))


def read(client, offset, length, plugin="p"):
    return client.ok(f"{plugin}_read", name="däta", offset=offset, length=length)["text"].encode()


def test_a_guest_reads_any_part_of_an_attachment(bay):
    bay.replace_plugin("p", reader())
    client = bay.connect()
    assert client.ok("p_size", name="däta") == {"size": len(DATA)}
    assert client.ok("p_size", name="other") == {"size": None}
    for offset, length in [(0, 1), (4095, 2), (4096, 4096), (5, 1_400_000), (len(DATA) - 3, 3), (len(DATA), 0)]:
        assert read(client, offset, length) == DATA[offset : offset + length]


def test_the_last_attachment_of_a_name_counts_even_if_it_is_empty(bay):
    bay.replace_plugin("p", reader() + attachment("däta", b""))
    client = bay.connect()
    assert client.ok("p_size", name="däta") == {"size": 0}
    assert read(client, 0, 0) == b""


def test_a_bad_read_ends_the_call_and_says_why(bay):
    bay.replace_plugin("p", reader())
    client = bay.connect()
    for offset, length in [(len(DATA), 1), (0, 2**32 - 1), (2**64 - 1, 2)]:
        assert "read past the end of its attachment" in client.failure(
            "p_read", name="däta", offset=offset, length=length
        )
    assert '"other", which it does not have' in client.failure("p_read", name="other", offset=0, length=0)


def test_an_attachment_takes_no_memory_until_a_read_and_that_counts_for_the_guest(bay):
    bay.replace_plugin("p", reader(b"x" * (200 << 20)))
    client = bay.configure('limits.memory = "16MiB"').connect()
    assert read(client, 199 << 20, 3) == b"xxx"
    assert "its memory limit of 16" in client.failure("p_read", name="däta", offset=0, length=200 << 20)
    status = Path(f"/proc/{bay.processes[-1].pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 180 << 10
    (bay.plugins / "p.wasm").unlink()


@pytest.mark.parametrize("change", ["overwritten", "cut", "deleted"])
def test_a_guest_gets_the_bytes_that_were_hashed_or_none(bay, mock, change):
    site = mock({"/p.wasm": (200, {}, reader())})
    bay.run("add", f"{site.url}/p.wasm", "--yes")
    client = bay.connect()
    assert read(client, 800_000, 8) == b"0800000\n"
    [file] = bay.store.glob("*.wasm")
    if change == "deleted":
        file.unlink()
        assert read(client, 800_000, 8) == b"0800000\n"
        return
    file.write_bytes(reader().replace(b"0800000\n", b"changed\n") if change == "overwritten" else reader()[:500_000])
    assert "its file was changed after it was loaded" in client.failure("p_read", name="däta", offset=800_000, length=8)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (lambda: reader()[:-5000], "damaged or incomplete"),
        (lambda: reader() + b"\0\x02\x05abcde", "damaged or incomplete"),
        (
            lambda: reader() + b"".join(attachment(str(number), b"") for number in range(100)),
            "more than 100 attachments",
        ),
    ],
)
def test_a_file_with_bad_sections_is_refused(bay, contents, cause):
    bay.replace_plugin("p", contents())
    assert cause in bay.run("list").stdout


def test_components_that_differ_only_in_own_sections_share_a_compile_an_entry_and_a_mapping(bay):
    cache = bay.own_cache()
    for number in range(10):
        bay.replace_plugin(f"p{number}", reader(b"%d" % number) + custom_section("toolbay.tools", b"[%d]" % number))
    (bay.plugins / "bare.wasm").write_bytes(wasm("packaged").read_bytes())
    client = bay.connect(serve=["--log", "debug"])
    assert [read(client, 0, 1, f"p{number}") for number in range(10)] == [b"%d" % number for number in range(10)]
    bay.logged('cannot load plugin="bare"')
    assert bay.log.count("compiled digest") == 1
    [entry] = cache.glob("*.cwasm")
    maps = Path(f"/proc/{bay.processes[-1].pid}/maps").read_text().splitlines()
    assert len([line for line in maps if entry.name in line and " r-x" in line]) == 1


def test_a_stateful_plugin_and_a_stateless_one_share_a_compile(bay):
    cache = bay.own_cache()
    bay.replace_plugin("kept", packaged("t"))
    bay.replace_plugin("fresh", packaged("t", manifest={}))
    client = bay.connect(serve=["--log", "debug"])
    assert client.ok("kept_t") == client.ok("fresh_t") == {}
    assert (bay.log.count("compiled digest"), len(list(cache.glob("*.cwasm")))) == (1, 1)


def test_any_other_section_makes_other_code_wherever_it_stands(bay):
    cache = bay.own_cache()
    bay.replace_plugin("a", reader())
    bay.replace_plugin("b", reader() + custom_section("other", b"1"))
    bay.replace_plugin("c", reader(b"") + custom_section("other", b"1"))
    bay.replace_plugin("d", reader() + custom_section("other", b"2"))
    bay.run("list")
    assert len(list(cache.glob("*.cwasm"))) == 3


@pytest.mark.parametrize(
    ("manifest", "padding", "compiles"),
    [({}, attachment, 1), ({"stateful": True}, custom_section, 1), ({}, custom_section, 2)],
)
def test_only_much_code_that_keeps_no_state_starts_on_the_quick_compiler(bay, manifest, padding, compiles):
    bay.own_cache()
    bay.replace_plugin("p", packaged("t", manifest=manifest, attached=padding("padding", bytes(5 << 20))))
    assert bay.connect(serve=["--log", "debug"]).ok("p_t") == {}
    eventually(lambda: bay.log.count("compiled digest") == compiles)
    bay.stop()
    # A command has only the optimizing compiler, so it would compile again if the cache lacked that code.
    if compiles == 1:
        assert "compiled digest" not in bay.run("call", "p_t", "--log", "debug").stderr
