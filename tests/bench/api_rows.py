"""OpenAPI plugins, `http` and remote servers, beside FastMCP's OpenAPI provider and its proxy."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import measures
from api_mocks import GITHUB, ISSUES_PATH, NUMBER_OF_ISSUES, api, document, issue, remote_server
from row import Measure, Row
from servers import ENV, HERE, HOME, PEERS, ROOT, TOOLBAY, Command, folder, request, running

SMALL = 20
SECONDS_OF_CALLS = 1.0
REPOSITORY = {"owner": "acme", "repo": "garden"}
ONE_ISSUE = {**REPOSITORY, "issue_number": 17}


@dataclass(frozen=True)
class Side:
    """A server that is ready to start. `prefix` stands before the names of its tools."""

    command: Command
    env: dict[str, str]
    prefix: str = ""


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    # What the result's first text must hold, as JSON.
    expected: object


# A side is made only when a row that needs it is run.
MakeSide = Callable[[], Side]


def rows() -> list[Row]:
    one, small, github = (partial(toolbay_with_document, size) for size in (1, SMALL, None))
    fast_small, fast_github = (partial(fastmcp_with_document, size) for size in (SMALL, None))

    get = Call("issues_get", ONE_ISSUE, issue(17))
    get_by_name = Call("read_operation", {"operation": get.tool, "arguments": ONE_ISSUE}, issue(17))
    # FastMCP drops the slash of GitHub's `issues/get`.
    get_of_fastmcp = Call("issuesget", ONE_ISSUE, issue(17))
    everything = Call("issues_list_for_repo", REPOSITORY, [issue(number) for number in range(NUMBER_OF_ISSUES)])
    narrowed = Call(everything.tool, {**REPOSITORY, "answer_jq": "map(.number)"}, list(range(NUMBER_OF_ISSUES)))
    echo = Call("echo", {"message": "17"}, 17)

    def calls(side: MakeSide, call: Call) -> Measure:
        return partial(microseconds_a_call, side, call)

    def starts(side: MakeSide, tools: int) -> Measure:
        return partial(milliseconds_to_list, side, tools)

    proxies = {
        "FastMCP's proxy with one connection": calls(partial(fastmcp_proxy, "--keep-connection"), echo),
        "with its defaults": calls(fastmcp_proxy, echo),
    }
    # fmt: off
    return [
        Row("API: call with a small document, µs", calls(small, get), {"FastMCP": calls(fast_small, get)}, 0.25),
        Row("API: call with GitHub's document, µs", calls(github, get_by_name), {"FastMCP": calls(fast_github, get_of_fastmcp)}, 0.25, rounds=3),
        Row("API: call with GitHub's document, beside one operation, µs", calls(github, get_by_name), {"1 operation": calls(one, get)}, 1.25),
        Row("API: call of the http plugin, µs", partial(microseconds_a_read, get), {"FastMCP": calls(fast_small, get)}, 0.25),
        Row("API: answer of 2 MB, µs", calls(small, everything), {"FastMCP": calls(fast_small, everything)}, 0.25),
        Row("API: answer of 2 MB narrowed by jq, µs", calls(small, narrowed), {"FastMCP's whole answer": calls(fast_small, everything)}, 1.0),
        Row("API: start with a small document, ms", starts(small, SMALL), {"FastMCP": starts(fast_small, SMALL)}, 0.02),
        Row("API: start with GitHub's document, ms", starts(github, 4), {"FastMCP": fastmcp_start_with_github}, 0.02, rounds=3),
        Row("API: add of GitHub's document with nothing compiled, s", seconds_to_add_github, {}, 10, rounds=3),
        Row("API: call of a remote server, µs", calls(toolbay_with_remote, echo), proxies, 0.25),
        Row("API: start with a remote server, ms", starts(toolbay_with_remote, 1), {"FastMCP's proxy": starts(fastmcp_proxy, 1)}, 0.02),
    ]
    # fmt: on


def document_of(size: int | None) -> Path:
    """With no size it is GitHub's."""
    return GITHUB if size is None else document(size)


