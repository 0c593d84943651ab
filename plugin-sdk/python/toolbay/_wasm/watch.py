"""Notes what a plugin does, while it is loaded for copying, that belongs to a call.

Whatever the loading computes is the same in every copy. So the project is loaded again in each call if its own top level
has read the clock or a random number. And no module can be loaded ahead if it needs the host or a granted file,
nor a dependency that draws a random number. `guards` has the functions report here.
"""

import random
import sys
import types
import weakref
from collections.abc import Callable, Iterator

from toolbay_archive import PACKAGES, PROJECT


class NeedsCall(BaseException):
    """Ends the loading of a module that only a call can load. `except Exception` must not take it for a failure."""


class Watch:
    def __init__(self) -> None:
        # Whether the project has to be loaded in each call.
        self.is_project_stale = False
        # The dependencies whose top levels were running when `NeedsCall` was raised.
        self.interrupted: set[str] = set()
        # Each path that was taken to be absent, and whether a dependency's top level asked for it.
        self.absent_paths: dict[str, bool] = {}
        # The generators that were given no seed of their own.
        self.unseeded: weakref.WeakSet[random.Random] = weakref.WeakSet()
        # These take back what the project's top level would otherwise find already done when it runs again.
        self.undo_steps: list[Callable[[], object]] = []


# It is set only while the plugin is loaded for copying.
current: Watch | None = None


def running_top_levels() -> Iterator[types.FrameType]:
    """The frames of the modules that are being imported, from the innermost."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame:
        # What `exec` runs has such a frame too, with a name in place of a path.
        if frame.f_code.co_name == "<module>" and not frame.f_code.co_filename.startswith("<"):
            yield frame
        frame = frame.f_back


def is_in_project(frame: types.FrameType) -> bool:
    return frame.f_code.co_filename.startswith(f"{PROJECT}/")


def is_project_running() -> bool:
    """Whether the innermost top level is the project's. With none, the project's type hints are being evaluated."""
    innermost = next(running_top_levels(), None)
    return innermost is None or is_in_project(innermost)


def note_passing_value() -> None:
    """A dependency keeps the time that it read, as it would in any long-lived server."""
    if current and is_project_running():
        current.is_project_stale = True


def note_random_number() -> None:
    """A dependency may make identifiers from the number and a counter, and each copy would then make the same ones."""
    innermost = next(running_top_levels(), None)
    if innermost and innermost.f_code.co_filename.startswith(f"{PACKAGES}/"):
        require_call()
    note_passing_value()


def require_call() -> None:
    """For what needs the host. It leaves each module that is being imported to be loaded in each call."""
    if not current:
        return
    top_levels = list(running_top_levels())
    if not top_levels or any(map(is_in_project, top_levels)):
        current.is_project_stale = True
    current.interrupted.update(frame.f_globals.get("__name__", "") for frame in top_levels if not is_in_project(frame))
    raise NeedsCall


def assume_absent(path: str) -> None:
    """Each copy will look for the file, and load the modules again if it is there."""
    if current:
        current.absent_paths[path] = current.absent_paths.get(path, False) or not is_project_running()
