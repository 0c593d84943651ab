"""Installs a project's dependencies with pip, and archives them. Both are done again only when they have changed."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import native_extensions
import toolbay_archive
from native_extensions import Extension

from . import places
from .places import PACKAGES, PROGRAMS, VENV

COMPONENTIZE = "componentize-py==0.25.1"
RECORD = places.WORK / "installed.json"
NATIVE_SUFFIXES = {".so", ".pyd", ".dylib"}
# What installing a dependency from a path writes there.
MADE_BY_INSTALLING = re.compile(r"(^|/)(\.[^/]+|build|__pycache__|[^/]*\.egg-info)/")


class Installed(NamedTuple):
    # The native modules that have a build for WASI.
    extensions: list[Extension]
    # Why each other native module cannot be imported.
    refusals: dict[str, str]


def run(*command: str | Path, failure: str) -> None:
    # The host reads this script's own output.
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(failure)


def pip_install(*arguments: str | Path, failure: str) -> None:
    pip: list[str | Path] = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*pip, *arguments, failure=failure)


def last_change(dependency: str) -> int:
    """When a dependency that is given by its path was last changed. It is 0 for any other."""
    if not re.search(r"^[./]|file:", dependency):
        return 0
    # This module is slow to import, and few projects need it.
    from urllib.request import url2pathname

    root = Path(url2pathname(re.sub(r"^(.*@ *)?file:(//)?", "", dependency)))
    files = [file for file in [root, *root.rglob("*")] if file.is_file()]
    sources = [file for file in files if not MADE_BY_INSTALLING.search(file.relative_to(root).as_posix())]
    return max((file.stat().st_mtime_ns for file in sources), default=0)


def is_native(path: Path) -> bool:
    return not NATIVE_SUFFIXES.isdisjoint(path.suffixes)


def owners_of_native_modules() -> dict[str, str]:
    import importlib.metadata

    owners = {}
    for package in importlib.metadata.distributions(path=[str(PACKAGES)]):
        for file in package.files or []:
            module = [*file.parts[:-1], file.name.split(".")[0]]
            # A module that was only compiled for speed has its source beside it.
            if is_native(Path(file)) and not PACKAGES.joinpath(*module).with_suffix(".py").exists():
                owners[".".join(module)] = package.name
    return owners


def write_sources() -> None:
    with places.new_archive(places.PACKAGES_SOURCES) as archive:
        for file in sorted(PACKAGES.rglob("*")):
            path = file.relative_to(PACKAGES)
            # The scripts in `bin` name the author's own interpreter.
            if file.is_file() and not is_native(path) and path.parts[0] != "bin" and "__pycache__" not in path.parts:
                archive.add(f"{toolbay_archive.PACKAGES}/{path.as_posix()}", file.read_bytes())


def install_afresh(dependencies: list[str]) -> None:
    print("Installing the dependencies", file=sys.stderr)
    # A build that was ended may have left the folder without pip, or with a part of it.
    finished_mark = VENV / ".toolbay-made"
    if not finished_mark.exists() or not shutil.which("python", path=PROGRAMS):
        no_venv = "this project needs Python's venv module; on Debian run `apt install python3-venv`"
        run(sys.executable, "-m", "venv", VENV, failure=no_venv)
        finished_mark.touch()
    shutil.rmtree(PACKAGES, ignore_errors=True)
    failure = "cannot install the dependencies in pyproject.toml"
    pip_install("--no-compile", "--target", PACKAGES, "tzdata", *dependencies, failure=failure)
    # So that .venv can run the tests, and an editor can find the types.
    for folder in VENV.rglob("site-packages"):
        (folder / "toolbay.pth").write_text(f"{places.SDK}\n{PACKAGES}\n{Path('src').resolve()}\n", "utf-8")
    write_sources()


def ensure_installed(dependencies: list[str]) -> dict[str, str]:
    """Returns the dependency that each native module belongs to."""
    places.WORK.mkdir(exist_ok=True)
    wanted = [COMPONENTIZE, toolbay_archive.VERSION, str(VENV), *dependencies, *map(last_change, dependencies)]
    is_archived = places.PACKAGES_SOURCES.exists() or places.PACKAGES_PACKED.exists()
    if RECORD.exists() and PROGRAMS.exists() and is_archived:
        record = json.loads(RECORD.read_text("utf-8"))
        if record["wanted"] == wanted:
            return dict(record["native"])
    RECORD.unlink(missing_ok=True)
    install_afresh(dependencies)
    owners = owners_of_native_modules()
    places.write_text(RECORD, json.dumps({"wanted": wanted, "native": owners}))
    return owners


def install(dependencies: list[str], cache: Path) -> Installed:
    refusals = {
        module: f"{owner} cannot run in a plugin: its module {module} is native code. Use a pure-Python package"
        for module, owner in ensure_installed(dependencies).items()
    }
    try:
        extensions = native_extensions.build_all(PACKAGES, cache)
    except SystemExit as failure:
        # The project may never import the package, so only an import of it fails.
        return Installed([], refusals | dict.fromkeys(native_extensions.MODULES.values(), str(failure.code)))
    for extension in extensions:
        refusals.pop(extension.module, None)
    return Installed(extensions, refusals)
