"""The sql plugin's results from PostgreSQL, beside psql's."""

import subprocess

import pytest
from harness import BUILD, Bay, eventually
from harness.services import program, sql
from harness.sql_postgres import Digits, Sql, as_psql_prints, pgbouncer, psql_rows

SCHEMA = """
CREATE TYPE mood AS ENUM ('sad', 'it''s fine');
CREATE TABLE people (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email text NOT NULL UNIQUE CHECK (email <> ''),
    mood mood DEFAULT 'sad',
    gone int,
    doubled bigint GENERATED ALWAYS AS (id * 2) STORED
);
ALTER TABLE people DROP gone;
COMMENT ON TABLE people IS 'Who we know';
COMMENT ON COLUMN people.email IS 'In lower case';
CREATE INDEX by_mood ON people (mood) WHERE id > 5;
CREATE SCHEMA "Shop";
CREATE TABLE "Shop"."Order Items" ("Unit Price" numeric(8, 2), buyer bigint REFERENCES people);
CREATE VIEW sad_people AS SELECT email FROM people WHERE mood = 'sad';
CREATE TABLE events (day date) PARTITION BY RANGE (day);
CREATE TABLE events_2020 PARTITION OF events FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
CREATE USER clerk;
GRANT SELECT ON sad_people TO clerk;
"""
AWKWARD_VALUES = r"""
SELECT 9223372036854775807, 123456789012345678901234567890.123456789012345678900, 0.1::float8 + 0.2, 1e-45::float4,
    'NaN'::numeric, '-Infinity'::float8, 12.5::money, '2020-02-29 23:59:59.999999+05:45'::timestamptz,
    '0044-03-15 BC'::date, 'infinity'::timestamp, '1 year -2 days 00:00:00.000001'::interval, '12:00+03'::timetz,
    NULL, '', 'null', '\x00ff'::bytea, ARRAY['a,b', NULL, 'NULL'], '{"n": 1.000000000000000000001, "n": 2}'::json,
    E'é\n"\\ 😀', true, int8range(1, 5), ROW(1, 'a b'), '::1/64'::inet, B'101', 'ab'::char(4)
"""
RUNNING = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"


@pytest.fixture(scope="module")
def url(postgres):
    url = postgres.new_database()
    sql(url, SCHEMA)
    subprocess.run([program("pgbench"), "--initialize", "--quiet", "--no-vacuum", url], check=True, capture_output=True)
    return url


@pytest.fixture(scope="module")
def db(url, tmp_path_factory):
    bay = Bay(tmp_path_factory.mktemp("sql"), BUILD / "test-cache")
    yield Sql(bay, url)
    bay.close()


@pytest.mark.parametrize(
    "query",
    [
        AWKWARD_VALUES,
        "SELECT * FROM pg_type ORDER BY oid",
        "SELECT * FROM pg_proc WHERE oid::int % 8 = 0 ORDER BY oid",
        "SELECT * FROM pg_timezone_abbrevs ORDER BY 1",
        "SELECT * FROM information_schema.sql_features ORDER BY 1, 3",
        "SELECT aid % 7, count(*), avg(aid), max(aid / 7::float8), max(filler) FROM pgbench_accounts GROUP BY 1 ORDER BY 1",
        "SELECT a.*, b.* FROM pgbench_accounts a JOIN pgbench_branches b USING (bid) WHERE aid < 900 ORDER BY aid",
        "EXPLAIN DELETE FROM pgbench_accounts WHERE aid = 5",
    ],
    ids=lambda query: query.strip()[:32],
)
def test_every_cell_is_what_psql_prints(db, url, query):
    expected = psql_rows(url, query)
    assert expected
    assert [list(map(as_psql_prints, row)) for row in db.all_rows(query)] == expected


