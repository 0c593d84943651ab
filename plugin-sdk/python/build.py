"""Builds the project in the working directory into the component `sys.argv[1]`. `toolbay build` runs this."""

import ast
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.request import url2pathname

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("this project needs Python 3.11 or later")

import tomllib

COMPONENTIZE = "componentize-py==0.25.1"
SDK = Path(__file__).resolve().parent
PACKAGES, STAGE, VENV = SDK.parent / "packages", SDK.parent / "stage", Path(".venv").resolve()
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
NATIVE = (".so", ".pyd", ".dylib")
UNAVAILABLE = {
    "threading.Thread": "a plugin has no threads; use asyncio, or a ThreadPoolExecutor, which runs each job at once",
    "threading.Timer": "a plugin has no threads",
    "multiprocessing": "a plugin cannot start processes",
    "subprocess": "a plugin cannot start processes",
    "ssl": "the host does TLS; use urllib, requests or httpx",
}


def read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(name).read_text("utf-8-sig")) if Path(name).exists() else {}


def run(*command: str | Path, failure: str) -> None:
    if subprocess.run(command).returncode:
        sys.exit(failure)


def last_change(dependency: str) -> int:
    """Of one that is given by its path, not counting what installing it writes there."""
    root = Path(url2pathname(re.sub(r"^(.*@ *)?file:(//)?", "", dependency)))
    if not re.search(r"^[./]|file:", dependency):
        return 0
    files = [file for file in [root, *root.rglob("*")] if file.is_file()]
    is_made = re.compile(r"(^|/)(\.[^/]+|build|__pycache__|[^/]*\.egg-info)/").search
    return max((file.stat().st_mtime_ns for file in files if not is_made(file.relative_to(root).as_posix())), default=0)


def install(dependencies: list[str]) -> dict[str, str]:
    """Returns each native module's dependency. Those files are deleted, since they cannot run in a plugin."""
    record, wanted = (
        SDK.parent / "installed.json",
        [COMPONENTIZE, str(VENV), *dependencies, *map(last_change, dependencies)],
    )
    if record.exists() and (installed := json.loads(record.read_text()))["wanted"] == wanted and PROGRAMS.exists():
        return dict(installed["native"])
    print("Installing the build tools and the dependencies", file=sys.stderr)
    record.unlink(missing_ok=True)
    run(
        sys.executable,
        "-m",
        "venv",
        VENV,
        failure="this project needs Python's venv module; on Debian run `apt install python3-venv`",
    )
    pip: list[str | Path] = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*pip, COMPONENTIZE, failure=f"cannot install {COMPONENTIZE}")
    shutil.rmtree(PACKAGES, ignore_errors=True)
    run(
        *pip,
        "--no-compile",
        "--target",
        PACKAGES,
        "tzdata",
        *dependencies,
        failure="cannot install the dependencies in pyproject.toml",
    )
    # So that .venv can run the tests, and an editor can find the types.
    next(VENV.rglob("site-packages")).joinpath("toolbay.pth").write_text(f"{SDK}\n{PACKAGES}\n", "utf-8")
    native = {}
    for package in importlib.metadata.distributions(path=[str(PACKAGES)]):
        for file in package.files or []:
            if set(file.suffixes) & set(NATIVE):
                module = [*file.parts[:-1], file.name.split(".")[0]]
                # A module that was only compiled for speed has its source beside it.
                if not PACKAGES.joinpath(*module).with_suffix(".py").exists():
                    native[".".join(module)] = package.name
                (PACKAGES / file).unlink(missing_ok=True)
    record.write_text(json.dumps({"wanted": wanted, "native": native}))
    return native


def stage() -> None:
    """Copies the modules, the packages and `data/`, and nothing else, since all of it goes into the plugin."""
    shutil.rmtree(STAGE, ignore_errors=True)
    STAGE.mkdir()
    for path in Path().iterdir():
        if path.suffix == ".py" and not path.name.startswith("test_"):
            shutil.copy(path, STAGE)
        elif (
            path.is_dir()
            and path.name != "tests"
            and (
                path.name == "data"
                or (path.name.isidentifier() and any(path.rglob("*.py")) and not (path / "pyvenv.cfg").exists())
            )
        ):
            shutil.copytree(path, STAGE / path.name, ignore=shutil.ignore_patterns(".*", "__pycache__"))


