"""Mends the parts of the standard library that assume an ordinary process or a home folder."""

import _sqlite3
import contextlib
import functools
import os
import posixpath
import socket
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from . import event_loop, watch


def only_in_a_call(function: Callable[..., Any]) -> Callable[..., Any]:
    """A socket or a look-up during the build would leave a handle that traps later."""

    def guarded(*arguments: Any, **options: Any) -> Any:
        if watch.current:
            watch.current.stale = True
            # A package that tries a socket as it loads expects this kind of error.
            raise OSError("sockets work only during a call")
        return function(*arguments, **options)

    return guarded


def temporary_folder() -> str:
    """The host's folder is known to work, so `tempfile` need not write a file to try it."""
    watch.require_call()
    return os.environ["TMPDIR"]


@functools.cache
def tell_sqlite_of_temporary_folder() -> None:
    """SQLite looked for TMPDIR as it was loaded, during the build. The setting holds for every connection."""
    literal = temporary_folder().replace("'", "''")
    # The folder looks read-only to a plugin that needs a writable folder and has none.
    with contextlib.closing(_sqlite3.Connection(":memory:")) as connection, contextlib.suppress(sqlite3.Error):
        connection.execute(f"PRAGMA temp_store_directory = '{literal}'")


def prepare_sqlite(connection: sqlite3.Connection) -> None:
    if not watch.current:
        tell_sqlite_of_temporary_folder()
    # With no /dev/urandom, SQLite's own generator gives the same numbers in instances that start together.
    connection.create_function("random", 0, lambda: int.from_bytes(os.urandom(8), signed=True))
    connection.create_function("randomblob", 1, lambda size: os.urandom(max(int(size or 0), 1)))


def connect_to_sqlite(*arguments: Any, **options: Any) -> Any:
    connection = _sqlite3.connect(*arguments, **options)
    prepare_sqlite(connection)
    return connection


def expanduser(path: Any, real: Callable[[Any], Any] = posixpath.expanduser) -> Any:
    """The host sets HOME only for a plugin that has folders."""
    os.environ.setdefault("HOME", "/")
    return real(path)


def install() -> None:
    # An `int` of any length goes in and out exact. The call's time limit bounds the work.
    sys.set_int_max_str_digits(0)
    event_loop.install()
    for owner, name, replacement in [
        (socket.socket, "__init__", only_in_a_call(socket.socket.__init__)),
        # urllib3 would try it by binding a socket, which the host reports as a denial.
        (socket, "has_ipv6", False),
        (socket, "getaddrinfo", only_in_a_call(socket.getaddrinfo)),
        (socket, "gethostbyname", only_in_a_call(socket.gethostbyname)),
        (tempfile, "_get_default_tempdir", temporary_folder),
        (sqlite3, "connect", connect_to_sqlite),
        (sqlite3.dbapi2, "connect", connect_to_sqlite),
        # The C library counts this from a moment of the build, on a clock that begins anew in each instance.
        (time, "process_time", time.monotonic),
        (time, "process_time_ns", time.monotonic_ns),
        (posixpath, "expanduser", expanduser),
    ]:
        setattr(owner, name, replacement)
