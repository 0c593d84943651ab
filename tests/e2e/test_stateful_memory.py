"""What the host holds for a kept instance, outside the instance's own memory, counts against the quotas."""

import threading

import pytest
from harness.keeper import METRICS, keeper_tenant, metric, remember, why_restarted
from harness.memory import resident_mib

USERS = [f"u{number}" for number in range(16)]


@pytest.fixture
def bay(bay):
    return bay.install("keeper")


def assert_counted(bay, use, settings=""):
    """Has each user `use` its instance, and compares the growth of the process with what the host counts."""
    url = bay.configure(METRICS + keeper_tenant("a", "first", *USERS, settings=settings)).listen()

    def start(name):
        client = bay.connect("http", url=url, key=f"a-{name}")
        remember(client, name)
        use(client)

    # The first user also pays for what all of them share.
    start("first")
    resident_before = resident_mib(bay.processes[0])
    counted_before = metric(bay, "instances_idle_bytes")
    for name in USERS:
        start(name)
    assert metric(bay, "instances_kept") == len(USERS) + 1
    growth = resident_mib(bay.processes[0]) - resident_before
    counted = (metric(bay, "instances_idle_bytes") - counted_before) >> 20
    assert len(USERS) < growth <= counted


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("descend", {"depth": 36_000}),
        ("keep_headers", {"count": 100}),
        ("keep_long_methods", {"count": 12}),
        ("keep_request_bodies", {"count": 12}),
    ],
)
def test_its_stack_and_handles(bay, tool, arguments):
    assert_counted(bay, lambda client: client.ok(f"keeper_{tool}", **arguments))


def test_the_bodies_of_requests_that_wait_to_be_sent(bay, mock):
    test_has_ended = threading.Event()

    def silent(_request):
        test_has_ended.wait(120)
        return 200, {}, ""

    api = mock({"/silent": silent})
    authority = api.url.removeprefix("http://")

    def use(client):
        # These take the places of all the requests that an instance may have under way.
        for _ in range(16):
            client.ok("keeper_begin_request", authority=authority, path="/silent")
        client.ok("keeper_keep_request_bodies", count=12, authority=authority)

    try:
        assert_counted(bay, use, f'network = ["{api.url}"]\nlimits.timeout = "2m"')
    finally:
        test_has_ended.set()


def test_its_own_lists(bay):
    def use(client):
        client.ok("keeper_add_tools", count=900)
        assert "keeper_own899" in client.tools()

    assert_counted(bay, use)


def test_lists_that_the_quota_has_no_room_for_are_refused_and_the_instance_stays(bay):
    client = bay.configure(keeper_tenant("a", "ann", quota='quota.memory = "32MiB"')).connect("http", key="a-ann")
    remember(client, "old")
    client.ok("keeper_add_tools", count=1)
    said = client.ok("keeper_add_tools", count=8000)
    assert "failed to list" in said and "quota.memory" in said
    assert [name for name in client.tools() if "own" in name] == ["keeper_own0"]
    assert remember(client, "still") == "old still"


def test_an_instance_whose_handles_hold_more_than_the_quota_ends(bay):
    client = bay.configure(keeper_tenant("a", "ann", quota='quota.memory = "32MiB"')).connect("http", key="a-ann")
    client.call("keeper_keep_headers", count=1000)
    assert "quota.memory" in why_restarted(client)
