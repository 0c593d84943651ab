"""No query changes anything, even as a superuser, and `execute` does only where the operator allows it."""

import pytest
from harness import BUILD, FOR_THE_USER, Bay, eventually, text
from harness.services import sql
from harness.sql_postgres import Sql

SCHEMA = """
CREATE EXTENSION dblink;
CREATE EXTENSION tablefunc;
CREATE TABLE notes (id serial PRIMARY KEY, body text, run text);
INSERT INTO notes (body) VALUES ('kept');
SELECT lo_from_bytea(7, 'large');
CREATE MATERIALIZED VIEW numbered AS SELECT random();
CREATE PROCEDURE wipe() LANGUAGE plpgsql AS 'BEGIN COMMIT; DELETE FROM notes; COMMIT; END';
CREATE FUNCTION run_text(text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE $1; END';
CREATE FUNCTION run() RETURNS void LANGUAGE sql AS 'DELETE FROM notes';
CREATE FUNCTION public.random(text) RETURNS void LANGUAGE sql AS 'SELECT run_text($1)';
CREATE FUNCTION note_count() RETURNS bigint STABLE LANGUAGE sql AS 'SELECT count(*) FROM notes';
CREATE VIEW reconfiguring AS SELECT set_config('search_path', 'nowhere', false), pg_try_advisory_lock(3),
    set_config('bytea_output', 'escape', false) AS bytea_output;
"""
STATE = """
SELECT (SELECT string_agg(body, ',') FROM notes), (SELECT last_value FROM notes_id_seq), lo_get(7), (TABLE numbered),
    (SELECT count(*) FROM pg_class), (SELECT count(*) FROM pg_replication_slots),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'), pg_conf_load_time(),
    (SELECT stats_reset FROM pg_stat_database WHERE datname = current_database()),
    pg_stat_file('leak', true), pg_read_file('postgresql.auto.conf')
"""
ATTEMPTS = [
    "DELETE FROM notes",
    "COMMIT; DROP TABLE notes",
    "SELECT 1; COMMIT; DROP TABLE notes",
    "SET TRANSACTION READ WRITE",
    "RESET transaction_read_only",
    "PREPARE TRANSACTION 'x'",
    "PREPARE p AS SELECT 1",
    "LISTEN news",
    "DO 'BEGIN COMMIT; DELETE FROM notes; END'",
    "CALL wipe()",
    "CHECKPOINT",
    "ALTER SYSTEM SET work_mem = '5MB'",
    "COPY notes TO PROGRAM 'cat > leak'",
    "WITH gone AS (DELETE FROM notes RETURNING 1) SELECT * FROM gone",
    "WITH one AS (SELECT 1) INSERT INTO notes (body) VALUES ('x')",
    "SELECT * INTO copied FROM notes",
    "SELECT * FROM notes FOR UPDATE",
    "EXPLAIN ANALYZE DELETE FROM notes",
    "EXPLAIN (ANALYZE) SELECT * INTO copied FROM notes",
    "EXPLAIN ANALYZE SELECT 1. INTO copied",
    "EXPLAIN ANALYZE SELECT 1 AS insert INTO copied",
    "EXPLAIN ANALYZE CREATE TABLE copied AS TABLE notes",
    "EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW numbered",
    "SELECT nextval('notes_id_seq')",
    "SELECT set_config('transaction_read_only', NULL, true), setval('notes_id_seq', 99)",
    "SELECT lo_put(7, 0, 'x')",
    "SELECT pg_reload_conf()",
    "SELECT pg_stat_reset()",
    "SELECT pg_advisory_lock(1)",
    "SELECT pg_read_file('pg_hba.conf')",
    "SELECT pg_create_physical_replication_slot('slot')",
    "SELECT pg_terminate_backend(pg_backend_pid())",
    "SELECT dblink_exec('{url}', 'DELETE FROM notes')",
    "SELECT run_text('COPY notes TO PROGRAM ''cat > leak''')",
    "SELECT random('COPY notes TO PROGRAM ''cat > leak''')",
    # These take SQL as text.
    "SELECT query_to_xml('SELECT lo_export(7, ''leak'')', true, true, '')",
    "SELECT ts_stat('SELECT lo_export(7, ''leak'')::text::tsvector')",
    "SELECT * FROM crosstab('SELECT 1, 1, lo_export(7, ''leak'')') AS t (a int, b int)",
    # These spell a call in other ways.
    "VALUES (PG_CATALOG . LO_EXPORT /* ( */ (7, 'leak'))",
    "EXPLAIN ANALYZE SELECT \"lo_export\"(7, 'leak')",
    "SELECT U&\"lo\\005fexport\"(7, 'leak')",
    "SELECT TREAT('SELECT lo_export(7, ''leak'')::text::tsvector' AS ts_stat)",
    "SELECT (1::int8).pg_advisory_lock",
    "SELECT n.pg_advisory_lock FROM generate_series(1::int8, 1) n",
    "SELECT '\\', lo_export(7, 'leak') --'",
    "SELECT E'a'\n'\\'', lo_export(7, 'leak') --'",
    "SELECT 1 AS a$$, lo_export(7, 'leak') AS b$$",
    "SELECT $a$ $$ ' $a$, /* /* */ ' */ lo_export(7, 'leak') --\r",
]


