"""A plugin that works stays in service through faults that pass, or that are not its own."""

import itertools
import re

import pytest
from harness import eventually, puppet, tenant, text, wasm

STILL_SERVED = "old version is still served"

# From the binary format of components.
HEADER_SIZE = 8
CORE_MODULE_SECTION = 1
EXPORT_SECTION = 11


def hosted_client(bay, settings):
    return bay.install("puppet", config=tenant("a", settings, "ann")).connect("http", key="a-ann")


@pytest.fixture
def names_file(bay):
    """The puppet lists a tool for each word in this file, and fails to list without it."""
    file = bay.home / "names/file"
    file.parent.mkdir()
    file.write_text("first")
    return file


@pytest.fixture
def client_of_names(bay, names_file):
    return hosted_client(bay, f'plugins.puppet = {{ read = ["~/names"], env.NAMES_FILE = "{names_file}" }}')


def test_a_failed_relisting_leaves_the_last_lists_in_service(client_of_names, names_file):
    client = client_of_names
    tools_before = client.tools()
    names_file.unlink()
    puppet.run(client, {"change_lists": 1})
    assert client.tools() == tools_before
    assert client.ok("puppet_first") == "first ran"

    names_file.write_text("second")
    eventually(lambda: "puppet_second" in client.tools())


def test_a_new_grant_while_listing_fails_takes_nothing_away(bay, client_of_names, names_file):
    client = client_of_names
    tools_before = client.tools()
    names_file.unlink()
    bay.run("grant", "puppet", "--tenant", "a", "--env", "COLOUR=green")
    eventually(lambda: not client.call("puppet_run", steps=[{"say_variable": "COLOUR"}])["isError"])
    assert client.tools() == tools_before


def test_the_back_off_resets_after_a_success(bay, client_of_names, names_file):
    client = client_of_names
    client.tools()

    def fail_to_relist():
        names_file.unlink()
        puppet.run(client, {"change_lists": 1})
        client.tools()

    def logged_delays():
        return re.findall(r'retry_in="(\w+)"', bay.log)

    fail_to_relist()
    # A new cause is logged again, which shows that a retry has failed too.
    names_file.mkdir()
    eventually(lambda: len(logged_delays()) == 2)
    names_file.rmdir()
    names_file.write_text("second")
    eventually(lambda: "puppet_second" in client.tools())
    fail_to_relist()
    eventually(lambda: len(logged_delays()) >= 3)
    first, after_a_retry, *_, after_a_success = logged_delays()
    assert (first, after_a_success) == ("1s", "1s")
    assert after_a_retry != "1s"


def fill_memory(client, steps):
    """Starts calls with these steps until the tenant's memory is full. Gives the ids of those that are running."""
    running = []
    while True:
        id = client.send("tools/call", name="puppet_run", arguments={"steps": steps}, _meta={"progressToken": 1})
        first_message = client.take(lambda message: True)
        if "result" in first_message:
            assert "quota.memory" in text(first_message["result"])
            return running
        running.append(id)


def test_a_relisting_at_the_memory_quota_takes_nothing_away(bay):
    signals = bay.home / "signals"
    signals.mkdir()
    client = hosted_client(bay, 'quota.memory = "8MiB"\nplugins.puppet.read = ["~/signals"]')
    wait_for_release = {"wait_for": str(signals / "release")}
    steps = ["progress", {"wait_for": str(signals / "change")}, {"change_lists": 1}, "progress", wait_for_release]
    changer = client.begin("puppet_run", steps=steps)
    holders = fill_memory(client, ["progress", wait_for_release])

    (signals / "change").touch()
    client.notice("progress")
    assert list(client.tools()) == ["puppet_run"]

    (signals / "release").touch()
    for id in [changer, *holders]:
        client.result(id)
    assert puppet.run(client, "say_version") == "puppet version 1"


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_tenant_keeps_the_version_that_suits_it_whoever_calls_first(bay, order):
    picky = 'plugins.puppet.env.ONLY_VERSION = "puppet version 1"'
    bay.install("puppet", config=tenant("a", "plugins.puppet = {}", "ann") + tenant("b", picky, "ann"))
    url = bay.listen()
    clients = {name: bay.connect("http", url=url, key=f"{name}-ann") for name in order}
    for client in clients.values():
        assert puppet.run(client, "say_version") == "puppet version 1"

    def has_met_the_new_version(name):
        version = puppet.run(clients[name], "say_version")
        return version == "puppet version 2" or (name == "b" and STILL_SERVED in bay.log)

    bay.replace_plugin("puppet", puppet.second_version())
    for name in order:
        eventually(lambda name=name: has_met_the_new_version(name))
    assert puppet.run(clients["a"], "say_version") == "puppet version 2"
    assert puppet.run(clients["b"], "say_version") == "puppet version 1"


def sections(component):
    """The id, start and end of each top-level section. A section is its id, its size in LEB128, and its contents."""
    start = HEADER_SIZE
    while start < len(component):
        position = start + 1
        size = 0
        for shift in itertools.count(step=7):
            byte = component[position]
            position += 1
            size |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        yield component[start], start, position + size
        start = position + size


def lengths_to_cut_at(component):
    """What ends at a boundary is a valid component, so the boundaries around code and exports matter most."""
    lengths = {0, HEADER_SIZE - 1, HEADER_SIZE, len(component) // 2, len(component) - 1}
    for id, start, end in sections(component):
        if id in (CORE_MODULE_SECTION, EXPORT_SECTION):
            lengths.update([start, end - 1, end])
    return sorted(lengths)


def everything_offered(client):
    prompts = client.request("prompts/list")["prompts"]
    resources = client.request("resources/list")["resources"]
    return client.tools(), prompts, resources


def test_a_replacement_that_is_cut_short_takes_nothing_away(bay):
    whole = wasm("showcase").read_bytes()

    def is_served_after_a_cut_at(length):
        client = bay.install("showcase").connect()
        offered = everything_offered(client)
        client.follow()
        refusals_before = bay.log.count(STILL_SERVED)

        def has_been_noticed():
            client.tools()
            # A cut that loses only names and notes leaves a whole plugin, which the host may serve.
            return bay.log.count(STILL_SERVED) > refusals_before or client.notices("tools/list_changed")

        bay.replace_plugin("showcase", whole[:length])
        eventually(has_been_noticed)
        is_served = everything_offered(client) == offered and client.ok("showcase_add", a=1, b=2) == 3
        bay.stop()
        return is_served

    harmful_lengths = [length for length in lengths_to_cut_at(whole) if not is_served_after_a_cut_at(length)]
    assert harmful_lengths == []


def test_a_second_cut_takes_nothing_from_a_version_that_had_lost_only_its_closing_sections(bay):
    whole = wasm("showcase").read_bytes()
    ends_of_exports = [end for id, _, end in sections(whole) if id == EXPORT_SECTION]
    client = bay.install("showcase").connect()
    offered = everything_offered(client)
    client.follow()
    bay.replace_plugin("showcase", whole[: ends_of_exports[-1]])
    client.notice("tools/list_changed")
    bay.replace_plugin("showcase", whole[: ends_of_exports[0]])
    assert "cut short" in bay.logged(STILL_SERVED)
    assert everything_offered(client) == offered


def test_a_first_copy_that_is_cut_between_two_exports_is_not_served_in_part(bay):
    whole = wasm("showcase").read_bytes()
    for end in [end for id, _, end in sections(whole) if id == EXPORT_SECTION][:-1]:
        bay.replace_plugin("showcase", whole[:end])
        assert "it seems to be cut short" in bay.run("check", status=1).stdout
