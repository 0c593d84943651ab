"""Builds the plugin as `toolbay build` would, but from the checkout's SDK, so that it needs no build of the host.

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


def main(work: Path, component: Path, licenses: Path) -> None:
    component.parent.mkdir(parents=True, exist_ok=True)
    lay_out(work)
    os.chdir(work)
    sys.path.insert(0, str(work / ".toolbay/sdk"))
    import build

    build.install(PINS)
    # The package has twelve styles, and `charts` uses one.
    for font in (build.PACKAGES / "font_roboto/files").glob("*.ttf"):
        if font.name != "Roboto-Regular.ttf":
            font.unlink()

    draft = work / ".toolbay/output"
    build.main(str(draft))
    draft.write_bytes(interpreter.fit_to_stack(draft.read_bytes()))
    packages = sorted(importlib.metadata.distributions(path=[str(build.PACKAGES)]), key=lambda each: each.name.lower())
    check_pins(packages)

    manifest = tomllib.loads((PROJECT / "plugin.toml").read_text())
    del manifest["language"]
    manifest["temporary"] = True
    build.append_section(draft, "toolbay.tools", (PROJECT / "tools.json").read_bytes())
    build.append_section(draft, "toolbay.manifest", json.dumps(manifest).encode())

    tools = str(next(build.VENV.rglob("site-packages")))
    runtime = list(importlib.metadata.distributions(name="componentize-py", path=[tools]))
    cpython = (build.STAGE / ".python-license").read_text("utf-8")
    libraries = (PROJECT / "build-tools/libraries.txt").read_text("utf-8")
    parts = [f"==> CPython <==\n\n{cpython}", libraries, *map(licenses_of, runtime + packages)]
    licenses.write_text("\n\n".join(parts), "utf-8")

    shutil.copy(draft, component)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
