"""`make` joins the python plugin's libraries into one module. `host/static-link` has the tests of how."""

from harness import wasm

CORE_MODULE_HEADER = b"\0asm\x01\0\0\0"


def test_the_python_plugin_is_linked():
    # The second module only hands the host's functions to the first.
    assert wasm("python").read_bytes().count(CORE_MODULE_HEADER) == 2