def mentions(node: ast.AST, guarded: bool = False) -> Iterator[tuple[ast.AST, str, bool]]:
    """Each import and dotted name, and whether it is under a `try` or an `if`."""
    if isinstance(node, ast.Import):
        yield from ((node, alias.name, guarded) for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield node, node.module, guarded
        yield from ((node, f"{node.module}.{alias.name}", True) for alias in node.names)
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        yield node, f"{node.value.id}.{node.attr}", guarded
    for child in ast.iter_child_nodes(node):
        yield from mentions(child, guarded or isinstance(node, ast.Try | ast.If))


def scan() -> dict[str, bool]:
    """Every other module that the project imports anywhere, and whether it must exist. The build loads them ahead."""
    own, imports = {path.stem for path in STAGE.iterdir()}, dict[str, bool]()
    for file in sorted(STAGE.rglob("*.py")):
        try:
            tree = ast.parse(file.read_bytes())
        except SyntaxError:
            # The plugin's Python may be newer than this one, and will say if it is really wrong.
            continue
        for node, name, guarded in mentions(tree):
            if name in UNAVAILABLE and (not guarded or "." in name):
                sys.exit(f"{file.relative_to(STAGE)}, line {getattr(node, 'lineno', 0)}: {name}: {UNAVAILABLE[name]}")
            if not isinstance(node, ast.Attribute) and name.split(".")[0] not in own:
                imports[name] = imports.get(name, False) or not guarded
    return imports


def leb128(number: int) -> bytes:
    """WebAssembly writes a length seven bits at a time, and the high bit says that more follow."""
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + leb128(number >> 7)


def append_section(component: str | Path, name: str, data: bytes) -> None:
    body = leb128(len(name)) + name.encode() + data
    with open(component, "ab") as file:
        file.write(b"\0" + leb128(len(body)) + body)


def componentize(settings: dict[str, Any], output: str) -> None:
    (STAGE / ".build.json").write_text(json.dumps(settings))
    command: list[str | Path] = [
        PROGRAMS / "componentize-py",
        "--quiet",
        "--wit-path",
        SDK.parent / "wit",
        "--world",
        "toolbay:plugin/python-sdk",
    ]
    command += ["componentize", "-p", STAGE, "-p", PACKAGES, "-p", SDK, "toolbay._wasm.app", "--output", output]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"VIRTUAL_ENV": str(VENV), "RUST_BACKTRACE": "0"}
    )
    if done.returncode:
        # The plugin's own traceback is inside the tool's, and a backtrace of the interpreter follows it.
        cause = done.stderr.split("AssertionError: ", 1)[-1].split("\nCaused by:")[0].strip()
        cause = re.sub(r'  File "(/2/|<frozen|/python/importlib).*\n(    .*\n)*', "", cause + "\n")
        sys.exit(re.sub(r'File "/[01]/', 'File "', cause).rstrip() or done.stderr)


def main(output: str) -> None:
    pyproject = read_toml("pyproject.toml")
    native = install(pyproject.get("project", {}).get("dependencies", []))
    stage()
    imports = scan()
    needs = read_toml("plugin.toml").get("needs", {})
    settings = {
        "native": native,
        "imports": list(imports),
        "required": [name for name in imports if imports[name]],
        "variables": [*needs.get("env", []), *needs.get("secrets", [])],
    }
    if pyproject.get("tool", {}).get("toolbay", {}).get("precompile"):
        (STAGE / ".bytecode").mkdir()
        componentize(settings | {"compiles_modules": True}, output)
        (STAGE / ".attachment").unlink()
    componentize(settings | {"compiles_modules": False}, output)
    append_section(output, "toolbay.attachment.python-files", (STAGE / ".attachment").read_bytes())


if __name__ == "__main__":
    main(sys.argv[1])
