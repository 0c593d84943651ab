"""Runs the same calls on each standard plugin and on the reference server that it replaces."""

import re

import pytest
from harness import BUILD
from harness.isolation import REVISION, connect_to_original

PYTHON = BUILD / "tools/originals/bin"


@pytest.fixture
def pair(bay):
    def start(plugin, grants, command, site=None, widened=False, own_defaults=None, **env):
        theirs = connect_to_original(bay, command, site, **env)
        ours = bay.install(plugin, config=f"[plugins.{plugin}]\nprefix = false\n{grants}").connect(revision=REVISION)
        if widened:
            assert_takes_every_call_of(ours, theirs)
        else:
            assert signatures(ours) == signatures(theirs, own_defaults=own_defaults)
        return ours, theirs

    return start


def signatures(client, own_defaults=None):
    """`own_defaults` are those of the arguments that the plugin adds or changes."""

    def signature(tool):
        schema = tool["inputSchema"]
        defaults = {name: field.get("default") for name, field in schema["properties"].items()}
        return (
            defaults | (own_defaults or {}),
            set(schema.get("required", [])),
            tool["annotations"],
            tool.get("outputSchema", {}).get("properties", {}).keys(),
        )

    return {name: signature(tool) for name, tool in client.tools().items()}


def assert_takes_every_call_of(ours, theirs):
    """Ours may have more arguments, and require fewer."""
    own = signatures(ours)
    assert own.keys() == signatures(theirs).keys()
    for name, (defaults, required, annotations, _) in signatures(theirs).items():
        own_defaults, own_required, own_annotations, _ = own[name]
        assert own_defaults.items() >= defaults.items() and own_required <= required and own_annotations == annotations


def outcomes(client, calls):
    """Errors are compared only as errors: their wording is each server's own."""
    results = [client.call(tool, **arguments) for tool, arguments in calls]
    return [
        (call, "error" if result.get("isError") else result | {"isError": False})
        for call, result in zip(calls, results, strict=True)
    ]


def test_time(pair):
    ours, theirs = pair("time", "", [PYTHON / "mcp-server-time"], widened=True)
    zones = ["UTC", "Asia/Kathmandu", "Australia/Sydney", "America/St_Johns", "Pacific/Pago_Pago", "Nowhere/Land"]
    calls = [
        ("convert_time", {"source_timezone": "Asia/Tokyo", "time": time, "target_timezone": zone})
        for zone in zones
        for time in ("9:05", "23:59", "24:00")
    ]
    # The second try is for when midnight in Tokyo falls between the two servers.
    assert outcomes(ours, calls) == outcomes(theirs, calls) or outcomes(ours, calls) == outcomes(theirs, calls)
    before, now, after = (client.ok("get_current_time", timezone="Asia/Kathmandu") for client in (theirs, ours, theirs))
    assert before["datetime"] <= now["datetime"] <= after["datetime"]
    assert now | {"datetime": ""} in (before | {"datetime": ""}, after | {"datetime": ""})


def test_fetch(mock, pair):
    page = "<html><head><title>Title</title></head><body><article><h2>Head</h2><p>Some <b>bold</b> text.</p><ul><li>one</li></ul></article></body></html>"
    server = mock(
        {
            "/robots.txt": (200, {}, "User-agent: *\nDisallow: /private\n"),
            "/page": (200, {"content-type": "text/html"}, page),
            "/data": (200, {"content-type": "application/json"}, '{"a":"é😀3456789"}'),
            "/latin": (200, {"content-type": "text/plain; charset=ISO-8859-1"}, "café".encode("latin-1")),
            "/moved": (301, {"location": "/data"}, ""),
            "/private": (200, {"content-type": "text/plain"}, "private"),
        }
    )
    # Without Node on its PATH the original simplifies HTML itself, and installs nothing.
    ours, theirs = pair(
        "fetch",
        f'network = ["{server.url}"]',
        [PYTHON / "mcp-server-fetch", "--allow-private-ips"],
        site=server,
        own_defaults={"max_length": 20_000, "include_navigation": False},
        PATH=str(PYTHON),
    )
    parts = [
        {"max_length": 8},
        {"start_index": 8, "max_length": 9},
        {"start_index": 8, "max_length": 8},
        {"start_index": 99},
        {"max_length": 0},
    ]
    calls = [
        *[("fetch", {"url": f"{server.url}/{path}"}) for path in ("data", "latin", "moved", "private", "absent")],
        *[("fetch", {"url": f"{server.url}/data", **part}) for part in parts],
        ("fetch", {"url": f"{server.url}/page", "raw": True}),
    ]
    assert outcomes(ours, calls) == outcomes(theirs, calls)
    words = [re.findall(r"\w+", client.ok("fetch", url=f"{server.url}/page")) for client in (ours, theirs)]
    assert words[0] == words[1]
    prompts = [
        client.request("prompts/get", name="fetch", arguments={"url": f"{server.url}/private"})["messages"]
        for client in (ours, theirs)
    ]
    assert prompts[0] == prompts[1]
