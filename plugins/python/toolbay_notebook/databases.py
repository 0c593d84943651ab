"""Keeps `sqlite3` to what is safe without file locks and shared memory, neither of which WASI has.

| the database is | it can be |
| --- | --- |
| In memory or in the temporary folder | Used freely, since no other program can reach it |
| A new file in a granted folder | Written during the call that makes it, and only read after that |
| Any other file | Read, for as long as no other program changes it |
"""

import _sqlite3
import os
import shutil
import sqlite3
import tempfile
import weakref
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from toolbay._wasm import runtime

from . import file_calls, folders, notes, sqlite_time, stopping

HEADER_BYTES = 100
MAGIC = b"SQLite format 3\0"
# These two bytes of the header are 2 in a database that uses a write-ahead log, and 1 in any other.
VERSIONS_OFFSET = 18
# The stamp of a file that has been deleted.
GONE = ()
STEPS_BETWEEN_CHECKS = 100_000
USE_SQL_PLUGIN = "The `sql` plugin (toolbay add sql) reads such a database safely"
WHY_READ_ONLY = (
    "Python has no file locks here, so a database in a granted folder can be written only in the call that creates it. "
    "To change one, copy it with connection.backup() to a new file or to /tmp, and change the copy. "
    f"If you were only reading, another program is writing to it. {USE_SQL_PLUGIN}."
)
WHY_NO_ATTACH = (
    "ATTACH takes only a database in memory, a new file, or one in the temporary folder, named in the statement "
    "itself. Python has no file locks here, so open any other with sqlite3.connect, and copy it with backup()."
)

# The files in granted folders that the call in progress has created, or that an earlier one created and left empty.
created: set[str] = set()
# The connections to files in granted folders.
watched: weakref.WeakSet["Connection"] = weakref.WeakSet()
# Each such file that the call in progress may have read, with its stamp from before that.
opened_in_this_call: list[tuple[str, tuple[Any, ...]]] = []


