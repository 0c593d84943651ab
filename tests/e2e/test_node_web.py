"""The web's classes and `fetch` behave as Node's do. The scripts are in tests/node/web."""

import pytest
from harness.web_scripts import assert_prints_as_in_node, lines_in_toolbay


@pytest.mark.parametrize("script", ["urls", "events", "bodies", "fetch"])
def test_a_script_prints_what_it_prints_in_node(tmp_path, script):
    assert_prints_as_in_node(tmp_path, script)


def test_unread_and_failed_requests_use_up_no_handles(tmp_path):
    lines = lines_in_toolbay(tmp_path, "many")
    assert [int(line.split()[-1]) for line in lines] == [2100, 650, 650, 650, 650]
