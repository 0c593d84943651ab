"""The sql plugin on a folder of files."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from .bay import BUILD, Bay


class Sql:
    """The folder is granted for writing, so that only the plugin itself keeps it from being changed."""

    def __init__(self, bay, config=""):
        self.folder = bay.folder / "data"
        self.folder.mkdir()
        grants = f"[plugins.sql]\nprefix = false\nwrite = ['{self.folder}']\n{config}"
        self.client = bay.install("sql", config=grants).connect()

    def database(self, name, script):
        with closing(sqlite3.connect(self.folder / name)) as connection:
            connection.executescript(script)
        return name

    def file(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def call(self, tool, /, **arguments):
        """The text of a call that must succeed, and its notes."""
        result = self.client.call(tool, **arguments)
        assert not result.get("isError") and "structuredContent" not in result, result
        text, *notes = (block["text"] for block in result["content"])
        return text, "\n".join(notes)

    def page(self, sql, *files, **arguments):
        """The names of the columns, the rows and the notes."""
        text, notes = self.call("query", sql=sql, files=files, **arguments)
        columns, *rows = map(json.loads, text.split("\n"))
        return columns, rows, notes

    def rows(self, sql, *files, **arguments):
        """The rows of every page."""
        rows, offset = [], 0
        while True:
            _, page, notes = self.page(sql, *files, offset=offset, **arguments)
            rows += page
            if not (more := re.search(r"offset=(\d+)", notes)):
                return rows
            offset = int(more[1])

    def value(self, sql, *files, **arguments):
        [[value]] = self.rows(sql, *files, **arguments)
        return value

    def failure(self, sql, *files, **arguments):
        return self.client.failure("query", sql=sql, files=files, **arguments)

    def real_rows(self, sql, name):
        """What the real SQLite gives, in the plugin's form."""
        with closing(sqlite3.connect(f"file:{self.folder / name}?mode=ro", uri=True)) as connection:
            rows = connection.execute(sql).fetchall()
        return [[{"hex": cell.hex()} if isinstance(cell, bytes) else cell for cell in row] for row in rows]


@pytest.fixture(scope="module")
def sql(tmp_path_factory):
    """One instance serves a module's tests, so each test gives its files names of their own."""
    bay = Bay(tmp_path_factory.mktemp("sql"), BUILD / "test-cache")
    yield Sql(bay)
    bay.close()
