"""Gives SQLite the modifiers 'localtime' and 'utc'. This build lacks them, and would answer NULL.

The functions here are much slower than SQLite's own, so a connection gets them only once it has met such a modifier.
"""

import _sqlite3
import contextlib
import functools
import re
import sqlite3
import time
from typing import Any

from . import local_time

FUNCTIONS = ("date", "time", "datetime", "julianday", "unixepoch", "strftime")
MODIFIERS = ("localtime", "utc")
MODIFIER = re.compile(r"""['"](localtime|utc)['"]""", re.IGNORECASE)
CALL = re.compile(rf"\b({'|'.join(FUNCTIONS)})\s*\(", re.IGNORECASE)
# SQLite knows that these are in UTC, so 'utc' leaves them as they are.
TIME_IN_UTC = re.compile(r"now|.*\d:\d\d.*(z|[+-]\d\d:\d\d)\s*", re.IGNORECASE)


@functools.cache
def plain_connection() -> sqlite3.Connection:
    return _sqlite3.Connection(":memory:")


def call_real(function: str, arguments: list[Any]) -> Any:
    marks = ", ".join("?" * len(arguments))
    return plain_connection().execute(f"SELECT {function}({marks})", arguments).fetchone()[0]


def shift(modifier: str, seconds: int) -> int:
    """By how many seconds the modifier moves this time."""
    if local_time.users_zone() is None:
        local_time.note_unknown_zone()
    if modifier == "localtime":
        return time.localtime(seconds).tm_gmtoff
    return int(time.mktime((*time.gmtime(seconds)[:8], -1))) - seconds


def evaluate(function: str, *given: Any) -> Any:
    """Turns each such modifier into a number of seconds, and leaves the rest to SQLite."""
    arguments = list(given)
    start = 1 if function == "strftime" else 0
    applied = "utc" if given[start:] and TIME_IN_UTC.fullmatch(str(given[start])) else None
    for position in range(start + 1, len(arguments)):
        modifier = str(arguments[position]).lower()
        if modifier not in MODIFIERS:
            continue
        seconds = call_real("unixepoch", arguments[start:position])
        if seconds is None:
            return None
        arguments[position] = f"{0 if modifier == applied else shift(modifier, int(seconds))} seconds"
        applied = modifier
    return call_real(function, arguments)


def has_modifier(parameters: Any) -> bool:
    if isinstance(parameters, dict):
        parameters = list(parameters.values())
    if not isinstance(parameters, list | tuple):
        return False
    return any(isinstance(value, str) and value.lower() in MODIFIERS for value in parameters)


class Cursor(_sqlite3.Cursor):
    __module__ = "sqlite3"
    connection: "Connection"

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        self.connection._notice(sql, parameters)
        return super().execute(sql, parameters)

    def executemany(self, sql: str, rows: Any, /) -> Any:
        self.connection._notice(sql)
        return super().executemany(sql, rows)

    def executescript(self, sql: str, /) -> Any:
        self.connection._notice(sql)
        return super().executescript(sql)


class Connection(_sqlite3.Connection):
    _has_local_time = False

    def _notice(self, sql: Any, parameters: Any = ()) -> None:
        if self._has_local_time or not isinstance(sql, str) or not CALL.search(sql):
            return
        if MODIFIER.search(sql) or has_modifier(parameters):
            self._add_local_time()

    def _notice_schema(self) -> None:
        """A view, a trigger or a column's default may have a modifier. A query will report a file that is unreadable."""
        cursor = _sqlite3.Cursor(self)
        with contextlib.suppress(sqlite3.Error):
            for (definition,) in cursor.execute("SELECT sql FROM sqlite_schema").fetchall():
                self._notice(definition)

    def _add_local_time(self) -> None:
        try:
            for function in FUNCTIONS:
                self.create_function(function, -1, functools.partial(evaluate, function), deterministic=True)
        except sqlite3.OperationalError:
            raise sqlite3.OperationalError(
                "a connection's first use of 'localtime' or 'utc' must come when no other query has rows left to "
                "fetch. Call fetchall() or close() on its other cursors"
            ) from None
        self._has_local_time = True

    def cursor(self, factory: Any = Cursor) -> Any:
        return super().cursor(factory)

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        self._notice(sql, parameters)
        return super().execute(sql, parameters)

    def executemany(self, sql: str, rows: Any, /) -> Any:
        self._notice(sql)
        return super().executemany(sql, rows)

    def executescript(self, sql: str, /) -> Any:
        self._notice(sql)
        return super().executescript(sql)

    def backup(self, target: Any, **options: Any) -> None:
        super().backup(target, **options)
        if isinstance(target, Connection):
            target._notice_schema()
