"""The web's classes and `fetch` behave as Node's do. The scripts are in tests/node/web."""

import pytest
from harness.awkward_site import AwkwardSite
from harness.node import connect_to_script, run_in_toolbay
from harness.web_scripts import assert_prints_as_in_node, lines_in_toolbay


@pytest.mark.parametrize("script", ["urls", "events", "bodies", "fetch"])
def test_a_script_prints_what_it_prints_in_node(tmp_path, script):
    assert_prints_as_in_node(tmp_path, script)


def test_unread_and_failed_requests_use_up_no_handles(tmp_path):
    lines = lines_in_toolbay(tmp_path, "many")
    assert [line.split()[-1] for line in lines] == ["2100", "650", "650", "650", "650", "true"]


def test_a_response_can_be_read_in_a_later_call(bay, mock):
    site = mock({"/": (200, {}, "a" * 2_000_000)})
    client = connect_to_script(bay, f'network = ["{site.url}"]')
    run_in_toolbay(client, f"globalThis.begun = await fetch('{site.url}'); globalThis.asked = fetch('{site.url}');")
    source = "for (const response of [begun, await asked]) print((await response.text()).length);"
    assert run_in_toolbay(client, source) == [2_000_000, 2_000_000]


def test_a_body_that_is_not_the_gzip_it_claims_to_be_is_an_error(bay, mock):
    site = mock({"/": (200, {"content-encoding": "gzip"}, "plain text")})
    source = f"""
        for (const read of [(response) => response.text(), (response) => response.body.getReader().read()]) {{
            print(await fetch('{site.url}').then(read).catch((error) => [error.message, error.cause.code]));
        }}
    """
    client = connect_to_script(bay, f'network = ["{site.url}"]')
    assert run_in_toolbay(client, source) == [["terminated", "Z_DATA_ERROR"]] * 2


def test_a_host_that_gets_a_secret_can_still_say_that_a_body_is_empty(bay):
    bay.env["TOKEN"] = "the-real-token"
    with AwkwardSite() as site:
        grants = f'network = ["{site.url}"]\nsecrets.TOKEN = {{ env = "TOKEN", hosts = ["{site.url}"] }}'
        source = f"""
            for (const size of [0, 10]) print((await fetch(`{site.url}/large?size=${{size}}`)).headers.get('content-length'));
        """
        assert run_in_toolbay(connect_to_script(bay, grants), source) == ["0", None]
        site.shutdown()
