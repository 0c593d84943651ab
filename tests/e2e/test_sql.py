"""The sql plugin on SQLite files: its results beside the real SQLite's, its limits and its errors."""

import json
import random
import re
import struct

import pytest
from harness import text
from harness.sql import Sql

SHOP = """
    CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE, details TEXT, photo BLOB);
    CREATE TABLE "order"(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        customer INTEGER REFERENCES customers(id),
        "unit price" REAL CHECK ("unit price" > 0), -- in euros
        placed TEXT DEFAULT CURRENT_DATE,
        doubled AS ("unit price" * 2)
    );
    CREATE INDEX by_customer ON "order"(customer);
    CREATE TABLE tags(tag TEXT PRIMARY KEY, weight) WITHOUT ROWID;
    CREATE VIEW regulars AS SELECT name FROM customers WHERE name != "nobody";
    CREATE VIRTUAL TABLE notes USING fts5(body);
    CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
    WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 300)
    INSERT INTO customers SELECT i, 'Zoë ' || i, json_object('tier', i % 3), iif(i % 50, NULL, randomblob(9000)) FROM n;
    INSERT INTO "order"(customer, "unit price", placed)
    SELECT a.id, (a.id * b.id % 97 + 1) / 4.0, date('2024-01-01', b.id || ' days')
    FROM customers a, customers b WHERE b.id < 9;
    INSERT INTO tags VALUES ('a', 1), ('b', 2.5), ('c', 'x'), ('d', NULL);
    INSERT INTO notes VALUES ('the quick fox'), ('a slow dog');
    INSERT INTO boxes VALUES (1, 0, 10), (2, 20, 30);
"""

QUERIES = """
SELECT * FROM "order"
SELECT * FROM customers WHERE photo IS NOT NULL
SELECT *, typeof(weight) FROM tags
SELECT name, count(*), sum("unit price") FROM customers c JOIN "order" o ON o.customer = c.id GROUP BY 1 ORDER BY 3, 1
SELECT id, rank() OVER (PARTITION BY customer ORDER BY "unit price", id) FROM "order" WHERE customer < 9 ORDER BY id
SELECT details ->> 'tier', count(*) FROM customers GROUP BY 1
SELECT strftime('%Y-%W', placed), round(avg("unit price"), 3), sqrt(16), pow(2, 10) FROM "order" GROUP BY 1
SELECT highlight(notes, 0, '<', '>') FROM notes WHERE notes MATCH 'fox'
SELECT id FROM boxes WHERE low <= 5 AND high >= 5
SELECT count(*) FROM regulars WHERE "name" LIKE 'zoë 1%'
SELECT name FROM sqlite_master ORDER BY 1
PRAGMA foreign_key_list("order")
PRAGMA user_version
PRAGMA journal_mode
SELECT * FROM pragma_journal_mode
SELECT * FROM customers WHERE 0; -- nothing
"""

ENDLESS = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n)"


@pytest.fixture(scope="module")
def shop(sql):
    return sql.database("shop.db", SHOP)


@pytest.mark.parametrize(
    "settings", ["", "PRAGMA page_size=65536; PRAGMA encoding='UTF-16be'; PRAGMA journal_mode=WAL;"]
)
def test_it_gives_what_the_real_sqlite_gives(sql, settings):
    name = sql.database(f"compared {len(settings)}", settings + SHOP)
    for query in QUERIES.strip().splitlines():
        assert repr(sql.rows(query, name)) == repr(sql.real_rows(query, name)), query


def test_values_stay_exact_and_apart(sql):
    cells = "9223372036854775807, 1.0, 0.1 + 0.2, -9e999, NULL, '', 'NULL', '1', 'a' || char(10, 0, 34), x'', x'00ff'"
    result, _ = sql.call("query", sql=f"SELECT {cells}, CAST(x'41ff' AS TEXT)")
    assert result.splitlines()[1] == (
        '[9223372036854775807,1.0,0.30000000000000004,{"number":"-Infinity"},null,"","NULL","1","a\\n\\u0000\\"",'
        '{"hex":""},{"hex":"00ff"},{"text_as_hex":"41ff"}]'
    )
    assert sql.page("SELECT 1 AS a, 2 AS a") == (["a", "a"], [[1, 2]], "")


def test_parameters_come_back_as_they_were_sent(sql):
    generator = random.Random(1)
    floats = [struct.unpack("d", struct.pack("Q", generator.getrandbits(62)))[0] for _ in range(200)]
    values = [2**63 - 1, -(2**63), None, "'; DROP TABLE t; --", "é\0", {"hex": "00ff"}, {"number": "Infinity"}, *floats]
    assert sql.rows(f"SELECT {','.join('?' * len(values))}", params=values) == [values]
    assert sql.rows("SELECT $2, $1, $2", params=["a", True]) == [[1, "a", 1]]
    assert sql.value("SELECT ?", params=[2**70]) == str(2**70)
    assert sql.value("SELECT sum(value) FROM json_each(?)", params=[[1, 2]]) == 3
    assert "takes 2 parameters, and params has 1" in sql.failure("SELECT ?, ?", params=[1])
    assert "takes 0 parameters, and params has 1" in sql.failure("SELECT 1", params=[1])


