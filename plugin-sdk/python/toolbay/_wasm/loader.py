"""Imports the project, once at build time if it can, and otherwise in each instance.

What a module computes during the build stays in every call. So if the project's own top level reads
the environment, the clock, random numbers or the host, it is run again each time. Dependencies are
run again in a call that has a variable which one of them looked for.
"""

import _io
import gc
import importlib
import importlib.machinery
import json
import os
import sys
from typing import Any

from .. import _registry
from . import adapters, archive, attachment, bytecode, watch
from .archive import LIBRARY, PACKAGES, PROJECT

MAIN = "plugin"
# No grant would mend these, so they stop the build even in a module that is left to load later.
MISTAKES = (ImportError, NameError, SyntaxError)
compiled: dict[str, Any] = {}
seen = watch.Watch([])
is_loaded = False


class NativeModules:
    """Says which dependency a missing module belongs to. An optional speed-up catches the error."""

    def __init__(self, owners: dict[str, str]) -> None:
        self.owners = owners

    def find_spec(self, name: str, *_: Any) -> None:
        if owner := self.owners.get(name):
            raise ImportError(
                f"{owner} cannot run in a plugin: its module {name} is native code. Use a pure-Python package"
            )


def keep_compiled(loader: Any, name: str, real: Any = importlib.machinery.SourceFileLoader.get_code) -> Any:
    # A module in a granted folder may have changed since its last import.
    if loader.path not in archive.files:
        return real(loader, name)
    if loader.path not in compiled:
        compiled[loader.path] = bytecode.read(loader.path) or real(loader, name)
    return compiled[loader.path]


def forget(*roots: str) -> None:
    def place(module: Any) -> str:
        names = getattr(module, "__dict__", {})
        return str(names.get("__file__") or next(iter(names.get("__path__", [])), ""))

    _registry.clear()
    for name in [name for name, module in list(sys.modules.items()) if place(module).startswith(roots)]:
        del sys.modules[name]


def import_early(name: str, required: bool) -> None:
    try:
        importlib.import_module(name)
    except Exception as error:
        lacks_variable = isinstance(error, KeyError) and bool(seen.variables & set(error.args))
        seen.stale |= lacks_variable
        if required if isinstance(error, MISTAKES) else not seen.stale:
            raise


def prepare() -> None:
    with open(f"{PROJECT}/.build.json") as file:
        build = json.load(file)
    sys.meta_path.insert(0, NativeModules(build["native"]))
    importlib.machinery.SourceFileLoader.get_code = keep_compiled  # type: ignore[method-assign,assignment]
    seen.declared, watch.current = build["variables"], seen
    adapters.install()

    sys.setprofile(seen)
    try:
        for name in build["imports"]:
            import_early(name, name in build["required"])
        import_early(MAIN, True)
    finally:
        sys.setprofile(None)
        watch.current = None

    again = (f"{PROJECT}/", f"{PACKAGES}/") if seen.variables else f"{PROJECT}/"
    for path in [path for path in compiled if not path.startswith(again)]:
        del compiled[path]
    if seen.stale:
        forget(f"{PROJECT}/")
    for kind, functions in _registry.items.items():
        for function in functions.values():
            function.describe(kind)
    if build["compiles_modules"]:
        bytecode.write_all()
    finish()


def finish() -> None:
    # Whoever ships the plugin must pass on CPython's licence, which only the build can read.
    with _io.open(f"{PROJECT}/.python-license", "wb") as file:
        file.write(attachment.read(f"{LIBRARY}/LICENSE.txt"))
    attachment.write(f"{PROJECT}/.attachment", archive.files)
    # The collector would otherwise walk the build's objects in each instance, and so copy the pages that hold them.
    gc.collect()
    gc.freeze()


def load() -> None:
    """Each call runs this first. A stateful plugin keeps its modules once they have loaded."""
    global is_loaded
    if is_loaded:
        return
    for generator in seen.generators:
        generator.seed()
    if any(name in os.environ for name in seen.variables):
        forget(f"{PROJECT}/", f"{PACKAGES}/")
        adapters.install()
    if MAIN not in sys.modules:
        try:
            importlib.import_module(MAIN)
        except BaseException:
            # The next call tries again, and must not find half of the tools registered.
            forget(f"{PROJECT}/")
            raise
    is_loaded = True
