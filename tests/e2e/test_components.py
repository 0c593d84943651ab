"""Components that know nothing of the contract."""

import base64
import json

import wasmtime
from harness.bay import wasm

DRAWING = {"shape": {"circle": 1.5}, "unit": "inch", "style": ["dashed"], "id": 2**64 - 2, "image": "AQID"}


def test_functions_are_tools_and_values_are_json(bay):
    client = bay.install("plain").connect()
    assert sorted(client.tools()) == ["plain_load", "plain_next", "plain_spin"]
    assert client.ok("plain_next", drawing=DRAWING) == DRAWING | {"id": 2**64 - 1, "image": "AwIB"}
    assert client.ok("plain_next", drawing=DRAWING | {"shape": "point", "label": "é"})["label"] == "é"
    for wrong in ({"id": -1}, {"unit": "ell"}, {"shape": "circle"}, {"style": ["thin"]}):
        assert next(iter(wrong)) in client.failure("plain_next", drawing=DRAWING | wrong)
    listed = bay.run("list")
    assert '"[constructor]pen" is left out' in listed.stdout + listed.stderr


def test_an_unknown_key_and_a_number_that_would_be_rounded_are_refused(bay):
    client = bay.install("plain").connect()
    assert 'did you mean "label"' in client.failure("plain_next", drawing=DRAWING | {"lable": "a"})
    assert "dry_run" in client.failure("plain_spin", dry_run=True)
    rounded = client.failure("plain_next", drawing=DRAWING | {"shape": {"circle": 2**53 + 1}})
    assert f"`shape`: {2**53 + 1} would be rounded to {2**53};" in rounded


def test_grants_and_limits_apply(bay):
    (bay.home / "open").mkdir()
    for file in ("open/a", "closed"):
        (bay.home / file).write_text("text")
    client = bay.install("plain", config='[plugins.plain]\nread = ["~/open"]\nlimits.timeout = "2s"').connect()
    assert client.ok("plain_load", path=str(bay.home / "open/a")) == "text"
    assert "os error" in client.failure("plain_load", path=str(bay.home / "closed"))
    assert "timeout of 2s" in client.failure("plain_spin")


def test_descriptions_come_from_package_docs(bay):
    docs = {
        "worlds": {"shapes": {"func_exports": {"load": {"docs": "Read."}}}},
        "interfaces": {"geometry": {"funcs": {"next": {"docs": "Step."}}}},
    }
    body = b"\x0cpackage-docs\x01" + json.dumps(docs).encode()
    section = bytes([0, len(body) & 127 | 128, len(body) >> 7]) + body
    (bay.plugins / "plain.wasm").write_bytes(wasm("plain").read_bytes() + section)
    tools = bay.connect().tools()
    described = [tools[f"plain_{name}"]["description"] for name in ("load", "next", "spin")]
    assert described == ["Read.", "Step.", "Calls the function spin."]


def test_the_values_that_the_host_holds_count_as_the_calls_memory(bay):
    image = base64.b64encode(bytes(1_000_000)).decode()
    client = bay.install("plain", config='host.memory = "24MiB"').connect()
    assert "host.memory" in client.failure("plain_next", drawing=DRAWING | {"image": image})
    assert client.ok("plain_next", drawing=DRAWING)["image"] == "AwIB"


def test_functions_of_one_name_are_told_apart(bay):
    def interface(name, value):
        return f"""(core module ${name} (func (export "f") (result i32) i32.const {value}))
            (core instance ${name} (instantiate ${name}))
            (func ${name} (result u32) (canon lift (core func ${name} "f")))
            (instance ${name} (export "get" (func ${name}))) (export "acme:{name}/api" (instance ${name}))"""

    (bay.plugins / "p.wasm").write_bytes(
        wasmtime.wat2wasm(f"(component {interface('users', 1)} {interface('orders', 2)})")
    )
    client = bay.connect()
    assert {name: client.ok(name) for name in client.tools()} == {"p_acme_users_api_get": 1, "p_acme_orders_api_get": 2}