def test_regexp_finds_what_pythons_does(sql, shop):
    names = [name for [name] in sql.real_rows("SELECT name FROM customers", shop)]
    for pattern in [r"^Zo. \d$", "(?i)zoë (12|7)0", "ë 29[^1-8]"]:
        found = sql.rows("SELECT name FROM customers WHERE name REGEXP ?", shop, params=[pattern])
        assert found == [[name] for name in names if re.search(pattern, name)] != []
    assert sql.rows("SELECT NULL REGEXP 'a', 120 REGEXP '0$', 'a' NOT REGEXP 'a'") == [[None, 1, 0]]
    assert sql.rows("SELECT 'a' REGEXP column1 FROM (VALUES ('a'), ('b'))") == [[1], [0]]
    assert "REGEXP cannot use '(a'" in sql.failure("SELECT 'a' REGEXP '(a'")


def test_a_symlink_that_is_not_followed_is_named_as_the_cause(bay):
    sql = Sql(bay)
    (bay.folder / "outside.csv").write_text("n\n1\n")
    for name, target in [("relative.csv", "../outside.csv"), ("absolute.csv", bay.folder / "outside.csv")]:
        (sql.folder / name).symlink_to(target)
        assert "Name the file that it leads to" in sql.failure("SELECT 1", name)


def test_tables_are_listed_and_described(sql, shop):
    assert sql.call("list_tables", files=[shop])[0].splitlines()[:6] == [
        "virtual table boxes(id INT, low REAL, high REAL)",
        "customers(id INTEGER, name TEXT, details TEXT, photo BLOB)",
        "virtual table notes(body)",
        '"order"(id INTEGER, customer INTEGER, "unit price" REAL, placed TEXT, doubled)',
        "view regulars(name TEXT)",
        "tags(tag TEXT, weight)",
    ]
    for spelling in ["ORDER", '"order"', 'main."order"']:
        description, _ = sql.call("describe_table", table=spelling, files=[shop])
        assert "REFERENCES customers(id)" in description and "in euros" in description and "by_customer" in description
    assert "The tables are: customers, " in sql.client.failure("describe_table", table="customer", files=[shop])


def test_no_statement_writes_anything(sql):
    name = sql.database("kept.db", f"PRAGMA journal_mode=WAL; {SHOP}")
    before = {file: file.read_bytes() for file in sql.folder.iterdir()}
    for statement in [
        "DELETE FROM tags",
        "WITH x AS (SELECT 1) INSERT INTO tags VALUES ('e', 1) RETURNING tag",
        "CREATE TEMP TABLE t(a)",
        "INSERT INTO notes(notes) VALUES ('optimize')",
        f"ATTACH '{sql.folder}/new.db' AS new",
        f"VACUUM INTO '{sql.folder}/copy.db'",
        "PRAGMA user_version=5",
        "PRAGMA journal_mode=DELETE",
        "PRAGMA wal_checkpoint",
        "PRAGMA hard_heap_limit=1",
        "BEGIN",
        "ANALYZE",
    ]:
        assert "Files are only read" in sql.failure(statement, name), statement
    assert "one statement" in sql.failure("SELECT 1; DROP TABLE tags", name)
    assert "NUL" in sql.failure("SELECT * FROM tags\0 WHERE 0", name)
    assert sql.value("SELECT count(*) FROM tags", name) == 4
    assert {file: file.read_bytes() for file in sql.folder.iterdir()} == before
    assert {name: tool["annotations"]["readOnlyHint"] for name, tool in sql.client.tools().items()} == {
        "list_tables": True,
        "describe_table": True,
        "query": True,
    }


def test_an_error_names_what_exists(sql, shop):
    assert "The tables are: customers, " in sql.failure("SELECT * FROM customer", shop)
    assert "customers has: name, " in sql.failure("SELECT c.nmae FROM customers c", shop)
    assert "customers has: name, " in sql.failure('SELECT "nmae" FROM customers', shop)
    assert "nmae" in sql.failure('SELECT (SELECT count(*) FROM regulars), "nmae" FROM customers', shop)
    assert "syntax error, at: FORM x y" in sql.failure("SELECT 1 a FORM x y")
    assert "no statement" in sql.failure("-- nothing")
    assert "shop.db" in sql.failure("SELECT * FROM customers")
    assert "shop.db" in sql.client.failure("list_tables")
    assert re.search("no such file.*: shop.db", sql.failure("SELECT 1", "shops.db"))
    assert re.search("is a folder.*shop.db", sql.failure("SELECT 1", str(sql.folder)))
    assert "--read" in sql.failure("SELECT 1", str(sql.folder.parent / "other/shop.db"))
    assert len(sql.failure(f"SELECT {'x' * 100_000} FROM customers", shop)) < 1000


