"""Measures of stored data: the commands that copy it, beside SQLite's own dump."""

import contextlib
import json
import random
import sqlite3
import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from servers import ENV, TOOLBAY, folder

WORDS = [f"word{number}" for number in range(5000)]


@cache
def export_file(subjects: int, value_size: int) -> Path:
    """An export in which each subject has one value, as `memory` keeps its graph."""
    chooser = random.Random(1)
    file = folder() / "export.jsonl"
    with file.open("w") as out:
        print(json.dumps({"toolbay-export": 1}), file=out)
        for number in range(subjects):
            space = {"tenant": f"t{number % 100}", "plugin": "memory", "subject": f"token:user{number}"}
            text = json.dumps(chooser.choices(WORDS, k=value_size // 10))[:value_size]
            print(json.dumps({"space": space}), file=out)
            print(json.dumps({"entry": {"bucket": "default", "key": "graph.v1", "value": {"text": text}}}), file=out)
        print(json.dumps({"end": {"records": 2 * subjects}}), file=out)
    return file


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def run_data_command(home: Path, *words: str | Path) -> None:
    subprocess.run([TOOLBAY, "data", *words], env=ENV | {"HOME": str(home)}, check=True, stderr=subprocess.DEVNULL)


@cache
def filled_home(subjects: int, value_size: int) -> Path:
    run_data_command(home := folder(), "import", export_file(subjects, value_size))
    return home


def connect(home: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(home / ".local/share/toolbay/storage/storage.sqlite"))


def export_time(subjects: int, value_size: int) -> float:
    home = filled_home(subjects, value_size)
    return milliseconds(lambda: run_data_command(home, "export", home / "export.jsonl", "--yes"))


def import_time(subjects: int, value_size: int) -> float:
    file = export_file(subjects, value_size)
    return milliseconds(lambda: run_data_command(folder(), "import", file))


def dump_time(subjects: int, value_size: int) -> float:
    """SQLite's own export of the same data, as SQL."""
    home = filled_home(subjects, value_size)
    with connect(home) as database, (home / "dump.sql").open("w") as out:
        return milliseconds(lambda: out.writelines(database.iterdump()))


def load_time(subjects: int, value_size: int) -> float:
    """SQLite's own import of that SQL."""
    with connect(filled_home(subjects, value_size)) as database:
        script = "\n".join(database.iterdump())
    with contextlib.closing(sqlite3.connect(folder() / "loaded.sqlite")) as loaded:
        return milliseconds(lambda: loaded.executescript(script))
