"""The large inputs on which the files plugin is measured."""

import itertools
import os
import random
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from PIL import Image
from servers import BUILD, ROOT, folder

TREE_FILES = 30_000
SOURCES = [*(BUILD / "tools" / name for name in ("python", "originals", "peers")), ROOT / "tests/clients/node_modules"]


def installed_files() -> Iterator[tuple[Path, Path]]:
    """Each file that the set-up installed, and its place in the tree. With no ignore file, every program sees all."""
    for source in SOURCES:
        for above, folders, names in os.walk(source):
            folders.sort()
            for file in (Path(above, name) for name in sorted(names)):
                if not file.is_symlink() and file.name not in (".gitignore", ".git"):
                    yield file, source.name / file.relative_to(source)


@cache
def root() -> Path:
    """The folder that is granted."""
    return folder().resolve()


@cache
def tree() -> Path:
    """A real tree, of virtual environments and `node_modules`."""
    files = list(itertools.islice(installed_files(), TREE_FILES))
    assert len(files) == TREE_FILES, f"the set-up installed only {len(files)} files"
    for source, place in files:
        copy = root() / "tree" / place
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            copy.hardlink_to(source)
        except OSError:
            shutil.copy(source, copy)
    return root() / "tree"


@cache
def sources() -> list[Path]:
    """A hundred files of source code."""
    return sorted(tree().glob("python/**/*.py"))[:1000:10]


@cache
def wide_folder() -> Path:
    (wide := root() / "wide").mkdir()
    for number in range(10_000):
        (wide / f"photo-{number:05}.txt").write_text("x" * (number % 3000))
    return wide


@cache
def log_text() -> str:
    """About 5 MB, in 100,000 lines."""
    chooser = random.Random(1)
    return "".join(
        f"{number:06} GET /orders/{chooser.getrandbits(64):016x} 200 in {number % 997} ms\n"
        for number in range(100_000)
    )


def log() -> Path:
    (file := root() / "app.log").write_text(log_text())
    return file


@cache
def photo() -> Path:
    """A JPEG of noise, which takes 4 MB."""
    file = root() / "photo.jpg"
    Image.frombytes("RGB", (2400, 1720), random.Random(1).randbytes(2400 * 1720 * 3)).save(file, quality=92)
    return file