def test_a_file_that_is_no_whole_database_is_refused(sql, shop):
    whole = (sql.folder / shop).read_bytes()
    (sql.folder / "secret.db").write_bytes(random.Random(1).randbytes(8192))
    assert "encrypted" in sql.failure("SELECT 1", "secret.db")
    (sql.folder / "half.db").write_bytes(whole[: len(whole) // 2])
    assert "damaged or cut off" in sql.failure("SELECT count(*) FROM customers", "half.db")
    assert sql.call("list_tables", files=[sql.file("empty.db", "")]) == ("There are no tables.", "")

    (sql.folder / "latin.db").write_bytes(whole.replace(b"weight", b"weig\xe9t"))
    assert "is not UTF-8" in sql.failure("SELECT * FROM tags", "latin.db")
    assert sql.value("SELECT min(tag) FROM tags", "latin.db") == "a"


def test_several_databases_are_joined_by_their_names(sql, shop):
    old = sql.database("old shop.db", "CREATE TABLE tags(tag); INSERT INTO tags VALUES ('a'), ('z')")
    _, rows, notes = sql.page("SELECT tag FROM old_shop.tags EXCEPT SELECT tag FROM tags", shop, old)
    assert rows == [["z"]] and "tags is the first of main.tags, old_shop.tags" in notes
    assert "old_shop.tags(tag)" in sql.call("list_tables", files=[shop, old])[0]


def test_a_result_keeps_to_the_budget_and_says_how_to_get_the_rest(sql):
    _, rows, notes = sql.page(f"{ENDLESS} SELECT i FROM n")
    assert len(rows) == 1799 and "offset=1799" in notes
    assert sql.rows(f"{ENDLESS} SELECT i, printf('%.500c', 'x') FROM n LIMIT 200") == [
        [i + 1, "x" * 500] for i in range(200)
    ]
    assert "The result has 1 rows" in sql.page("SELECT 1", offset=5)[2]

    huge = "é\n" * 20_000
    rest = ""
    while isinstance(cell := sql.value("SELECT substr(?, ? + 1)", params=[huge, len(rest)]), dict):
        assert cell["length"] == len(huge) - len(rest) and cell["shown"] == len(cell["start"])
        rest += cell["start"]
    assert rest + cell == huge
    result, notes = sql.call("query", sql="SELECT 7, zeroblob(5000000), 'end'")
    assert len(result.encode()) <= 36_000 and "substr" in notes
    assert json.loads(result.splitlines()[1])[::2] == [7, "end"]


def test_a_long_list_of_tables_comes_in_pages(sql):
    names = [f"table_with_a_rather_long_name_{number:04}" for number in range(1200)]
    name = sql.database("many.db", f"BEGIN; {''.join(f'CREATE TABLE {name}(a);' for name in names)} COMMIT")
    first, notes = sql.call("list_tables", files=[name])
    second, _ = sql.call("list_tables", files=[name], offset=int(re.search(r"offset=(\d+)", notes)[1]))
    *listed, last = f"{first}\n{second}".splitlines()
    assert listed == names and "describe_table" in last


def test_a_deeply_nested_statement_does_not_end_the_instance(sql):
    assert sql.value(f"SELECT {'+'.join('1' * 999)}") == 999
    assert "too large" in sql.failure(f"SELECT {'+'.join('1' * 5000)}")
    assert "restarted" not in text(sql.client.call("query", sql="SELECT 1"))


def test_a_large_sort_spills_to_the_temporary_folder(bay):
    sql = Sql(bay, "limits.temporary = '24MiB'")
    values = f"{ENDLESS} SELECT randomblob(50000) AS value FROM n LIMIT ?"
    sort = f"SELECT count(*) FROM (SELECT value FROM ({values}) GROUP BY value)"
    assert "temporary folder takes no more" in sql.failure(sort, params=[2_200])
    assert sql.value(sort, params=[1_450]) == 1_450


def test_an_endless_query_is_stopped_and_the_instance_lives_on(bay):
    sql = Sql(bay, "limits.timeout = '2s'")
    endless = f"{ENDLESS} SELECT count(*) FROM n"
    assert "check that each join has a condition" in sql.failure(endless)
    running = sql.client.send("tools/call", name="query", arguments={"sql": endless})
    sql.client.notify("notifications/cancelled", requestId=running)
    assert sql.page("SELECT 1") == (["1"], [[1]], "")
