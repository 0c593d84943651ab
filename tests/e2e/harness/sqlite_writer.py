"""A program that keeps writing to a SQLite file. Each commit keeps three things true, which a torn read would break.

The balances add up to zero, the accounts have had twice as many moves as there were commits, and the ledger has a row
for each of the last commits. After each commit, the program puts their number into the file `NAME.count`.
"""

import json
import mmap
import random
import sqlite3
import sys
import time
from pathlib import Path

LEDGER_ROWS = 50


def create(path, accounts, journal_mode):
    connection = sqlite3.connect(path)
    connection.executescript(f"""
        PRAGMA journal_mode={journal_mode};
        CREATE TABLE commits(count); INSERT INTO commits VALUES (0);
        CREATE TABLE accounts(id INTEGER PRIMARY KEY, balance, moves, filler);
        WITH RECURSIVE ids(id) AS (VALUES (1) UNION ALL SELECT id + 1 FROM ids WHERE id < {accounts})
        INSERT INTO accounts SELECT id, 0, 0, zeroblob(200) FROM ids;
        CREATE TABLE ledger(id INTEGER PRIMARY KEY, filler);
    """)
    connection.close()
    Path(f"{path}.count").write_bytes(bytes(8))


def committed(path):
    """The number of commits that have returned. It is read until it holds still, since it is written without a lock."""
    file = Path(f"{path}.count")
    while (count := file.read_bytes()) != file.read_bytes():
        pass
    return int.from_bytes(count, "little")


def commit(connection, number, accounts):
    amount = random.randrange(1, 1000)
    connection.execute("BEGIN IMMEDIATE")
    for change in (amount, -amount):
        move = "UPDATE accounts SET balance = balance + ?, moves = moves + 1 WHERE id = ?"
        connection.execute(move, (change, random.randint(1, accounts)))
    connection.execute("INSERT INTO ledger VALUES (?, zeroblob(?))", (number, amount))
    connection.execute("DELETE FROM ledger WHERE id <= ?", (number - LEDGER_ROWS,))
    connection.execute("UPDATE commits SET count = ?", (number,))
    connection.execute("COMMIT")


def write(path, accounts, setup, pause=0, now_and_then="", period=20, reconnects=False):
    """Runs `setup` on each new connection, and `now_and_then` after every `period` commits."""
    random.seed(1)
    connection = None
    with Path(f"{path}.count").open("r+b") as file, mmap.mmap(file.fileno(), 8) as count:
        for number in range(1, sys.maxsize):
            if connection is None:
                connection = sqlite3.connect(path, isolation_level=None)
                connection.executescript(setup)
            commit(connection, number, accounts)
            count[:] = number.to_bytes(8, "little")
            if number % period == 0:
                connection.executescript(now_and_then)
            if reconnects:
                connection.close()
                connection = None
            if pause:
                time.sleep(pause)


if __name__ == "__main__":
    write(sys.argv[1], **json.loads(sys.argv[2]))