def test_values_that_look_alike_stay_apart(db):
    lines, _ = db.page(r"SELECT 1 AS a, '1' AS a, 1.50, NULL, 'null', true, 't', '\x41'::bytea, 'NaN'::float8")
    assert lines[0][:2] == ["a", "a"]
    assert lines[1] == [1, "1", "1.50", None, "null", True, "t", {"hex": "41"}, {"number": "NaN"}]
    assert isinstance(lines[1][2], Digits)


def test_a_databases_own_settings_neither_round_nor_garble(bay, postgres):
    sql(postgres.url("postgres"), "CREATE DATABASE quaint ENCODING 'LATIN1' TEMPLATE template0")
    settings = [
        "extra_float_digits = -5",
        "bytea_output = escape",
        "datestyle = 'SQL, DMY'",
        "statement_timeout = 7000",
    ]
    sql(postgres.url("quaint"), "".join(f"ALTER DATABASE quaint SET {setting};" for setting in settings))
    row = Sql(bay, postgres.url("quaint")).rows(
        r"SELECT pi(), '\x41'::bytea, '01/02/2020'::date, chr(233), current_setting('statement_timeout')"
    )
    assert row == [["3.141592653589793", {"hex": "41"}, "2020-02-01", "é", "7s"]]


def test_parameters_are_bound(db):
    hostile = "'); DROP TABLE people; --\\"
    assert db.rows("SELECT $1, $2::int8, $3, $4, $5::int", hostile, 2**63 - 1, True, {"hex": "00ff"}, None) == [
        [hostile, 2**63 - 1, True, {"hex": "00ff"}, None]
    ]
    assert db.one("SELECT $1::numeric", 10**40 + 1) == 10**40 + 1
    assert db.rows("SELECT aid FROM pgbench_accounts WHERE aid = ANY($1) ORDER BY 1", [3, 1]) == [[1], [3]]
    assert db.rows("SELECT unnest($1::text[]), $2::jsonb -> 1", ['a",\\', None], [1, 2]) == [
        ['a",\\', "2"],
        [None, "2"],
    ]
    assert "requires 1" in db.refusal("SELECT $1::int")
    assert "0x00" in db.refusal("SELECT $1", params=["a\0b"])


def test_an_error_has_the_servers_hint_and_keeps_the_connection(db):
    backend = db.one("SELECT pg_backend_pid()")
    error = db.refusal("SELECT emial FROM people")
    assert "42703 at character 8" in error and "people.email" in error
    assert "division by zero" in db.refusal("SELECT 1 / (5 - n) FROM generate_series(1, 9) n")
    assert len(db.refusal("SELECT repeat(E'x\\n' || repeat('y', 999), 999)::int")) < 8000
    assert db.one("SELECT pg_backend_pid()") == backend


def test_a_connection_whose_first_query_fails_serves_the_next(bay, url):
    db = Sql(bay, url)
    assert "42601" in db.refusal("SELECT FROM FROM")
    assert db.one("SELECT abs(-2)") == 2


def test_a_huge_result_is_not_fetched(db):
    for cell in ["1", "repeat('x', 30000)"]:
        lines, notes = db.page(f"SELECT generate_series(1, 10000000000), {cell}")
        assert f"offset={len(lines) - 1}" in notes
    [_, [cell]], notes = db.page("SELECT repeat('é', 5000000)")
    assert cell["length"] == 5_000_000 and "substr" in notes
    assert "more than 32 MiB" in db.refusal("SELECT repeat(repeat('x', 1000), 40000)")
    assert db.one("SELECT 1") == 1


def test_a_slow_query_ends_with_its_call(bay, db, url):
    impatient = Sql(bay, url, "limits.timeout = '1500ms'")
    assert "time limit" in impatient.refusal("SELECT pg_sleep(600)")
    assert db.one(RUNNING) == 0
    assert impatient.page("SELECT 1")[1] == ""


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_a_query_ends_when_its_caller_goes(bay, db, url, ending):
    client = Sql(bay, url, "limits.timeout = '10m'").client
    id = client.send("tools/call", name="sql_query", arguments={"sql": "SELECT pg_sleep(600)"})
    eventually(lambda: db.one(RUNNING) == 1)
    if ending == "cancel":
        client.notify("notifications/cancelled", requestId=id)
        assert client.ok("sql_query", sql="SELECT 1 AS n") == '["n"]\n[1]'
    else:
        bay.processes[-1].kill()
    eventually(lambda: db.one(RUNNING) == 0)


