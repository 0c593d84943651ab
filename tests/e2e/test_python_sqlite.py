"""`sqlite3` in the python plugin, beside a real SQLite that has the same files open."""

import contextlib
import sqlite3

import pytest
from harness import eventually, text
from harness.python_plugin import Session

SQL_PLUGIN = "toolbay add sql"


@pytest.fixture
def native(python, request):
    """A connection to a database in the writable folder. The session has its path in `path`."""
    path = python.work / f"{request.node.name} #?.db"
    python.ok(f"import os, shutil, sqlite3, time\npath = {str(path)!r}")
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("create table t (n); insert into t values (1)")
        yield connection


@pytest.mark.parametrize("name", [":memory:", "", "/tmp/a b.db", "file:/tmp/a.db?mode=rwc", "file::memory:"])
def test_a_private_database_can_be_used_freely(python, name):
    python.ok(f"import sqlite3\ndb = sqlite3.connect({name!r}, uri=True)\ndb.execute('create table t (n)')")
    python.ok("db.execute('pragma journal_mode = wal')\ndb.execute('insert into t values (5)')")
    assert python.ok("db.commit()\ndb.execute('vacuum')\ndb.execute('select n from t').fetchall()") == "[(5,)]"


def test_the_sorter_spills_to_the_temporary_folder(bay):
    python = Session(bay, "limits.memory = '64MiB'")
    rows = "with recursive n(i) as (select 1 union all select i + 1 from n limit 80000) select i, zeroblob(1000) from n"
    code = f"import sqlite3\nsum(1 for _ in sqlite3.connect(':memory:').execute('select * from ({rows}) order by -i'))"
    assert python.ok(code) == "80000"
    assert not list(python.work.iterdir())


def test_a_shared_database_is_read_and_never_written(python, native):
    assert python.ok("db = sqlite3.connect(path)\ndb.execute('select n from t').fetchall()") == "[(1,)]"
    assert "no file locks" in python.failure("db.execute('delete from t')")
    assert "ATTACH takes only" in python.failure("sqlite3.connect('').execute(f\"attach '{path}' as other\")")
    assert "ATTACH takes only" in python.failure("sqlite3.connect('').execute('attach ? as other', [path])")
    assert native.execute("select n from t").fetchall() == [(1,)]

    python.ok("""
        db.rollback()
        copy = sqlite3.connect('/tmp/copy.db')
        db.backup(copy)
        with copy: copy.execute('update t set n = 2')
        shutil.copy('/tmp/copy.db', 'changed.db')
    """)
    assert sqlite3.connect(python.work / "changed.db").execute("select n from t").fetchall() == [(2,)]


def test_a_database_in_a_folder_that_is_read_only(python):
    sqlite3.connect(python.library / "a.db").executescript("create table t (n); insert into t values (1)")
    code = f"import sqlite3\nsqlite3.connect('{python.library}/a.db').execute('select n from t').fetchall()"
    assert python.ok(code) == "[(1,)]"
    assert f"--write {python.library}" in python.failure(f"sqlite3.connect('{python.library}/new.db')")
    assert "--read /srv/data" in python.failure("sqlite3.connect('/srv/data/a.db')")


def test_a_new_database_can_be_written_in_the_call_that_makes_it(python):
    result = python.ok("""
        import sqlite3
        db = sqlite3.connect('new.db')
        db.executescript('create table t (n); insert into t values (1)')
        db.execute('insert into t values (2)');
    """)
    assert "were not committed, and are undone" in result
    assert [path.name for path in python.work.glob("new.db*")] == ["new.db"]
    assert sqlite3.connect(python.work / "new.db").execute("select n from t").fetchall() == [(1,)]
    assert python.ok("db.execute('select n from t').fetchall()") == "[(1,)]"
    assert "only in the call that creates it" in python.failure("db.execute('delete from t')")


def test_a_new_database_stays_new_while_it_is_empty(python):
    python.ok("import sqlite3\nmine, taken = sqlite3.connect('mine.db'), sqlite3.connect('taken.db')")
    sqlite3.connect(python.work / "taken.db").execute("create table theirs (n)")
    python.ok("mine.executescript('create table t (n); insert into t values (7)')")
    assert sqlite3.connect(python.work / "mine.db").execute("select n from t").fetchall() == [(7,)]
    assert "no file locks" in python.failure("mine.execute('delete from t')")
    assert "no file locks" in python.failure("sqlite3.connect('taken.db').execute('drop table theirs')")


def test_a_granted_folder_is_not_private_even_if_tmpdir_names_it(bay):
    python = Session(bay, f"env.TMPDIR = '{bay.folder}/work'")
    sqlite3.connect(python.work / "a.db").execute("create table t (n)")
    assert "no file locks" in python.failure(
        f"import sqlite3\nsqlite3.connect('{python.work}/a.db').execute('drop table t')"
    )


def test_a_file_that_the_call_has_made_in_another_way_is_new_too(python, native):
    python.ok("shutil.copy(path, 'made.db')\nsqlite3.connect('made.db').executescript('update t set n = 3');")
    assert sqlite3.connect(python.work / "made.db").execute("select n from t").fetchall() == [(3,)]
    assert (
        python.ok("import shelve\nwith shelve.open('shelf') as shelf: shelf['a'] = 1; print(dict(shelf))") == "{'a': 1}"
    )


def test_a_write_ahead_log_is_never_passed_over(python, native):
    native.execute("pragma journal_mode = wal")
    assert python.ok("db = sqlite3.connect(path)\ndb.execute('select n from t').fetchall()") == "[(1,)]"
    native.execute("update t set n = 2")
    assert "has changed since the last call" in python.failure("db.execute('select n from t').fetchall()")
    failure = python.failure("sqlite3.connect(path)")
    assert "has a write-ahead log" in failure and SQL_PLUGIN in failure
    native.close()
    assert python.ok("sqlite3.connect(path).execute('select n from t').fetchall()") == "[(2,)]"
    assert python.ok("os.listdir('/tmp')") == "[]"


def test_a_transaction_that_is_half_written_is_neither_read_nor_undone(python, native):
    native.executescript("pragma cache_size = 1; begin; update t set n = 2")
    native.executemany("insert into t values (?)", [[b"x" * 4000]] * 200)
    assert SQL_PLUGIN in python.failure("sqlite3.connect(path).execute('select count(*) from t').fetchall()")
    native.execute("commit")
    assert native.execute("pragma integrity_check").fetchall() == [("ok",)]


def test_a_file_can_be_replaced_once_it_is_closed_and_deleted_at_any_time(python, native):
    python.ok("db = sqlite3.connect(path)")
    python.ok("db.close()\nopen(path, 'w').close()")
    python.ok("db = sqlite3.connect(path)\nos.remove(path)")


def test_a_commit_during_the_call_fails_it(python, native):
    code = "sqlite3.connect(path).execute('select n from t').fetchall()\nopen('read', 'w').close()\n"
    code += "while os.path.exists('read'): time.sleep(0.01)"
    request = python.client.send("tools/call", name="python", arguments={"code": code})
    eventually((python.work / "read").exists)
    native.execute("update t set n = 2")
    (python.work / "read").unlink()
    result = python.client.result(request)
    assert result["isError"] and "changed while this call had it open" in text(result)
