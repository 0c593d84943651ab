"""The time from a saved edit to its answer under `toolbay dev`, in each language. Run this to make the projects."""

import json
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from row import Row
from servers import BUILD, ROOT, TOOLBAY, Command, request, running

PROJECTS = BUILD / "bench/loop"
# The benchmark runs with no network and an empty home, so this keeps where the toolchains are.
TOOLCHAINS = PROJECTS / "toolchains.json"
MAIN = {"python": "plugin.py", "typescript": "plugin.ts", "rust": "src/lib.rs", "go": "plugin.go", "c": "plugin.c"}
EDITS = 3


def variables() -> dict[str, str]:
    toolchains: dict[str, str] = json.loads(TOOLCHAINS.read_text())
    return toolchains | {"XDG_CACHE_HOME": str(PROJECTS / "cache"), "XDG_DATA_HOME": str(PROJECTS / "data")}


def edit(project: Path, language: str) -> str:
    """Saves a greeting that no cache has seen, and gives the answer that it leads to."""
    greeting = f"Hello{time.time_ns()}"
    main = project / MAIN[language]
    main.write_text(re.sub(r"Hello\d*", greeting, main.read_text()))
    return f"{greeting}, Ada."


def median_seconds(edit_and_wait: Callable[[], None]) -> float:
    """The first edit is not counted, since it may find the caches cold."""
    times = []
    for _ in range(1 + EDITS):
        begun = time.perf_counter()
        edit_and_wait()
        times.append(time.perf_counter() - begun)
    return statistics.median(times[1:])


def under_dev(language: str) -> float:
    """In ms. The call is sent as soon as the file is saved."""
    project = PROJECTS / language / "hello"
    call = request(1, "tools/call", name="hello_greet", arguments={"name": "Ada"})
    with running([TOOLBAY, "dev", "--stdio", project], **variables()) as server:

        def edit_and_call() -> None:
            expected = edit(project, language)
            reply, _ = server.exchange(call)
            while b'"notifications/' in reply:
                assert server.process.stdout
                reply = server.process.stdout.readline()
            assert expected.encode() in reply, server.log.read_text()

        return median_seconds(edit_and_call) * 1e3


def own_command(project: Path, language: str) -> Command:
    """What an author would run to get WebAssembly without Toolbay."""
    if language == "rust":
        return ["cargo", "build", "--quiet", "--release", "--target", "wasm32-wasip2"]
    if language == "go":
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-tags=timetzdata", "-ldflags=-checklinkname=0 -s -w"]
        return ["env", "GOOS=wasip1", "GOARCH=wasm", "go", "build", *flags, "-o", ".toolbay/own"]
    # As with make, only the file that has changed is compiled.
    sdk = project / ".toolbay/sdk"
    clang = (project / ".toolbay/clang").read_text()
    flags = ["--target=wasm32-wasi", "-mexec-model=reactor", "-Wno-deprecated", "-O2", "-Wl,--allow-undefined"]
    return [clang, *flags, "-I", sdk, "plugin.c", *sdk.glob("objects/*.o"), "-o", ".toolbay/own"]


def own_build(language: str) -> float:
    """In ms."""
    project = PROJECTS / language / "hello"

    def edit_and_build() -> None:
        edit(project, language)
        subprocess.run(own_command(project, language), cwd=project, env=variables(), check=True)

    return median_seconds(edit_and_build) * 1e3


def rows() -> list[Row]:
    def name(language: str) -> str:
        return f"from a saved edit to its answer in {language}, ms"

    def compiled(language: str, tool: str) -> Row:
        ours = partial(under_dev, language.lower())
        return Row(name(language), ours, {tool: partial(own_build, language.lower())}, 1.2, rounds=3)

    return [
        Row(name("Python"), partial(under_dev, "python"), {}, 2000, rounds=3),
        Row(name("TypeScript"), partial(under_dev, "typescript"), {}, 2000, rounds=3),
        compiled("Rust", "cargo build"),
        compiled("Go", "go build"),
        compiled("C", "clang"),
    ]


def make_projects() -> None:
    runtimes = PROJECTS / "data/toolbay/standard/runtimes"
    runtimes.parent.mkdir(parents=True, exist_ok=True)
    if not runtimes.is_symlink():
        runtimes.symlink_to(ROOT / "target/runtimes")
    names = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "GOROOT", "WASI_SDK_PATH"]
    TOOLCHAINS.write_text(json.dumps({name: os.environ[name] for name in names if name in os.environ}))
    # Installing may need more of the environment, such as the address of a registry.
    installing = os.environ | variables()
    installing.pop("CARGO_TARGET_DIR", None)
    for language in MAIN:
        shutil.rmtree(PROJECTS / language, ignore_errors=True)
        project = PROJECTS / language / "hello"
        subprocess.run([TOOLBAY, "new", project, "--lang", language], env=installing, check=True)
        subprocess.run([TOOLBAY, "build", project], env=installing, check=True)


if __name__ == "__main__":
    make_projects()