def test_a_connection_that_the_server_closed_is_opened_again(db, url):
    backend = db.one("SELECT pg_backend_pid()")
    sql(url, f"SELECT pg_terminate_backend({backend}, 60000)")
    assert db.one("SELECT pg_backend_pid()") != backend


def test_tables_of_every_schema_are_listed(bay, db, url):
    listed = db.client.ok("sql_list_tables")
    for shown in ['"Shop"."Order Items"', '"Unit Price" numeric(8,2)', "sad_people", "pgbench_history", "Partitions"]:
        assert shown in listed
    assert "events_2020" not in listed and "pg_class" not in listed and "gone" not in listed

    listed = Sql(bay, url.replace("test@", "clerk@")).client.ok("sql_list_tables")
    assert "sad_people" in listed and "pgbench" not in listed and "may not read are left out (8)" in listed


def test_a_description_has_keys_indexes_and_comments(db):
    def describe(table):
        return db.client.ok("sql_describe_table", table=table)

    people = describe("PEOPLE")
    for fact in [
        "NOT NULL GENERATED ALWAYS AS IDENTITY",
        "NOT NULL COMMENT 'In lower case'",
        "DEFAULT 'sad'::mood ENUM ('sad', 'it''s fine')",
        "GENERATED ALWAYS AS (id * 2)",
        "COMMENT 'Who we know'",
        "PRIMARY KEY (id)",
        "UNIQUE (email)",
        "CHECK (email <> ''::text)",
        "CREATE INDEX by_mood ON people USING btree (mood) WHERE id > 5",
        'Referenced by "Shop"."Order Items": FOREIGN KEY (buyer) REFERENCES people(id)',
    ]:
        assert fact in people
    assert describe("Order Items") == describe("Shop.Order Items") == describe('"Shop"."Order Items"')
    assert "Partition events_2020 FOR VALUES FROM ('2020-01-01')" in describe("events")
    assert "FROM people" in describe("sad_people")
    assert "relkind" in describe("pg_class")
    assert "The tables: people" in db.client.failure("sql_describe_table", table="peeple'; --")


def test_pgbouncer_can_lend_the_connection_to_others_between_calls(bay, postgres, url):
    with pgbouncer(postgres) as port:
        pooled_url = url.replace(str(postgres.port), str(port))
        pooled = Sql(bay, pooled_url, POSTGRES_ALLOW_WRITES="true")
        state = "SELECT pg_backend_pid(), current_setting('statement_timeout'), current_setting('search_path')"
        before = sql(pooled_url, state)
        assert pooled.one("SELECT count(*) FROM pgbench_tellers WHERE tid = ANY($1)", [1, 2]) == 2
        assert "division by zero" in pooled.refusal("SELECT 1 / 0")
        assert "lo_export" in pooled.refusal("SELECT lo_export(1, 'x')")
        assert "10 rows" in pooled.execute("UPDATE pgbench_tellers SET tbalance = 1; SET search_path = nowhere")
        assert sql(pooled_url, state) == before
        assert pooled.one("SELECT sum(tbalance) FROM pgbench_tellers") == 10

        impatient = Sql(bay, pooled_url, "limits.timeout = '2s'", POSTGRES_ALLOW_WRITES="true")
        slow_write = "UPDATE pgbench_tellers SET tbalance = 2; SELECT pg_sleep(600)"
        assert impatient.refusal(slow_write, "sql_execute")
        eventually(lambda: sql(url, RUNNING) == "0")
        assert pooled.one("SELECT sum(tbalance) FROM pgbench_tellers") == 10