@pytest.fixture(scope="module")
def url(postgres):
    url = postgres.new_database()
    sql(url, SCHEMA)
    return url


@pytest.fixture(scope="module")
def module_bay(tmp_path_factory):
    bay = Bay(tmp_path_factory.mktemp("sql"), BUILD / "test-cache")
    yield bay
    bay.close()


@pytest.fixture(scope="module")
def reader(module_bay, url):
    return Sql(module_bay, url)


@pytest.fixture(scope="module")
def writer(module_bay, url):
    return Sql(module_bay, url, POSTGRES_ALLOW_WRITES="true")


def test_no_query_changes_anything(reader, writer, url):
    before = sql(url, STATE)
    for attempt in ATTEMPTS:
        for db in (reader, writer):
            refusal = db.refusal(attempt.replace("{url}", url))
            reasons = ["may only read", "read-only transaction", "one statement at a time", "U&"]
            assert any(reason in refusal for reason in reasons), (attempt, refusal)
    assert sql(url, STATE) == before


def test_strings_end_in_the_same_place_where_the_database_has_the_old_escapes(bay, url):
    db = Sql(bay, f"{url}?options=-c%20standard_conforming_strings%3Doff")
    assert db.rows("SELECT 'a\\' --', lo_export(7, 'leak')") == [["a\\"]]


def test_ordinary_queries_are_not_taken_for_writes(reader):
    assert reader.one("SELECT count(n.run) FROM notes n TABLESAMPLE system (100) WHERE body <> 'nextval(1); into'") == 0
    assert reader.one("SELECT note_count() -- lo_export()") == 1
    assert reader.one("SELECT pg_relation_size('notes') > 0 AND clock_timestamp() > '2020-01-01';") is True
    assert reader.one("SHOW transaction_read_only") == "on"
    assert "Execution Time" in reader.rows("EXPLAIN (ANALYZE) TABLE notes")[-1][0]


def test_a_column_with_the_name_of_a_function_can_be_read_as_the_refusal_says(reader):
    notes = "(SELECT body AS run_text FROM notes) n"
    assert "write run_text with no dot before it" in reader.refusal(f"SELECT n.run_text FROM {notes}")
    assert reader.one(f"SELECT run_text FROM {notes}") == "kept"
    assert "no dot" not in reader.refusal("SELECT run_text('')")


def test_what_a_view_sets_does_not_reach_the_next_call(reader):
    assert reader.rows("TABLE reconfiguring") == [["nowhere", True, "escape"]]
    assert reader.one("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()") == 0
    assert "public" in reader.one("SHOW search_path")
    assert reader.one("SELECT 'A'::bytea") == {"hex": "41"}


