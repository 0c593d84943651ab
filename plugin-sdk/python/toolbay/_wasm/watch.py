"""Notes what the imports of the build read that belongs to a call."""

import os
import random
import types
import weakref
from typing import Any

from .archive import PACKAGES, PROJECT

CLOCKS = ["time", "monotonic", "perf_counter", "process_time", "clock_gettime"]
FRESH = {
    *CLOCKS,
    *(f"{name}_ns" for name in CLOCKS),
    *("localtime", "gmtime", "ctime", "asctime", "strftime", "now", "utcnow", "today"),
    *("urandom", "random", "getrandbits", "seed"),
    *("open", "stat", "lstat", "listdir", "scandir", "access", "readlink", "getcwd"),
}
GET, ITERATE = type(os.environ).__getitem__.__code__, type(os.environ).__iter__.__code__


def running_module(frame: types.FrameType | None) -> str:
    """The file whose top level is running. The search ends where an import is finding a file."""
    while frame and frame.f_code.co_name != "<module>" and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""


class Watch:
    """A profile function. `declared` are the variables that the plugin says it needs."""

    def __init__(self, declared: list[str]) -> None:
        self.declared = declared
        # Whether the project's own modules read any such thing.
        self.stale = False
        # The variables that dependencies looked for.
        self.variables: set[str] = set()
        # The generators that were given no seed of their own.
        self.generators: weakref.WeakSet[random.Random] = weakref.WeakSet()

    def __call__(self, frame: types.FrameType, event: str, callee: Any) -> None:
        code = frame.f_code if event == "call" else None
        if code is random.Random.seed.__code__:
            note = self.generators.add if frame.f_locals["a"] is None else self.generators.discard
            note(frame.f_locals["self"])
        elif code in (GET, ITERATE) or (event == "c_call" and callee.__name__ in FRESH):
            module = running_module(frame)
            self.stale |= module.startswith(f"{PROJECT}/")
            if code and module.startswith(f"{PACKAGES}/"):
                self.variables.update([frame.f_locals["key"]] if code is GET else self.declared)


# Set only during the build.
current: Watch | None = None


def require_call() -> None:
    """For what needs the host. During the build, it leaves the project to load in each call."""
    if current:
        current.stale = True
        raise RuntimeError("this works only during a call")


class NoHost:
    def __getattr__(self, _: str) -> None:
        require_call()
