"""Stops the code when its call is cancelled or is about to time out, so that the host need not end the session.

There are no signals here, so the code has to ask. It does so in its own loops (see `loop_checks`), whenever it waits,
and whenever the garbage collector runs, which is how long work inside a library is noticed.
"""

import builtins
import gc
import itertools
import math
import os
import sys
import time
import types
from typing import Any

from toolbay._wasm import event_loop
from wit_world.imports import cancellation, monotonic_clock, poll

# The names by which the model's loops find these. The first holds the rounds that may pass until the next check.
ROUNDS, CHECK = "__rounds_left__", "__check_time__"
MAX_ROUNDS = 512
# A check that comes sooner than this after the last makes the next one wait for more rounds.
CHECK_INTERVAL = 0.005
# The most that is kept back from the timeout, for `finally` blocks and the result.
MAX_MARGIN = 1.0
CLEANUP_TIME = 0.1
OWN_FOLDER = os.path.dirname(__file__)
MONITORING: Any = vars(sys)["monitoring"]
MONITOR_ID = 4

# The code may replace `time.monotonic`.
now = time.monotonic


class Stopped(BaseException):
    """It is no `Exception`, so that `except Exception` lets it pass."""

    __module__ = "builtins"


class Watch:
    """The time of the code that is running."""

    def __init__(self) -> None:
        seconds = cancellation.time_left() / 1e9
        self.last_check = now()
        self.deadline = self.last_check + seconds - min(MAX_MARGIN, seconds / 4)
        self.cancelled = cancellation.subscribe()
        self.rounds = 1
        self.cleanup_end = 0.0

    def is_due(self) -> bool:
        moment = now()
        return moment >= self.cleanup_end and (moment >= self.deadline or self.cancelled.ready())

    def stop(self) -> Stopped:
        if not self.cleanup_end:
            self.cleanup_end = now() + CLEANUP_TIME
        if self.cancelled.ready():
            return Stopped("the call was cancelled")
        return Stopped(
            "the call ran out of time (limits.timeout). Variables are kept, so the work can go on in another call"
        )


watch: Watch | None = None


def begin() -> None:
    global watch
    watch = Watch()
    vars(builtins)[ROUNDS] = ()


def end() -> None:
    global watch
    ended, watch = watch, None
    MONITORING.set_events(MONITOR_ID, 0)
    if ended:
        ended.cancelled.__exit__(None, None, None)


def is_due() -> bool:
    return watch is not None and watch.is_due()


def check() -> None:
    if watch and watch.is_due():
        raise watch.stop()


def check_in_loop() -> bool:
    """A quick loop checks once in many rounds, and a slow one in each."""
    if watch:
        check()
        moment = now()
        watch.rounds = min(watch.rounds * 2, MAX_ROUNDS) if moment - watch.last_check < CHECK_INTERVAL else 0
        watch.last_check = moment
        vars(builtins)[ROUNDS] = itertools.repeat(None, watch.rounds)
        watch.rounds = max(watch.rounds, 1)
    return True


def check_in_collector(phase: str, _: Any) -> None:
    """An exception would be ignored here, so the next function or loop raises it."""
    if phase == "stop" and is_due():
        MONITORING.set_events(MONITOR_ID, MONITORING.events.PY_START | MONITORING.events.JUMP)


def check_in_monitor(code: types.CodeType, *_: Any) -> None:
    if not code.co_filename.startswith(OWN_FOLDER):
        MONITORING.set_events(MONITOR_ID, 0)
        check()


def wait(pollables: list[Any]) -> list[int]:
    while watch:
        check()
        is_cleaning_up = now() < watch.cleanup_end
        seconds = (watch.cleanup_end if is_cleaning_up else watch.deadline) - now()
        with monotonic_clock.subscribe_duration(max(int(seconds * 1e9), 0)) as timer:
            ready = poll.poll([*pollables, timer] if is_cleaning_up else [*pollables, timer, watch.cancelled])
        if awaited := [index for index in ready if index < len(pollables)]:
            return awaited
    return list(poll.poll(pollables))


def sleep(seconds: float, /) -> None:
    if seconds < 0 or math.isnan(seconds):
        raise ValueError("sleep length must be non-negative")
    check()
    if seconds:
        with monotonic_clock.subscribe_duration(int(min(seconds, 1e9) * 1e9)) as timer:
            wait([timer])


def install() -> None:
    vars(builtins).update({ROUNDS: (), CHECK: check_in_loop})
    vars(time)["sleep"] = staticmethod(sleep)
    event_loop.wait = wait
    gc.callbacks.append(check_in_collector)
    MONITORING.use_tool_id(MONITOR_ID, "toolbay")
    for event in (MONITORING.events.PY_START, MONITORING.events.JUMP):
        MONITORING.register_callback(MONITOR_ID, event, check_in_monitor)