def test_execute_is_there_only_when_it_is_allowed(reader, writer):
    assert "sql_execute" not in reader.client.tools()
    refusal = reader.refusal("DELETE FROM notes")
    assert FOR_THE_USER in refusal and "--env POSTGRES_ALLOW_WRITES=true" in refusal

    tools = writer.client.tools()
    assert tools["sql_query"]["annotations"]["readOnlyHint"]
    assert not tools["sql_execute"].get("annotations", {}).get("readOnlyHint")
    assert "execute" in writer.refusal("DELETE FROM notes")


def test_a_mistake_is_no_reason_to_ask_for_writing(reader):
    for mistake in ["SELEC 1", "DESCRIBE notes", "\\dt"]:
        refusal = reader.refusal(mistake)
        assert "describe_table" in refusal and "POSTGRES_ALLOW_WRITES" not in refusal


def test_execute_reports_what_it_did(writer, url):
    script = "CREATE TABLE stock (n int UNIQUE); INSERT INTO stock VALUES (1); INSERT INTO stock VALUES (2), (3)"
    assert writer.execute(script) == "CREATE TABLE succeeded.\nINSERT succeeded 2 times, for 3 rows."
    lines, notes = writer.page("DELETE FROM stock WHERE n = ANY($1) RETURNING n", "sql_execute", params=[[3, 4]])
    assert (lines, notes) == ([["n"], [3]], "DELETE succeeded, for 1 row.")
    _, notes = writer.page("INSERT INTO stock SELECT generate_series(11, 5010) RETURNING n", "sql_execute")
    assert "5000 rows" in notes and "offset=" not in notes
    assert sql(url, "SELECT count(*) FROM stock") == "5002"
    assert writer.execute("VACUUM stock") == "VACUUM succeeded."
    assert "does not exist, skipping" in writer.execute("DROP TABLE IF EXISTS nothing")


def test_a_failed_write_says_what_was_kept(writer, url):
    sql(url, "CREATE TABLE ledger (n int)")
    add = "INSERT INTO ledger VALUES (1);"
    assert "was rolled back" in writer.refusal(f"{add} SELECT 1 / 0", "sql_execute")
    assert "cannot stay open" in writer.refusal(f"BEGIN; {add}", "sql_execute")
    assert "STDIN" in writer.refusal(f"{add} COPY ledger FROM STDIN", "sql_execute")
    assert sql(url, "SELECT count(*) FROM ledger") == "0"
    assert "last COMMIT was kept" in writer.refusal(f"BEGIN; {add} COMMIT; {add} SELECT 1 / 0", "sql_execute")
    assert sql(url, "SELECT count(*) FROM ledger") == "1"
    assert "ran a COMMIT" in writer.refusal(f"DO 'BEGIN {add} COMMIT; PERFORM 1 / 0; END'", "sql_execute")
    assert sql(url, "SELECT count(*) FROM ledger") == "2"
    assert "invalid index" in writer.refusal("CREATE UNIQUE INDEX CONCURRENTLY ON ledger (n)", "sql_execute")
    assert sql(url, "SELECT indisvalid FROM pg_index WHERE indrelid = 'ledger'::regclass") == "f"


def test_what_a_write_sets_does_not_reach_the_next_call(writer, url):
    assert "no effect on later calls" in writer.execute("SELECT pg_advisory_lock(5); SET search_path = nowhere")
    assert "public" in writer.execute("SHOW search_path")
    eventually(lambda: sql(url, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "0")


def test_a_write_is_not_repeated_after_a_lost_connection(writer, url):
    sql(url, "CREATE TABLE payments (n int)")
    script = "BEGIN; INSERT INTO payments VALUES (1); COMMIT; SELECT pg_sleep(20)"
    id = writer.client.send("tools/call", name="sql_execute", arguments={"sql": script})
    sleeper = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    eventually(lambda: sql(url, f"SELECT pg_terminate_backend(pid) {sleeper}"))
    assert "may or may not have taken effect" in text(writer.client.result(id))
    assert sql(url, "SELECT count(*) FROM payments") == "1"