def new_user(cache: Path) -> dict[str, str]:
    """The variables of a user who has installed Toolbay, and added nothing."""
    home = folder()
    standard = home / ".local/share/toolbay/standard"
    standard.mkdir(parents=True)
    (standard / "runtimes").symlink_to(ROOT / "target/runtimes")
    return {"HOME": str(home), "XDG_CACHE_HOME": str(cache)}


def run_toolbay(env: dict[str, str], *words: str) -> None:
    done = subprocess.run([TOOLBAY, *words], env=ENV | env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def add(env: dict[str, str], source: str, *flags: str) -> None:
    run_toolbay(env, "add", source, "--name", "api", "--yes", *flags)


def toolbay_with(source: str, *flags: str) -> Side:
    env = new_user(HOME / ".cache")
    add(env, source, *flags)
    # `list` fills the cache first, so that no compiler runs beside the calls.
    run_toolbay(env, "list")
    return Side([TOOLBAY, "serve"], env, "api_")


def flags_for_api() -> list[str]:
    return ["--base-url", api(), "--accept-recipe"]


@cache
def toolbay_with_document(size: int | None) -> Side:
    """FastMCP passes on all of a large answer, so Toolbay is made to do so too."""
    return toolbay_with(f"openapi:{document_of(size)}", *flags_for_api(), "--env", "MAX_RESULT_BYTES=8000000")


@cache
def toolbay_with_http() -> Side:
    return toolbay_with(str(ROOT / "target/plugins/http.wasm"), "--network", api())


@cache
def toolbay_with_remote() -> Side:
    return toolbay_with(f"mcp:{remote_server()}", "--accept-recipe")


def fastmcp_with_document(size: int | None) -> Side:
    return Side([PEERS / "python", HERE / "peers/fast_api.py", document_of(size), api()], {})


def fastmcp_proxy(*flags: str) -> Side:
    return Side([PEERS / "python", HERE / "peers/fast_proxy.py", remote_server(), *flags], {})


def microseconds_a_call(make_side: MakeSide, call: Call) -> float:
    """The median round trip over stdio, after as long to warm up."""
    side = make_side()
    message = request(1, "tools/call", name=side.prefix + call.tool, arguments=call.arguments)
    with running(side.command, **side.env) as server:
        server.tools()
        for _ in range(2):
            times: list[float] = []
            end = time.monotonic() + SECONDS_OF_CALLS
            while time.monotonic() < end:
                reply, seconds = server.exchange(message)
                check(reply, call.expected)
                times.append(seconds)
    return statistics.median(times) * 1e6


def check(reply: bytes, expected: object) -> None:
    result = json.loads(reply).get("result")
    assert result and not result.get("isError"), reply[:1000]
    # FastMCP wraps an answer that is not an object.
    assert json.loads(result["content"][0]["text"]) in (expected, {"result": expected}), reply[:1000]


def microseconds_a_read(like: Call) -> float:
    return microseconds_a_call(toolbay_with_http, Call("read", {"url": f"{api()}{ISSUES_PATH}/17"}, like.expected))


def milliseconds_to_list(make_side: MakeSide, tools: int) -> float:
    side = make_side()
    return measures.start(side.command, tools, **side.env)


def fastmcp_start_with_github() -> float:
    """FastMCP has a tool for each operation."""
    paths = json.loads(GITHUB.read_bytes())["paths"].values()
    operations = sum(method in ("get", "post", "put", "patch", "delete") for path in paths for method in path)
    return milliseconds_to_list(partial(fastmcp_with_document, None), operations)


def seconds_to_add_github() -> float:
    env = new_user(cache=folder())
    flags = flags_for_api()
    begun = time.perf_counter()
    add(env, f"openapi:{GITHUB}", *flags)
    return time.perf_counter() - begun
