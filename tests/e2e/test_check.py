"""What `check` says of narrow grants, and of tools that some clients reject."""

import json

import pytest
from harness import wasm
from harness.puppet import FILTER_SCHEMA, schema_setting
from harness.registry import with_manifest


def findings(bay, status=0):
    return json.loads(bay.run("check", "--json", status=status).stdout)


def add_with_needs(bay, needs, *flags):
    """What `add` says once it has added a plugin that declares these needs."""
    (bay.home / "needy.wasm").write_bytes(with_manifest(wasm("echo").read_bytes(), needs=needs))
    return bay.run("add", bay.home / "needy.wasm", "--yes", *flags).stderr


@pytest.mark.parametrize(
    ("plugin", "flags"),
    [
        ("fetch", ["--network", "example.com"]),
        ("files", ["--read", "."]),
        ("files", ["--write", "."]),
        ("jq", []),
        ("http", ["--network", "example.com"]),
    ],
)
def test_a_narrow_grant_to_a_standard_plugin_is_no_fault(bay, plugin, flags):
    notes = bay.home / "notes"
    notes.mkdir()
    assert "no such grant" not in bay.run("add", wasm(plugin), "--yes", *flags, cwd=notes).stderr
    assert findings(bay) == {"problems": [], "warnings": []}
    assert json.loads(bay.run("list", "--json").stdout)["problems"] == []


def test_less_than_a_plugin_asks_for_is_only_a_warning(bay):
    (bay.home / "notes").mkdir()
    needs = {"network": ["a.example", "b.example"], "write": "notes"}
    assert "no such grant" not in add_with_needs(bay, needs, "--network", "a.example", "--read", bay.home / "notes")
    assert findings(bay)["warnings"] == [
        "needy also asks for write DIR, so a call that needs it is refused",
        "needy also asks for network b.example, so a call that needs it is refused",
    ]


def test_a_grant_of_none_of_the_hosts_is_a_problem(bay):
    add_with_needs(bay, {"network": ["a.example"]}, "--network", "mistyped.example")
    [problem] = findings(bay, status=1)["problems"]
    assert problem.endswith("toolbay grant needy --network a.example")


@pytest.mark.parametrize(
    ("needs", "advice"),
    [
        ({"network": ["*"]}, "--network HOST"),
        ({"network": ["http://*:*"]}, "--network http://HOST:PORT"),
        ({"network": ["*.example.com"]}, "--network HOST.example.com"),
        ({"secrets": {"TOKEN": {"hosts": ["*.example.com"]}}}, "--secret TOKEN@HOST.example.com"),
    ],
)
def test_no_advice_has_a_wildcard(bay, needs, advice):
    added = add_with_needs(bay, needs).partition("Added needy")[2]
    for said in (added, bay.run("check", status=1).stdout):
        assert advice in said
        assert "*" not in said


def warnings_for(bay, schema):
    bay.install("puppet", config=f'[plugins.puppet]\ntools = ["*checked"]\n{schema_setting(schema)}')
    return findings(bay)["warnings"]


def with_properties(properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize("name", ["$filter", "ids[]", "größe", "a b", "", "p" * 65])
def test_a_property_name_that_anthropic_refuses(bay, name):
    properties = {name: {"type": "string"}, "fine_name-1.x": {"type": "string"}, "p" * 64: {"type": "string"}}
    [warning] = warnings_for(bay, with_properties(properties))
    assert f'the argument "{name}" has a name that Anthropic\'s API refuses' in warning


@pytest.mark.parametrize(
    "schema", [{}, True, {"description": "Anything"}, {"anyOf": [{"type": "null"}, {}]}, with_properties({"a": {}})]
)
def test_a_property_with_no_type(bay, schema):
    typed = {"list": {"type": ["string", "null"]}, "choice": {"anyOf": [{"type": "string"}, {"type": "null"}]}}
    [warning] = warnings_for(bay, with_properties({"value": schema, **typed}))
    assert 'the argument "value" has no `type`' in warning


def test_gemini_minds_a_reference_only_with_other_keywords_beside_it(bay):
    assert not any("Gemini" in warning for warning in warnings_for(bay, FILTER_SCHEMA))
    schema = FILTER_SCHEMA | {"properties": {"filter": {"$ref": "#/$defs/Filter", "title": "Filter"}}}
    assert any("Gemini's API rejects a $ref" in warning for warning in warnings_for(bay, schema))


def test_a_tool_name_that_is_too_long_for_a_prefix(bay):
    names = bay.home / "names"
    names.mkdir()
    (names / "list").write_text(f"{'a' * 50} {'b' * 51}")
    config = f'[plugins.puppet]\nprefix = false\nread = ["~/names"]\nenv.NAMES_FILE = "{names}/list"'
    warnings = findings(bay.install("puppet", config=config))["warnings"]
    assert [warning.partition(":")[0] for warning in warnings if "more than 50" in warning] == ["b" * 51]
