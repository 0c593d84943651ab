"""Where a build finds and keeps its files. host/src/project/python.rs knows those in `WORK` by the same names."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from toolbay_archive import Writer

SDK = Path(__file__).resolve().parents[1]
WIT = SDK.parent / "wit"
PACKAGES = SDK.parent / "packages"
VENV = Path(".venv").resolve()
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")

WORK = SDK.parent / "python"
# The host lists the project's files that no `.gitignore` names.
UNIGNORED = WORK / "unignored.json"
# The host adds the bytecode to each of these, and then deletes it.
PROJECT_SOURCES = WORK / "project.sources"
PACKAGES_SOURCES = WORK / "packages.sources"
PACKAGES_PACKED = WORK / "packages.packed"


@contextlib.contextmanager
def new_archive(path: Path) -> Iterator[Writer]:
    """The file appears only once it is whole, since a build may be ended at any moment."""
    draft = path.with_suffix(".draft")
    with open(draft, "wb") as file:
        writer = Writer(file)
        yield writer
        writer.finish()
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    """Like `new_archive`, it never leaves a part of the file."""
    draft = path.with_suffix(".draft")
    draft.write_text(text, "utf-8")
    draft.replace(path)
