"""The fetch plugin on the manuals that installed packages bring, compared with each page's source."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD
from harness.pages import Site, SourceText

# Each manual gives a seeded sample of this many pages.
PAGES = int(os.environ.get("TOOLBAY_MANUAL_PAGES", 25))
MAX_PAGE_BYTES = 600_000


def printed_path(*command):
    return Path(subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip())


def debian(pattern):
    """The set-up unpacks only the packages that the machine lacks."""
    return [page for root in (BUILD / "tools/manuals", Path("/")) for page in root.glob(f"usr/share/doc/{pattern}")]


def rust(pattern):
    roots = [
        printed_path("rustc", "--print", "sysroot") / "share/doc/rust",
        BUILD / "tools/rust-manuals/usr/share/doc/rust-doc",
    ]
    return [page for root in roots for page in root.glob(f"html/{pattern}")]


MANUALS = {
    "rustdoc": lambda: rust("std/*/*.html"),
    "the Rust book": lambda: rust("book/ch*.html"),
    "the Rust reference": lambda: rust("reference/*.html"),
    "Sphinx": lambda: debian("python-requests-doc/html/**/*.html"),
    "PostgreSQL": lambda: debian("postgresql-doc-*/html/*.html"),
    "npm": lambda: list(Path(shutil.which("npm")).resolve().parents[1].glob("docs/output/*/*.html")),
    "Go": lambda: list(printed_path("go", "env", "GOROOT").glob("doc/*.html")),
}


@pytest.mark.parametrize("manual", MANUALS)
def test_all_text_outside_navigation_is_there_in_order(bay, mock, manual):
    files = sorted(file for file in MANUALS[manual]() if file.stat().st_size < MAX_PAGE_BYTES)
    assert files, f"no page of {manual} is installed"
    site = Site(bay, mock, result_bytes=8_000_000)
    runs = 0
    for file in random.Random(1).sample(files, min(PAGES, len(files))):
        source = SourceText(file.read_text())
        markdown = site.read(file.read_bytes())
        assert source.first_lost_run(markdown) is None, file
        assert source.first_changed_line_of_code(markdown) is None, file
        runs += len(source.runs)
    assert runs > 500


def test_the_comparison_notices_what_is_lost_moved_or_changed():
    source = SourceText("<nav><nav>a</nav>menu</nav><p>one <b>two</b></p><img alt=three><pre>if x:\n    y</pre>")
    assert source.first_lost_run("one **two** ![three] if x: y") is None
    assert source.first_lost_run("one ![three] if x: y") == "two"
    assert source.first_lost_run("two one three if x: y") == "two"
    assert source.first_changed_line_of_code("if x:\n  y") == "    y"
