"""`node:zlib` and the web's compression streams behave as Node's do."""

import base64
import gzip

import pytest
from harness.node import assert_as_in_node, connect_to_script, run_in_toolbay
from harness.node_scripts import script, scripts_in


@pytest.mark.parametrize("name", scripts_in("zlib"))
def test_a_script_prints_what_it_does_under_node(bay, name):
    assert_as_in_node(connect_to_script(bay), script("zlib", name))


def test_another_program_reads_what_is_compressed(bay):
    [packed] = run_in_toolbay(
        connect_to_script(bay), "print(require('zlib').gzipSync('é'.repeat(999)).toString('base64'))"
    )
    assert gzip.decompress(base64.b64decode(packed)).decode() == "é" * 999


def test_a_small_input_cannot_fill_the_memory(bay):
    source = """
        const zlib = require('zlib');
        const bomb = Buffer.concat(Array(4000).fill(zlib.gzipSync(Buffer.alloc(1e6))));
        try { zlib.gunzipSync(bomb) } catch (error) { print(error.code) }
    """
    assert run_in_toolbay(connect_to_script(bay), source) == ["ERR_BUFFER_TOO_LARGE"]


def test_http_clients_do_not_find_zstandard_and_so_do_not_ask_for_it(bay):
    assert run_in_toolbay(connect_to_script(bay), "print(typeof require('zlib').createZstdDecompress)") == ["undefined"]
