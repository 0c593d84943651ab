"""Makes and builds plugin projects outside the checkout, as an author would."""

import contextlib
import os
import shutil
import subprocess

import pytest

from .bay import BUILD, ROOT, TOOLBAY

# A TypeScript project is built with the installed runtime for npm servers.
# The link is to this checkout, so it is not kept in the build folder, which other checkouts may share.
DATA_HOME = ROOT / "target/test-author-data"
(DATA_HOME / "toolbay/standard").mkdir(parents=True, exist_ok=True)
with contextlib.suppress(FileExistsError):
    (DATA_HOME / "toolbay/standard/runtimes").symlink_to(ROOT / "target/runtimes")

# Toolchains keep their caches in the real home folder.
ENV = os.environ | {
    "CARGO_TARGET_DIR": str(BUILD / "test-projects"),
    "XDG_CACHE_HOME": str(BUILD / "test-cache"),
    "XDG_DATA_HOME": str(DATA_HOME),
    "GOTOOLCHAIN": "local",
}
ALL = ["rust", "python", "typescript", "go", "c"]


def languages(*names):
    """Each language stays on one worker, so that it is built once."""
    return pytest.mark.parametrize(
        "language", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    )


def run(folder, *command, status=0, **env):
    done = subprocess.run(command, cwd=folder, env=ENV | env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def toolbay(folder, *words, **options):
    return run(folder, TOOLBAY, *words, **options)


def new(parent, name, language):
    toolbay(parent, "new", name, "--lang", language)
    return parent / name


def overlay(source, project):
    """Copies a project's files over another's. As in templates, a name can end in `.in`."""
    ignored = shutil.ignore_patterns(".*", "node_modules", "*.wasm", "package-lock.json")
    shutil.copytree(
        source,
        project,
        dirs_exist_ok=True,
        ignore=ignored,
        copy_function=lambda old, new: shutil.copy(old, new.removesuffix(".in")),
    )
