"""Mends the parts of the standard library that assume threads, sockets or a home folder."""

import asyncio
import concurrent.futures
import os
import posixpath
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any


class Clock:
    """Stands in for a selector. With no sockets, only a timer can wake the loop."""

    def select(self, timeout: float | None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("every task is waiting, and nothing can wake one")
        time.sleep(timeout)
        return []


class Loop(asyncio.BaseEventLoop):
    _selector = Clock()

    def _process_events(self, events: list[Any]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        pass


def submit(_: Any, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> concurrent.futures.Future[Any]:
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    try:
        future.set_result(function(*arguments, **options))
    except Exception as error:
        future.set_exception(error)
    return future


def no_socket(*_: Any, **__: Any) -> None:
    """Also during the build, where a socket would leave a handle that traps later."""
    raise OSError("a plugin has no sockets; use urllib, requests or httpx")


def temporary_folder() -> str:
    if folder := os.environ.get("TMPDIR"):
        return folder
    raise FileNotFoundError(
        "a plugin has no temporary folder; use io.BytesIO, or grant it one with --write DIR --env TMPDIR=DIR"
    )


def expanduser(path: Any, real: Callable[[Any], Any] = posixpath.expanduser) -> Any:
    """The host sets HOME only for a plugin that has folders."""
    os.environ.setdefault("HOME", "/")
    return real(path)


def install() -> None:
    # An `int` of any length goes in and out exact. The call's time limit bounds the work.
    sys.set_int_max_str_digits(0)
    for owner, name, replacement in [
        (asyncio, "new_event_loop", Loop),
        (asyncio.events, "new_event_loop", Loop),
        (concurrent.futures.ThreadPoolExecutor, "submit", submit),
        (socket.socket, "__init__", no_socket),
        (tempfile, "_get_default_tempdir", temporary_folder),
        (posixpath, "expanduser", expanduser),
    ]:
        setattr(owner, name, replacement)
