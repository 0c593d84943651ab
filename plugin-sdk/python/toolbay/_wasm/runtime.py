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
from urllib.parse import unquote, urlsplit

from . import archive, attachment, event_loop, failures, watch

IN_MEMORY = ":memory:"


def temporary_folder() -> str:
    """The host's folder is known to work, so `tempfile` need not write a file to try it."""
    return os.environ["TMPDIR"]


@functools.cache
def tell_sqlite_of_temporary_folder() -> None:
    """SQLite looked for TMPDIR as it was loaded, in the runtime's build. The setting holds for every connection."""
    literal = temporary_folder().replace("'", "''")
    # The folder looks read-only to a plugin that needs a writable folder and has none.
    with contextlib.closing(_sqlite3.Connection(IN_MEMORY)) as connection, contextlib.suppress(sqlite3.Error):
        connection.execute(f"PRAGMA temp_store_directory = '{literal}'")


def prepare_sqlite(connection: sqlite3.Connection) -> None:
    if watch.current:
        # There is no temporary folder yet, and the calls will use this connection.
        connection.execute("PRAGMA temp_store = MEMORY")
    else:
        tell_sqlite_of_temporary_folder()
    # With no /dev/urandom, SQLite's own generator gives the same numbers in instances that start together.
    connection.create_function("random", 0, lambda: int.from_bytes(os.urandom(8), signed=True))
    connection.create_function("randomblob", 1, lambda size: os.urandom(max(int(size or 0), 1)))


def file_of(database: Any, is_uri: bool) -> Any:
    if is_uri and isinstance(database, str) and database.startswith("file:") and "mode=memory" not in database:
        return unquote(urlsplit(database).path)
    return database


def connect_to_sqlite(database: Any, *arguments: Any, **options: Any) -> Any:
    file = file_of(database, options.get("uri", False))
    path = archive.within(file)
    if path and (contents := attachment.read(path)):
        # SQLite cannot open one of the plugin's own files, so it gets a copy in memory.
        connection = _sqlite3.connect(IN_MEMORY, *arguments, **options)
        # These two bytes ask for a write-ahead log if they are 2, and a database in memory cannot have one.
        connection.deserialize(contents[:18] + b"\1\1" + contents[20:])
        connection.execute("PRAGMA query_only = ON")
    else:
        if database != IN_MEMORY:
            watch.require_call()
        try:
            connection = _sqlite3.connect(database, *arguments, **options)
        except sqlite3.OperationalError as error:
            archive.note_missing(file)
            if archive.is_meant_for_project(file):
                error.add_note(f"The plugin has no file {file}. {failures.OWN_FILES}")
            raise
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
        # urllib3 would try it by binding a socket, which the host reports as a denial.
        (socket, "has_ipv6", False),
        (tempfile, "_get_default_tempdir", temporary_folder),
        (sqlite3, "connect", connect_to_sqlite),
        (sqlite3.dbapi2, "connect", connect_to_sqlite),
        # The C library counts this from a moment of the runtime's build, on another clock.
        (time, "process_time", time.monotonic),
        (time, "process_time_ns", time.monotonic_ns),
        (posixpath, "expanduser", expanduser),
    ]:
        setattr(owner, name, replacement)
