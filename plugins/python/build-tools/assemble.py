"""Builds the plugin from the checkout's SDK, with no build of the host, and with its modules already loaded.

    assemble.py WORK_FOLDER COMPONENT LICENSES

The component also gets its list of tools and the changes of `interpreter.py`, and the licences of what it holds are
gathered in one file.
"""

import importlib.metadata
import json
import os
import re
import shutil
import sys
import zlib
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("building the python plugin needs Python 3.11 or later")

import tomllib

import interpreter

PROJECT = Path(__file__).resolve().parents[1]
ROOT = PROJECT.parents[1]
PINS = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
IGNORED = shutil.ignore_patterns(".*", "__pycache__", "*.wasm")


def copy_afresh(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, ignore=IGNORED)


def lay_out(work: Path) -> None:
    """Leaves what an earlier build has installed."""
    work.mkdir(parents=True, exist_ok=True)
    for path in work.iterdir():
        if path.is_dir() and not path.name.startswith("."):
            shutil.rmtree(path)
    shutil.copytree(PROJECT, work, ignore=IGNORED, dirs_exist_ok=True)
    copy_afresh(ROOT / "plugin-sdk/python", work / ".toolbay/sdk")
    copy_afresh(ROOT / "wit", work / ".toolbay/wit")


def check_pins(packages: list[importlib.metadata.Distribution]) -> None:
    for package in packages:
        pin = f"{re.sub(r'[-_.]+', '-', package.name).lower()}=={package.version}"
        if pin not in PINS:
            sys.exit(f'plugins/python/pyproject.toml must pin every package: add "{pin}"')


def licenses_of(package: importlib.metadata.Distribution) -> str:
    texts = [
        file.read_text("utf-8")
        for file in package.files or []
        if file.parts[0].endswith(".dist-info") and re.match(r"LICEN[CS]E|NOTICE|COPYING", file.name)
    ]
    if not texts:
        sys.exit(f"{package.name} has no licence file to ship")
    return "\n\n".join([f"==> {package.name} {package.version} <==", *texts])


def leb128(number: int) -> bytes:
    """WebAssembly writes a length seven bits at a time, and the high bit says that more follow."""
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + leb128(number >> 7)


def custom_section(name: str, data: bytes) -> bytes:
    body = leb128(len(name)) + name.encode() + data
    return b"\0" + leb128(len(body)) + body


def write_sources(work: Path) -> None:
    from build_tools import bundle, dependencies, places, project

    installed = dependencies.install(PINS, cache=work / ".toolbay/cache")
    # The package has twelve styles, and `charts` uses one.
    for font in (places.PACKAGES / "font_roboto/files").glob("*.ttf"):
        if font.name != "Roboto-Regular.ttf":
            font.unlink()
    dependencies.write_sources()
    project.write_archive(bundle.Bundle(work, is_ignored=lambda _: False), installed)


def build_component() -> bytes:
    from build_tools import places, runtime

    runtime.install_tool()
    # The dependencies come from their archive, so their folder stays empty.
    empty = places.WORK / "empty"
    empty.mkdir(exist_ok=True)
    folders = [places.WORK, empty, places.SDK, Path("build-tools/inside")]
    draft = places.WORK / "draft.wasm"
    runtime.componentize("packing", folders, draft)
    runtime.componentize("preloading", folders, draft)

    component = interpreter.fit_to_stack(draft.read_bytes())
    for name in ("library", "packages", "project"):
        packed = places.WORK / f"{name}.packed"
        component += custom_section(f"toolbay.attachment.{name}", packed.read_bytes())
        # The next build takes from it the bytecode of the files that have not changed.
        packed.replace(packed.with_suffix(".earlier"))
    return component


def cpython_license(library_sources: Path) -> str:
    from toolbay_archive import LIBRARY, Archive

    with open(library_sources, "rb") as file:
        return zlib.decompress(Archive.in_file(file).compressed_contents(f"{LIBRARY}/LICENSE.txt")).decode()


def main(work: Path, component: Path, licenses: Path) -> None:
    component.parent.mkdir(parents=True, exist_ok=True)
    lay_out(work)
    # The SDK's build tools work on the project in the working directory, and beside their own files.
    os.chdir(work)
    sys.path.insert(0, str(work / ".toolbay/sdk"))
    from build_tools import places

    write_sources(work)
    packages = sorted(importlib.metadata.distributions(path=[str(places.PACKAGES)]), key=lambda each: each.name.lower())
    check_pins(packages)

    manifest = tomllib.loads((PROJECT / "plugin.toml").read_text())
    del manifest["language"]
    manifest["temporary"] = True
    built = build_component()
    built += custom_section("toolbay.tools", (PROJECT / "tools.json").read_bytes())
    built += custom_section("toolbay.manifest", json.dumps(manifest).encode())

    tools = str(next(places.VENV.rglob("site-packages")))
    runtime = list(importlib.metadata.distributions(name="componentize-py", path=[tools]))
    cpython = cpython_license(places.WORK / "library.sources")
    libraries = (PROJECT / "build-tools/libraries.txt").read_text("utf-8")
    parts = [f"==> CPython <==\n\n{cpython}", libraries, *map(licenses_of, runtime + packages)]
    licenses.write_text("\n\n".join(parts), "utf-8")
    component.write_bytes(built)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
