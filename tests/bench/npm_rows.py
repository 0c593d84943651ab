"""npm servers in the sandbox, beside the same servers under Node. Both sides reach one HTTPS mock on loopback."""

import contextlib
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import psutil
from row import Measure, Row
from servers import ROOT, TOOLBAY, folder

sys.path.append(str(ROOT / "tests"))

from compat.answers import Answers
from compat.client import Client, Launch
from compat.downloads import download
from compat.mock import Mock
from compat.pins import Json, read_pins
from compat.sides import Toolbay, under_node
from compat.tour import has_failed

# The ten most downloaded of the first group of `make compat`, without `everything`, which is only for trying clients.
TEN = "context7 sequential-thinking azure-devops supabase github notion google-maps circleci tavily slack".split()
# One call of three of them, each of which makes one request. They use undici, fetch and axios.
CALLS: dict[str, tuple[str, Json]] = {
    "context7": ("query-docs", {"libraryId": "/acme/garden", "query": "watering"}),
    "github": ("get_issue", {"owner": "acme", "repo": "garden", "issue_number": 17}),
    "notion": ("API-retrieve-a-page", {"page_id": "3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b"}),
}
LATER_CALLS = 100
PINS = read_pins()


def rows() -> list[Row]:
    ratios = [
        Row("npm: from launch to the tools of ten servers, ms", toolbay_launch, {"Node": node_launch}, 0.05),
        Row("npm: resident with ten listed and three in use, MiB", toolbay_memory, {"Node": node_memory}, 0.25),
    ]
    for name in CALLS:
        node: dict[str, Measure] = {"Node's start and call": partial(node_first_call, name)}
        ratios.append(Row(f"npm: first call of {name}, ms", partial(toolbay_first_call, name), node, 0.5))
    for name in CALLS:
        node = {"Node": partial(node_later_call, name)}
        ratios.append(Row(f"npm: later call of {name}, ms", partial(toolbay_later_call, name), node, 1.5))
    adds = []
    for name in ("notion", "azure-devops"):
        adds.append(
            Row(f"npm: add of {name} with nothing compiled, s", partial(seconds_to_add, name), {}, 20, rounds=3)
        )
    return ratios + adds


@cache
def mock() -> Mock:
    # Only this server needs a particular answer before it lists its tools.
    return Mock(folder(), Answers(PINS["supabase"]).to)


@cache
def node_launches() -> dict[str, Launch]:
    """Node runs each program directly, which spares it the time and memory that `npx` would take."""
    return {name: under_node(PINS[name], folder(), mock().authority_file) for name in TEN}


@cache
def toolbay_with_ten() -> Launch:
    toolbay = Toolbay(TOOLBAY, folder(), mock().authority_file, cache=folder())
    for name in TEN:
        toolbay.store_secrets(PINS[name])
        toolbay.add(PINS[name])
    # `list` fills the cache first, so that no compiler runs beside the calls.
    toolbay.run("list")
    return toolbay.launch()


@cache
def number_of_tools() -> int:
    with ten_under_node() as (_, count):
        return count


def count_tools(client: Client) -> int:
    client.initialize()
    return len(client.list_all("tools/list", "tools"))


@contextlib.contextmanager
def ten_under_node() -> Iterator[tuple[dict[str, Client], int]]:
    """All start at once, as a client starts them. Gives the clients and the number of their tools."""
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(TEN)) as threads:
        clients = {name: stack.enter_context(Client(launch)) for name, launch in node_launches().items()}
        yield clients, sum(threads.map(count_tools, clients.values()))


@contextlib.contextmanager
def ten_under_toolbay() -> Iterator[Client]:
    with Client(toolbay_with_ten()) as client:
        assert count_tools(client) == number_of_tools()
        yield client


def call(client: Client, name: str, prefix: str = "") -> float:
    """Gives the milliseconds that the call took."""
    tool, arguments = CALLS[name]
    mock().take_requests()
    begun = time.perf_counter()
    response = client.request("tools/call", {"name": prefix + tool, "arguments": arguments})
    elapsed = milliseconds_since(begun)
    assert not has_failed(response.get("result", response)), response
    assert mock().take_requests()
    return elapsed


def milliseconds_since(begun: float) -> float:
    return (time.perf_counter() - begun) * 1e3


def node_launch() -> float:
    node_launches()
    begun = time.perf_counter()
    with ten_under_node():
        return milliseconds_since(begun)


def toolbay_launch() -> float:
    toolbay_with_ten()
    number_of_tools()
    begun = time.perf_counter()
    with ten_under_toolbay():
        return milliseconds_since(begun)


def mebibytes(client: Client) -> float:
    """A page that several processes share is divided between them, so Node's own program counts only once."""
    return float(psutil.Process(client.process.pid).memory_full_info().pss) / (1 << 20)


def node_memory() -> float:
    with ten_under_node() as (clients, _):
        for name in CALLS:
            call(clients[name], name)
        return sum(map(mebibytes, clients.values()))


def toolbay_memory() -> float:
    with ten_under_toolbay() as client:
        for name in CALLS:
            call(client, name, f"{name}_")
        return mebibytes(client)


def node_first_call(name: str) -> float:
    launch = node_launches()[name]
    begun = time.perf_counter()
    with Client(launch) as client:
        client.initialize()
        call(client, name)
        return milliseconds_since(begun)


def toolbay_first_call(name: str) -> float:
    """The host has listed its tools, and this call starts the server."""
    with ten_under_toolbay() as client:
        return call(client, name, f"{name}_")


def later_call(client: Client, name: str, prefix: str = "") -> float:
    """The median, after as many calls to warm up."""
    times = [call(client, name, prefix) for _ in range(2 * LATER_CALLS)]
    return statistics.median(times[LATER_CALLS:])


def node_later_call(name: str) -> float:
    with Client(node_launches()[name]) as client:
        client.initialize()
        return later_call(client, name)


def toolbay_later_call(name: str) -> float:
    with ten_under_toolbay() as client:
        return later_call(client, name, f"{name}_")


def seconds_to_add(name: str) -> float:
    """The packages are in npm's cache, and Toolbay has yet to compile the runtime."""
    toolbay = Toolbay(TOOLBAY, folder(), mock().authority_file, cache=folder())
    toolbay.store_secrets(PINS[name])
    begun = time.perf_counter()
    toolbay.add(PINS[name])
    return time.perf_counter() - begun


# tests/bench/setup runs this file to download the servers, before the benchmark leaves the network.
if __name__ == "__main__":
    for each in TEN:
        download(PINS[each])
