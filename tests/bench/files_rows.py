"""The files plugin beside `find`, ripgrep and the reference server, on the same input and with the same result."""

import base64
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from files_inputs import log, log_text, photo, root, sources, tree, wide_folder
from measures import serve_compiled
from row import Measure, Row
from servers import BUILD, ENV, ROOT, Command, folder, request, running

REFERENCE = ROOT / "tests/clients/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
RIPGREP = shutil.which("rg") or BUILD / "tools/ripgrep/bin/rg"


@dataclass
class Call:
    tool: str
    arguments: dict[str, Any]
    # It takes the result's text or data.
    is_right: Callable[[str], bool]


# It makes the input ready, so it runs before each call.
Case = Callable[[], Call]


@cache
def ours() -> Command:
    (config := folder() / "toolbay.toml").write_text(
        f"audit.enabled = false\nlimits.output = '64MiB'\n[plugins.files]\nsource = '{ROOT}/target/plugins/files.wasm'\n"
        f"prefix = false\nwrite = ['{root()}']\nenv.MAX_RESULT_BYTES = '30000000'"
    )
    return serve_compiled("--config", config)


def reference() -> Command:
    return ["node", REFERENCE, root()]


def call_time(server_command: Callable[[], Command], case: Case, calls: int) -> float:
    """The median milliseconds of `calls` calls, after one that is not timed."""
    times = []
    with running(server_command()) as server:
        for _ in range(calls + 1):
            call = case()
            reply, seconds = server.exchange(request(1, "tools/call", name=call.tool, arguments=call.arguments))
            result = json.loads(reply)["result"]
            block = result["content"][0]
            assert not result.get("isError") and call.is_right(block.get("data") or block["text"]), reply[:500]
            times.append(seconds * 1e3)
    return statistics.median(times[1:])


def run(command: Command) -> tuple[list[str], float]:
    """A program's lines in order, and the milliseconds that it took."""
    start = time.perf_counter()
    output = subprocess.check_output(command, env=ENV, stdin=subprocess.DEVNULL)
    milliseconds = (time.perf_counter() - start) * 1e3
    return sorted(output.decode(errors="replace").splitlines()), milliseconds


def program_time(command: Callable[[], Command]) -> float:
    return statistics.median(run(command())[1] for _ in range(3))


def find() -> Command:
    return ["find", tree(), "-name", "*util*.py"]


def ripgrep(pattern: str) -> Command:
    return [RIPGREP, "-j1", "--hidden", "--line-number", "--no-heading", pattern, tree()]


@cache
def search_files() -> Call:
    expected = run(find())[0]
    arguments = {"path": str(tree()), "pattern": "**/*util*.py"}
    return Call("search_files", arguments, lambda text: sorted(text.splitlines()) == expected)


@cache
def grep(pattern: str) -> Call:
    expected = sorted(line.split(":")[:2] for line in run(ripgrep(pattern))[0] if ": WARNING: " not in line)

    def is_right(text: str) -> bool:
        files = [group.split("\n") for group in text.split("\n\n")]
        return sorted([path, line.split(":")[0]] for path, *lines in files for line in lines) == expected

    return Call("grep", {"path": str(tree()), "pattern": pattern}, is_right)


@cache
def directory_tree() -> Call:
    def count(nodes: list[dict[str, Any]]) -> int:
        return sum(1 + count(node.get("children", [])) for node in nodes)

    expected = sum(1 for _ in tree().rglob("*"))
    return Call("directory_tree", {"path": str(tree())}, lambda text: count(json.loads(text)) == expected)


def listing(tool: str) -> Call:
    return Call(tool, {"path": str(wide_folder())}, lambda text: text.count("[FILE] photo-") == 10_000)


def read_lines(lines: slice, **arguments: int) -> Call:
    expected = "".join(log_text().splitlines(keepends=True)[lines]).rstrip()
    # The reference counts the end of the last line as a line, so its tail has one fewer.
    accepted = [expected, expected.partition("\n")[2]] if "tail" in arguments else [expected]
    return Call("read_text_file", {"path": str(log()), **arguments}, lambda text: text.rstrip() in accepted)


@cache
def read_multiple_files() -> Call:
    expected = "\n---\n".join(f"{file}:\n{file.read_bytes().decode()}\n" for file in sources())
    return Call("read_multiple_files", {"paths": list(map(str, sources()))}, expected.__eq__)


def read_media_file() -> Call:
    return Call("read_media_file", {"path": str(photo())}, lambda data: base64.b64decode(data) == photo().read_bytes())


def write_file() -> Call:
    file, content = log(), log_text().lower()
    return Call("write_file", {"path": str(file), "content": content}, lambda _: file.read_text() == content)


def edit_file() -> Call:
    file = log()
    edits = [{"oldText": f"{line:06} GET", "newText": f"{line:06} PUT"} for line in range(5000, 100_000, 10_000)]

    def is_right(diff: str) -> bool:
        return diff.count(" PUT") == file.read_text().count(" PUT") == len(edits)

    return Call("edit_file", {"path": str(file), "edits": edits}, is_right)


def beside_reference(name: str, case: Case, calls: int = 5) -> Row:
    peers: dict[str, Measure] = {"reference": partial(call_time, reference, case, calls)}
    return Row(f"files: {name}, ms", partial(call_time, ours, case, calls), peers, 0.5, rounds=3)


def beside_program(name: str, case: Case, program: str, command: Callable[[], Command]) -> Row:
    return Row(f"files: {name}, ms", partial(call_time, ours, case, 3), {program: partial(program_time, command)}, 3)


def rows() -> list[Row]:
    patterns = {
        "a word": "NotImplementedType",
        "a word in any case": "(?i)notimplementedtype",
        "three words": "XYZZY|FIXME|HACKY",
        "an expression": r"class \w+Timeout\w*\(",
    }
    return [
        beside_program("search_files in 30,000 files", search_files, "find", find),
        *[
            beside_program(
                f"grep for {name} in 30,000 files", partial(grep, pattern), "rg -j1", partial(ripgrep, pattern)
            )
            for name, pattern in patterns.items()
        ],
        beside_reference("search_files of a tree", search_files, calls=1),
        beside_reference("directory_tree of 30,000 files", directory_tree, calls=1),
        beside_reference("list_directory of 10,000 files", partial(listing, "list_directory")),
        beside_reference("list_directory_with_sizes of 10,000 files", partial(listing, "list_directory_with_sizes")),
        beside_reference("read_text_file of 5 MB", partial(read_lines, slice(None))),
        beside_reference("read_text_file of the first 50,000 lines", partial(read_lines, slice(50_000), head=50_000)),
        beside_reference(
            "read_text_file of the last 50,000 lines", partial(read_lines, slice(-50_000, None), tail=50_000)
        ),
        beside_reference("read_multiple_files of 100", read_multiple_files),
        beside_reference("read_media_file of 4 MB", read_media_file),
        beside_reference("write_file of 5 MB", write_file),
        beside_reference("edit_file of 10 lines in 5 MB", edit_file),
    ]
