"""`Intl`, the methods that use it and the local time give what Node's do, or say that they cannot."""

import json

import pytest
from harness.node import assert_as_in_node, connect_to_script
from harness.node_scripts import script, scripts_in


@pytest.mark.parametrize("name", scripts_in("intl"))
def test_a_script_prints_what_it_does_under_node(bay, name):
    client = connect_to_script(bay, 'env.TZ = "America/New_York"')
    assert_as_in_node(client, script("intl", name), TZ="America/New_York")


def test_without_a_setting_the_zone_is_the_one_that_the_host_tells(bay):
    bay.env["TZ"] = "Australia/Adelaide"
    printed = assert_as_in_node(connect_to_script(bay), script("intl", "local-time"), TZ="Australia/Adelaide")
    assert printed[0] == "Australia/Adelaide"


@pytest.mark.parametrize(
    "expression, value, note",
    [
        ("Intl.NumberFormat('th-TH').resolvedOptions().locale", "en-US", "the locale th-TH, and used en-US"),
        ("Intl.NumberFormat('de-CH').resolvedOptions().locale", "de-DE", "the locale de-CH, and used de-DE"),
        ("Intl.DateTimeFormat('ja-u-ca-japanese').resolvedOptions().calendar", "gregory", "the calendar japanese"),
        ("(1).toLocaleString('en', { numberingSystem: 'arab' })", "1", "the numbering system arab"),
        ("(2).toLocaleString('de', { style: 'unit', unit: 'day' })", "2 days", "the names of units in de"),
        ("'ä'.localeCompare('z', 'sv')", -1, "the alphabetical order of sv"),
    ],
)
def test_what_the_runtime_lacks_is_named_in_the_result(bay, expression, value, note):
    result = connect_to_script(bay).request("tools/call", name="script", arguments={"source": f"print({expression})"})
    printed, said = (block["text"] for block in result["content"])
    assert json.loads(printed) == [value]
    assert note in said
