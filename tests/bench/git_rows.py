"""The git plugin beside mcp-server-git, and beside git's own program for blame, which that server lacks."""

import functools
import json
import os
import random
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from row import Row
from servers import BUILD, ENV, ROOT, TOOLBAY, Command, folder, request, running

PLUGIN = ROOT / "target/plugins/git.wasm"
REFERENCE: Command = [BUILD / "tools/originals/bin/mcp-server-git"]
COMMITS = 10_000
FILES = 2_000
# One commit in twenty changes this file.
BUSY_FILE = "src/part0/file0.py"


def git(repository: Path, *words: str, stdin: bytes = b"") -> str:
    return subprocess.check_output(["git", *words], cwd=repository, env=ENV, input=stdin).decode()


@functools.cache
def repository() -> Path:
    """Each commit changes a line in each of two files. Five more files are changed and not staged."""
    chance = random.Random(1)
    paths = [f"src/part{number % 50}/file{number}.py" for number in range(FILES)]
    files = {path: [f"value_{line} = {chance.random()}\n" for line in range(100)] for path in paths}
    stream = []
    for number in range(COMMITS):
        message = f"Change number {number}\n\nIt has a reason, which this line gives.\n"
        stream.append(f"commit refs/heads/main\ncommitter Ann <ann@example.com> {1_600_000_000 + number * 600} +0100\n")
        stream.append(f"data {len(message)}\n{message}")
        changed = [BUSY_FILE if number % 20 == 0 else chance.choice(paths), chance.choice(paths)]
        for path in changed if number else paths:
            files[path][chance.randrange(100)] = f"changed = {number}\n"
            text = "".join(files[path])
            stream.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")

    top = folder()
    git(top, "init", "--quiet", "--initial-branch=main")
    git(top, "fast-import", "--quiet", stdin="".join(stream).encode())
    # This packs the objects as a clone has them.
    git(top, "repack", "-adfq")
    git(top, "reset", "--quiet", "--hard")
    # Git reads every file that is as new as the index, which no repository in daily use has many of.
    for path in paths:
        os.utime(top / path, (1_700_000_000, 1_700_000_000))
    git(top, "update-index", "--refresh")
    for path in paths[1:6]:
        (top / path).write_text("".join(files[path]) + "one_more = True\n")
    return top


@functools.cache
def ours() -> Command:
    config = folder() / "toolbay.toml"
    config.write_text(f"[plugins.git]\nsource = '{PLUGIN}'\nread = ['{repository()}']")
    # This leaves fully optimized code in the cache.
    subprocess.run([TOOLBAY, "call", "git_log", "--config", config], env=ENV, check=True, capture_output=True)
    return [TOOLBAY, "serve", "--config", config]


def call_time(is_ours: bool, tool: str, arguments: dict[str, object], expected: str) -> float:
    """The median over stdio, in µs."""
    call = request(1, "tools/call", name=tool, arguments={"repo_path": str(repository()), **arguments})
    times = []
    with running(ours() if is_ours else REFERENCE) as server:
        for _ in range(30):
            reply, seconds = server.exchange(call)
            (block,) = json.loads(reply)["result"]["content"]
            assert expected in block["text"], reply[:500]
            times.append(seconds)
    return statistics.median(times) * 1e6


def native_time(*words: str) -> float:
    top = repository()
    begun = time.perf_counter()
    assert git(top, *words)
    return (time.perf_counter() - begun) * 1e6


def row(name: str, tool: str, expected: str, at_most: float, **arguments: object) -> Row:
    work = (tool, arguments, expected)
    peers = {"mcp-server-git": partial(call_time, False, *work)}
    return Row(f"git {name}, µs", partial(call_time, True, *work), dict(peers), at_most, rounds=3)


def rows() -> list[Row]:
    blame = partial(call_time, True, "git_blame", {"path": BUSY_FILE}, "changed = 9980")
    return [
        row("log of 10 in 10,000 commits", "git_log", "number 9990", 0.5),
        row("log of 150 in 10,000 commits", "git_log", "number 9850", 0.5, max_count=150),
        row("diff with HEAD~10, 2,000 files", "git_diff", "+changed = 9990", 0.5, target="HEAD~10"),
        row("diff of unstaged changes, 2,000 files", "git_diff_unstaged", "+one_more", 0.5),
        row("status of 2,000 files", "git_status", "file5.py", 1),
        row("show of a commit", "git_show", "+changed = 9999", 0.5, revision="HEAD"),
        Row(
            "git blame through 10,000 commits, µs",
            blame,
            {"git": partial(native_time, "blame", BUSY_FILE)},
            3,
            rounds=3,
        ),
    ]
