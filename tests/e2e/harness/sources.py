"""Helps to test the sources whose plugins are built with a runtime: other machines, other releases, and advice."""

import shlex
import shutil
import tomllib

from .bay import ROOT, Bay
from .registry import with_manifest


def install_runtime(bay, name="node", contents=None):
    """Puts a runtime, or these bytes in its place, where this user's Toolbay looks for it, and gives that path."""
    installed = bay.plugins.with_name("standard") / "runtimes" / f"{name}.wasm"
    installed.parent.mkdir(parents=True, exist_ok=True)
    installed.write_bytes(contents or (ROOT / f"target/runtimes/{name}.wasm").read_bytes())
    return installed


def install_runtimes(bay, release=None, names=("openapi", "mcp")):
    """Gives the user the runtimes for APIs and remote servers. A `release` gives them other bytes, and the same code."""
    for name in names:
        installed = install_runtime(bay, name)
        if release:
            installed.write_bytes(with_manifest(installed.read_bytes(), description=release))
    return bay


def copy_config(bay, other):
    shutil.copy(bay.config, other.config)
    shutil.copy(bay.lock, other.lock)


def other_machine(bay):
    """A machine that has the runtimes, this one's config and lock file, and nothing else."""
    (bay.folder / "other").mkdir()
    other = install_runtimes(Bay(bay.folder / "other", bay.env["XDG_CACHE_HOME"]))
    copy_config(bay, other)
    return other


def table(bay, plugin):
    return tomllib.loads(bay.config.read_text())["plugins"][plugin]


def run_advice(bay, output, start, **options):
    """Runs the one command in `output` that begins with these words."""
    (command,) = {line.split("run: toolbay ")[1] for line in output.splitlines() if f"run: toolbay {start}" in line}
    return bay.run(*shlex.split(command), **options)
