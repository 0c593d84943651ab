"""Imports the project, once at build time if it can, and otherwise in each call.

What a module computes during the build stays in every call. So if the project's own top level
reads the environment, the clock, random numbers or a granted file, it is run again each time.
"""

import importlib
import importlib.machinery
import json
import os
import sys
import types
from typing import Any

from .. import _registry
from .archive import PACKAGES, PROJECT

MAIN = "plugin"
FRESH = {
    *(
        "time",
        "time_ns",
        "monotonic",
        "monotonic_ns",
        "perf_counter",
        "perf_counter_ns",
        "localtime",
        "gmtime",
        "ctime",
        "asctime",
    ),
    *("now", "utcnow", "today", "urandom", "random", "getrandbits", "seed", "open", "stat", "listdir", "scandir"),
}
compiled: dict[str, Any] = {}
loaded = False


class NativeModules:
    """Says which dependency a missing module belongs to. An optional speed-up catches the error."""

    def __init__(self, owners: dict[str, str]) -> None:
        self.owners = owners

    def find_spec(self, name: str, *_: Any) -> None:
        if owner := self.owners.get(name):
            raise ImportError(
                f"{owner} cannot run in a plugin: its module {name} is native code. Use a pure-Python package"
            )


def running_module(frame: types.FrameType | None) -> str:
    """The file whose top level is running. The search ends where an import is finding a file."""
    while frame and frame.f_code.co_name != "<module>" and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""


def keep_compiled(loader: Any, name: str, real: Any = importlib.machinery.SourceFileLoader.get_code) -> Any:
    if loader.path not in compiled:
        compiled[loader.path] = real(loader, name)
    return compiled[loader.path]


def prepare() -> None:
    global loaded
    with open(f"{PROJECT}/.build.json") as file:
        build = json.load(file)
    sys.meta_path.insert(0, NativeModules(build["native"]))
    importlib.machinery.SourceFileLoader.get_code = keep_compiled  # type: ignore[method-assign,assignment]
    stale, environment = False, type(os.environ)
    reads = {environment.__getitem__.__code__, environment.__iter__.__code__}

    def watch(frame: types.FrameType, event: str, callee: Any) -> None:
        nonlocal stale
        reads_variable = event == "call" and frame.f_code in reads
        if reads_variable or (event == "c_call" and callee.__name__ in FRESH):
            module = running_module(frame)
            stale |= module.startswith(f"{PROJECT}/")
            if (
                reads_variable
                and module.startswith(f"{PACKAGES}/")
                and (name := frame.f_locals.get("key")) in build["variables"]
            ):
                raise SystemExit(
                    f"{module.removeprefix(PACKAGES + '/')} reads {name} as it is imported, which is before any call has it"
                )

    sys.setprofile(watch)
    try:
        for name in build["imports"]:
            try:
                importlib.import_module(name)
            except ImportError:
                if name in build["required"]:
                    raise
        try:
            importlib.import_module(MAIN)
        except Exception:
            if not stale:
                raise
    finally:
        sys.setprofile(None)

    for path in [path for path in compiled if not path.startswith(f"{PROJECT}/")]:
        del compiled[path]
    loaded = not stale
    if loaded:
        for kind, functions in _registry.items.items():
            for function in functions.values():
                function.describe(kind)
    else:
        _registry.clear()
        for name, module in list(sys.modules.items()):
            if (getattr(module, "__file__", None) or "").startswith(f"{PROJECT}/"):
                del sys.modules[name]


def load() -> None:
    if not loaded:
        importlib.import_module(MAIN)