def read_header(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(HEADER_BYTES)


def uses_log(path: str) -> bool:
    header = read_header(path)
    return header.startswith(MAGIC) and header[VERSIONS_OFFSET : VERSIONS_OFFSET + 2] == b"\2\2"


def log_size(path: str) -> int:
    return os.path.getsize(f"{path}-wal") if os.path.exists(f"{path}-wal") else 0


def stamp(path: str) -> tuple[Any, ...]:
    """It differs after any commit, since the header counts those that do not go to the log."""
    try:
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns, read_header(path), log_size(path)
    except OSError:
        return GONE


def mark_as_without_log(path: str) -> None:
    """This build of SQLite has no write-ahead log, and takes a file that asks for one for no database at all."""
    with open(path, "r+b") as file:
        file.seek(VERSIONS_OFFSET)
        file.write(b"\1\1")


def private_copy(path: str) -> str:
    descriptor, copy = tempfile.mkstemp(dir=folders.temporary())
    os.close(descriptor)
    try:
        shutil.copyfile(path, copy)
        mark_as_without_log(copy)
    except OSError as error:
        os.remove(copy)
        raise sqlite3.OperationalError(
            f"{path} is in WAL mode, so it is read from a temporary copy, which failed: {error}. {USE_SQL_PLUGIN}"
        ) from None
    return copy


def authorize(action: int, name: str | None, *_: Any) -> int:
    if action != sqlite3.SQLITE_ATTACH or name in ("", ":memory:"):
        return sqlite3.SQLITE_OK
    if name is None or name.startswith("file:"):
        return sqlite3.SQLITE_DENY
    path = os.path.realpath(name)
    if folders.is_temporary(path) or path in created:
        return sqlite3.SQLITE_OK
    if os.path.exists(path):
        return sqlite3.SQLITE_DENY
    created.add(path)
    return sqlite3.SQLITE_OK


class Connection(sqlite_time.Connection):
    __module__ = "sqlite3"

    def __init__(self, database: Any, *arguments: Any, uri: bool = False, **options: Any) -> None:
        name = os.fsdecode(database)
        parameters = {}
        if uri and name.startswith("file:"):
            parts = urlsplit(name)
            name = unquote(parts.path)
            parameters = dict(parse_qsl(parts.query))

        def open_as(path: str, **more: str) -> None:
            address = f"file:{quote(path)}?{urlencode(parameters | more)}"
            _sqlite3.Connection.__init__(self, address, *arguments, uri=True, **options)  # type: ignore[misc]
            runtime.prepare_sqlite(self)
            self.set_authorizer(authorize)
            self.set_progress_handler(stopping.is_due, STEPS_BETWEEN_CHECKS)
            if os.path.isabs(path) and os.path.isfile(path) and os.path.getsize(path):
                self._notice_schema()

        if name in ("", ":memory:") or parameters.get("mode") == "memory" or parameters.get("vfs") == "memdb":
            return open_as(name)

        path = os.path.realpath(folders.locate(name))
        if not os.path.exists(path) and parameters.get("mode", "rwc") == "rwc":
            self._create(name, path)
        if os.path.abspath(folders.locate(name)) in file_calls.created:
            created.add(path)
        try:
            self._stamp = stamp(path)
            is_in_log_mode = uses_log(path)
        except OSError as error:
            raise sqlite3.OperationalError(f"unable to open database file: {error}") from None
        if log_size(path):
            raise sqlite3.OperationalError(
                f"{name} has a write-ahead log, which may hold changes that the file lacks, and Python cannot read "
                f"one here. {USE_SQL_PLUGIN}"
            )

        if is_in_log_mode and (folders.is_temporary(path) or path in created):
            mark_as_without_log(path)
        if folders.is_temporary(path):
            return open_as(path)
        self._path = path
        self._may_write = path in created
        if self._may_write:
            open_as(path)
        elif is_in_log_mode:
            copy = private_copy(path)
            open_as(copy, mode="ro", immutable="1")
            os.remove(copy)
        else:
            open_as(path, mode="ro", nolock="1", immutable="0")
        watched.add(self)
        opened_in_this_call.append((path, self._stamp))

    @staticmethod
    def _create(name: str, path: str) -> None:
        try:
            open(name, "xb").close()
        except OSError as error:
            # A file outside the grants seems not to exist, and the code most likely wants only to read it.
            cause = file_calls.explain(error, name, "read") if folders.innermost(path) is None else error
            advice = "".join(f"\n{note}" for note in getattr(cause, "__notes__", []))
            raise sqlite3.OperationalError(f"unable to open database file: {cause}{advice}") from None

    def close(self) -> None:
        # What happens to the file after this has no bearing on what was read.
        if self in watched and (entry := (self._path, stamp(self._path))) in opened_in_this_call:
            opened_in_this_call.remove(entry)
        watched.discard(self)
        super().close()


def connect(database: Any, *arguments: Any, factory: Any = Connection, **options: Any) -> Any:
    return factory(database, *arguments, **options)


def is_untouched(path: str) -> bool:
    """A program that has begun to write has made a journal, even if the file is still empty."""
    return os.path.isfile(path) and not os.path.getsize(path) and not os.path.exists(f"{path}-journal")


def keep_only_empty_files_new() -> None:
    """Code often connects in one call, and makes its tables in the next."""
    created.intersection_update([path for path in created if is_untouched(path)])


def begin() -> None:
    """A connection may be reading a copy, or a file that has been replaced, so none outlives a change."""
    keep_only_empty_files_new()
    for connection in list(watched):
        before, after = connection._stamp, stamp(connection._path)
        if after == before:
            if connection._may_write and connection._path not in created:
                connection.execute("PRAGMA query_only = ON")
            opened_in_this_call.append((connection._path, after))
            continue
        connection.close()
        notes.add(f"{connection._path} has changed since the last call, so its connection was closed. Connect again.")


def end() -> bool:
    """Says whether all that the call has read can be trusted."""
    changed = {
        path for path, before in opened_in_this_call if path not in created and stamp(path) not in (before, GONE)
    }
    for path in changed:
        notes.add(
            f"{path} changed while this call had it open, so what was read from it may be wrong. Connect again and "
            f"repeat the query. {USE_SQL_PLUGIN} while another program writes."
        )
    for connection in list(watched):
        if connection._path in changed:
            connection.close()
        elif connection._path in created:
            if connection.in_transaction:
                connection.rollback()
                notes.add(f"The changes to {connection._path} were not committed, and are undone. {WHY_READ_ONLY}")
            connection._stamp = stamp(connection._path)
    keep_only_empty_files_new()
    opened_in_this_call.clear()
    return not changed


def advice(error: BaseException) -> str | None:
    name = getattr(error, "sqlite_errorname", None) or ""
    if name.startswith("SQLITE_READONLY"):
        return WHY_READ_ONLY
    if name == "SQLITE_INTERRUPT":
        return "The call ran out of time (limits.timeout). Variables are kept"
    if name == "SQLITE_AUTH":
        return WHY_NO_ATTACH
    if name == "SQLITE_CANTOPEN":
        return f"Within SQL, the temporary folder is {folders.temporary()}. {folders.list_granted()}"
    return None


def install() -> None:
    for module in (sqlite3, sqlite3.dbapi2):
        vars(module).update(connect=connect, Connection=Connection)
