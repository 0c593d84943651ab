"""Replaces the functions that belong to a call, for as long as the plugin is loaded for copying.

A module may keep one of the replacements, as `from time import time` does, so they also work afterwards. What is missed
here and opens a file or a socket makes the host give up copying, which is slower and still right.
"""

import contextlib
import datetime
import functools
import logging
import os
import random
import socket
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from wit_world.imports import stderr, stdout

from . import watch
from .built_in_types import set_member

CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "clock_gettime")
# Each reads the clock if it is given fewer arguments than this.
FORMATTERS = {"localtime": 1, "gmtime": 1, "ctime": 1, "asctime": 1, "strftime": 2}
DATE_METHODS = ((datetime.datetime, "now"), (datetime.datetime, "utcnow"), (datetime.date, "today"))
DESCRIPTOR_AND_FILE_FUNCTIONS = """
    chmod close dup fstat link open read readlink remove rename replace rmdir symlink truncate unlink utime write
""".split()
# A WASI stream takes this much in one blocking write.
WRITE_BYTES = 4096
ABSENT = object()

Note = Callable[..., object]


def noting(real: Callable[..., Any], note: Note) -> Callable[..., Any]:
    @functools.wraps(real)
    def guarded(*arguments: Any, **options: Any) -> Any:
        if watch.current:
            note(*arguments, **options)
        return real(*arguments, **options)

    return guarded


class Replacements(contextlib.ExitStack):
    """Each lasts until this is closed."""

    def put(self, owner: Any, name: str, replacement: Any) -> None:
        original = vars(owner).get(name, ABSENT)
        set_member(owner, name, replacement)

        def restore() -> None:
            # A module may have put a function of its own there meanwhile.
            if vars(owner).get(name) is not replacement:
                return
            if original is ABSENT:
                delattr(owner, name)
            else:
                set_member(owner, name, original)

        self.callback(restore)

    def guard_function(self, module: Any, name: str, note: Note) -> None:
        if hasattr(module, name):
            # As a static method it stays unbound in a class, like the built-in function that it replaces.
            self.put(module, name, staticmethod(noting(getattr(module, name), note)))

    def guard_method(self, owner: type, name: str, note: Note) -> None:
        self.put(owner, name, noting(getattr(owner, name), note))


def note_passing_value(*_: Any, **__: Any) -> None:
    watch.note_passing_value()


def note_random_number(*_: Any, **__: Any) -> None:
    watch.note_random_number()


def require_call(*_: Any, **__: Any) -> None:
    watch.require_call()


def note_clock(*_: Any) -> None:
    # The time of a line in the log goes nowhere else. The two frames between are this one and `guarded`.
    if sys._getframe(2).f_globals is not vars(logging):
        watch.note_passing_value()


def note_formatter(needed: int, *arguments: Any) -> None:
    if len(arguments) < needed or arguments[-1] is None:
        watch.note_passing_value()


def guard_clocks(replacements: Replacements) -> None:
    for name in CLOCKS:
        replacements.guard_function(time, name, note_clock)
        replacements.guard_function(time, f"{name}_ns", note_clock)
    for name, needed in FORMATTERS.items():
        replacements.guard_function(time, name, functools.partial(note_formatter, needed))
    for owner, name in DATE_METHODS:
        method = vars(owner)[name]
        replacements.put(owner, name, classmethod(noting(getattr(method, "__func__", method), note_passing_value)))


def guard_random_numbers(replacements: Replacements, seen: watch.Watch) -> None:
    def note_seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:
            seen.unseeded.add(generator)
        else:
            seen.unseeded.discard(generator)

    def note_state(generator: random.Random, *_: Any) -> None:
        seen.unseeded.discard(generator)

    def note_draw(generator: random.Random, *_: Any) -> None:
        if generator in seen.unseeded:
            watch.note_random_number()

    seen.unseeded.add(vars(random)["_inst"])
    replacements.guard_method(random.Random, "seed", note_seed)
    replacements.guard_method(random.Random, "setstate", note_state)
    for name in ("random", "getrandbits", "getstate"):
        replacements.guard_method(random.Random, name, note_draw)
    # These are bound to the shared generator, and do not go through its class.
    for name in ("random", "getrandbits", "getstate", "seed", "setstate"):
        replacements.guard_function(random, name, note_random_number)
    replacements.guard_function(random, "_urandom", note_random_number)
    replacements.guard_function(os, "urandom", note_random_number)


def write_without_keeping(get_stream: Callable[[], Any], data: Any) -> int:
    """The C library would keep its handle to the stream, which no copy has."""
    data = bytes(data)
    with get_stream() as stream:
        for start in range(0, len(data), WRITE_BYTES):
            stream.blocking_write_and_flush(data[start : start + WRITE_BYTES])
    return len(data)


def guard_handles(replacements: Replacements) -> None:
    def is_terminal(*_: Any) -> bool:
        return False

    # The streams themselves stay, since a logging handler keeps the one that it was given.
    streams: list[Any] = [sys.__stdin__, sys.__stdout__, sys.__stderr__]
    raw_input, raw_output, raw_errors = (getattr(stream.buffer, "raw", stream.buffer) for stream in streams)
    replacements.put(raw_output, "write", functools.partial(write_without_keeping, stdout.get_stdout))
    replacements.put(raw_errors, "write", functools.partial(write_without_keeping, stderr.get_stderr))
    for name in ("readinto", "readall"):
        replacements.guard_function(raw_input, name, require_call)
    for owner in (raw_input, raw_output, raw_errors, os):
        replacements.put(owner, "isatty", is_terminal)

    for name in DESCRIPTOR_AND_FILE_FUNCTIONS:
        replacements.guard_function(os, name, require_call)
    for name in ("getaddrinfo", "gethostbyname"):
        replacements.guard_function(socket, name, require_call)
    replacements.guard_method(socket.socket, "__init__", require_call)


def guard_settings(replacements: Replacements, seen: watch.Watch) -> None:
    """If the project's top level runs again, it must not log each line twice or find its own variables."""

    def note_handler(logger: logging.Logger, hdlr: logging.Handler) -> None:
        if watch.is_project_running():
            seen.undo_steps.append(functools.partial(logger.removeHandler, hdlr))

    def note_variable(_: Any, name: str, *__: Any) -> None:
        if not watch.is_project_running():
            return
        # This way of reading it does not count as looking for a variable.
        earlier = vars(os.environ)["_data"].get(os.fsencode(name))
        if earlier is not None:
            seen.undo_steps.append(functools.partial(os.environ.update, {name: os.fsdecode(earlier)}))
        else:
            seen.undo_steps.append(functools.partial(os.environ.pop, name, None))

    replacements.guard_method(logging.Logger, "addHandler", note_handler)
    for name in ("__setitem__", "__delitem__"):
        replacements.guard_method(type(os.environ), name, note_variable)


@contextlib.contextmanager
def watching() -> Iterator[watch.Watch]:
    seen = watch.Watch()
    with Replacements() as replacements:
        guard_clocks(replacements)
        guard_random_numbers(replacements, seen)
        guard_handles(replacements)
        guard_settings(replacements, seen)
        watch.current = seen
        try:
            yield seen
        finally:
            watch.current = None
