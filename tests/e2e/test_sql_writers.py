"""The sql plugin on SQLite files that the real SQLite is writing, or was writing when it stopped."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from harness import eventually, sqlite_writer, text

# `make soak` has the release host, which reads files fast enough to follow a larger database and a faster writer.
IS_SOAK = "TOOLBAY_SOAK" in os.environ
ANSWERS = 100 if IS_SOAK else 6
INVARIANTS = """
    SELECT (SELECT count FROM commits), sum(balance), sum(moves), count(*), (SELECT count(*) FROM ledger),
        (SELECT max(id) FROM ledger)
    FROM accounts
"""
UNSYNCED = "PRAGMA synchronous=OFF;"
TRUNCATION = "PRAGMA wal_checkpoint(TRUNCATE)"
# With so small a cache, SQLite writes changes to the disk before it knows that they are to be kept.
ABANDONED = "PRAGMA cache_size=5; BEGIN; UPDATE accounts SET balance = balance + 1; ROLLBACK;"

# The journal mode, the number of accounts, and how the program writes.
WRITERS = {
    "a log that restarts": ("wal", 5_000, {"setup": "PRAGMA wal_autocheckpoint=50", "pause": 0.005}),
    "a log that is truncated": ("wal", 3_000, {"setup": "", "now_and_then": TRUNCATION, "pause": 0.003}),
    "a log that comes and goes": ("wal", 500, {"setup": "", "reconnects": True, "pause": 0.03}),
    "a log with rollbacks": ("wal", 500, {"setup": UNSYNCED, "now_and_then": ABANDONED, "pause": 0.002}),
    "a log with vacuums": ("wal", 500, {"setup": UNSYNCED, "now_and_then": "VACUUM", "pause": 0.003}),
    "a log without an index": ("wal", 500, {"setup": "PRAGMA locking_mode=EXCLUSIVE", "pause": 0.002}),
    "a journal with pauses": ("delete", 500, {"setup": "", "pause": 0.03}),
    "a journal that is kept": ("delete", 500, {"setup": f"{UNSYNCED} PRAGMA journal_mode=PERSIST", "pause": 0.03}),
    "a journal with rollbacks": ("delete", 500, {"setup": "", "now_and_then": ABANDONED, "period": 1, "pause": 0.03}),
    "a journal under one lock": ("delete", 500, {"setup": "PRAGMA locking_mode=EXCLUSIVE", "pause": 0.03}),
}
FAST_WRITERS = {
    "a large log at full speed": ("wal", 200_000, {"setup": "PRAGMA synchronous=NORMAL"}),
    "an unsynced log at full speed": ("wal", 20_000, {"setup": UNSYNCED}),
    "a log truncated at full speed": ("wal", 20_000, {"setup": "", "now_and_then": TRUNCATION}),
    "a log with a size limit": ("wal", 5_000, {"setup": "PRAGMA wal_autocheckpoint=50; PRAGMA journal_size_limit=0"}),
    "a log with rollbacks at full speed": ("wal", 2_000, {"setup": UNSYNCED, "now_and_then": ABANDONED}),
    "a log reopened at full speed": ("wal", 500, {"setup": "", "reconnects": True}),
    "a journal at full speed": ("delete", 500, {"setup": ""}),
    "a journal with rollbacks at full speed": ("delete", 500, {"setup": "", "now_and_then": ABANDONED, "period": 1}),
}
if IS_SOAK:
    WRITERS |= FAST_WRITERS


@contextmanager
def running_writer(path, **how):
    writer = subprocess.Popen([sys.executable, "-I", sqlite_writer.__file__, path, json.dumps(how)])
    try:
        eventually(lambda: sqlite_writer.committed(path) > 0)
        yield
        assert writer.poll() is None
    finally:
        writer.kill()
        writer.wait()


def check_invariants(row, accounts):
    """Gives the number of commits."""
    commits = row[0]
    assert row == [commits, 0, 2 * commits, accounts, min(commits, sqlite_writer.LEDGER_ROWS), commits]
    return commits


@pytest.mark.parametrize("name", WRITERS)
def test_no_answer_is_torn_or_stale_while_another_program_writes(sql, name):
    journal_mode, accounts, how = WRITERS[name]
    path = sql.folder / f"{name}.db"
    sqlite_writer.create(path, accounts, journal_mode)
    seen = []
    refusals = 0
    with running_writer(path, accounts=accounts, **how):
        while len(seen) < ANSWERS or len(set(seen)) < ANSWERS // 2:
            committed = sqlite_writer.committed(path)
            result = sql.client.call("query", sql=INVARIANTS, files=[path.name])
            if result.get("isError"):
                # A machine can be too busy for the plugin to keep up, which it must then admit.
                refusals += 1
                assert "faster than it can be read" in text(result) and refusals <= 2, result
                continue
            seen.append(check_invariants(json.loads(text(result).splitlines()[1]), accounts))
            assert seen[-1] >= committed

    # The writer was killed at any point, and the real SQLite recovers the same state from what it left.
    [ours] = sql.rows(INVARIANTS, path.name)
    with closing(sqlite3.connect(path)) as connection:
        assert ours == list(connection.execute(INVARIANTS).fetchone())


def contents(folder, name):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.glob(f"{name}*")}


@pytest.mark.parametrize("synchronous", ["FULL", "OFF"])
@pytest.mark.parametrize("journal_mode", ["delete", "truncate", "persist", "wal"])
def test_a_transaction_that_is_under_way_or_was_cut_off_does_not_show(sql, journal_mode, synchronous):
    name = f"open {journal_mode} {synchronous}.db"
    sqlite_writer.create(sql.folder / name, 3_000, journal_mode)
    with closing(sqlite3.connect(sql.folder / name, isolation_level=None)) as writer:
        writer.executescript(f"PRAGMA journal_mode={journal_mode}; PRAGMA synchronous={synchronous}")
        sqlite_writer.commit(writer, 1, 3_000)
        committed = contents(sql.folder, name)
        writer.executescript("""
            PRAGMA cache_size=5; BEGIN; UPDATE accounts SET balance = 7;
            INSERT INTO accounts SELECT id + 3000, 1, 1, filler FROM accounts; DROP TABLE ledger;
        """)
        before = contents(sql.folder, name)
        spilled_to = f"{name}-wal" if journal_mode == "wal" else name
        assert len(before[spilled_to][0]) > len(committed[spilled_to][0])

        assert check_invariants(sql.rows(INVARIANTS, name)[0], 3_000) == 1
        assert sql.value("PRAGMA integrity_check", name) == "ok"
        assert contents(sql.folder, name) == before

        for file_name, (content, _) in before.items():
            (sql.folder / f"crashed {file_name}").write_bytes(content)
        assert check_invariants(sql.rows(INVARIANTS, f"crashed {name}")[0], 3_000) == 1
        writer.execute("COMMIT")
        assert sql.value("SELECT count(*) FROM accounts", name) == 6_000


def test_a_log_counts_as_far_as_the_real_sqlite_counts_it(sql):
    source = sql.folder / "logged.db"
    with closing(sqlite3.connect(source, isolation_level=None)) as writer:
        writer.executescript("PRAGMA page_size=512; PRAGMA journal_mode=WAL; CREATE TABLE t(n)")
        for number in range(12):
            writer.execute("INSERT INTO t VALUES (zeroblob(?))", (number * 60,))
        log = source.with_name("logged.db-wal").read_bytes()
        flipped = [log[:at] + bytes([log[at] ^ 1]) + log[at + 1 :] for at in range(2_000, len(log), 2_111)]
        counts = set()
        for index, damaged in enumerate([*flipped, *(log[:end] for end in range(2_000, len(log), 2_333))]):
            name = f"logged {index}.db"
            shutil.copy(source, sql.folder / name)
            (sql.folder / f"{name}-wal").write_bytes(damaged)
            ours = sql.value("SELECT count(*) FROM t", name)
            assert not (sql.folder / f"{name}-shm").exists()
            assert [[ours]] == sql.real_rows("SELECT count(*) FROM t", name)
            counts.add(ours)
    assert len(counts) > 5


def test_the_log_of_a_symlinked_database_is_found(sql):
    (sql.folder / "elsewhere").mkdir()
    (sql.folder / "link.db").symlink_to("elsewhere/real.db")
    with closing(sqlite3.connect(sql.folder / "elsewhere/real.db")) as writer:
        writer.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t(n); INSERT INTO t VALUES (5)")
        assert sql.value("SELECT n FROM t", "link.db") == 5
        assert "part of the database" in sql.failure("SELECT 1", "elsewhere/real.db-wal")
