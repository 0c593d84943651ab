"""Archives the project's own files, with what the plugin must know of them."""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

import toolbay_archive

from . import imports, places
from .bundle import Bundle
from .dependencies import Installed

MAX_NOTES = 10


def read_toml(name: str) -> dict[str, Any]:
    if not Path(name).exists():
        return {}
    try:
        return tomllib.loads(Path(name).read_text("utf-8-sig"))
    except ValueError as error:
        sys.exit(f"{name}: {error}")


def declared_dependencies() -> list[str]:
    return list(read_toml("pyproject.toml").get("project", {}).get("dependencies", []))


def report(bundle: Bundle) -> None:
    for path, reason in list(bundle.left_out.items())[:MAX_NOTES]:
        print(f"note: {path} is not in the plugin, since {reason}", file=sys.stderr)
    if len(bundle.left_out) > MAX_NOTES:
        print(f"note: {len(bundle.left_out) - MAX_NOTES} more files are left out too", file=sys.stderr)

    if bundle.named:
        print(f"Bundling what the code names: {', '.join(bundle.named)}", file=sys.stderr)
    if bundle.ignored:
        paths = ", ".join(bundle.ignored[:MAX_NOTES])
        rest = f" and {len(bundle.ignored) - MAX_NOTES} more" if len(bundle.ignored) > MAX_NOTES else ""
        print(f"Bundling package data that Git ignores: {paths}{rest}", file=sys.stderr)


def write_sources(installed: Installed) -> None:
    unignored = set(json.loads(places.UNIGNORED.read_text("utf-8")))
    bundle = Bundle(Path(), is_ignored=lambda path: path not in unignored)
    report(bundle)
    write_archive(bundle, installed)


def write_archive(bundle: Bundle, installed: Installed) -> None:
    needs = read_toml("plugin.toml").get("needs", {})
    settings = {
        "extensions": {each.module: f"{toolbay_archive.PACKAGES}/{each.path}" for each in installed.extensions},
        "refusals": installed.refusals,
        "imports": imports.scan(bundle.sources),
        "variables": [*needs.get("env", []), *needs.get("secrets", [])],
        "needs_folder": "read" in needs or "write" in needs,
    }
    with places.new_archive(places.PROJECT_SOURCES) as archive:
        archive.add(toolbay_archive.SETTINGS, json.dumps(settings).encode())
        for path, contents in bundle.files.items():
            archive.add(f"{toolbay_archive.PROJECT}/{path}", contents)
