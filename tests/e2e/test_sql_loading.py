"""The sql plugin on CSV and JSON Lines files: joins, exact numbers, and what it keeps between calls."""

import itertools
import os
import random
import threading
from decimal import Decimal

import pytest
from harness.sql import Sql


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le"])
def test_files_of_each_kind_are_joined(sql, encoding):
    people = sql.database(
        f"people {encoding}.db",
        f"PRAGMA encoding='{encoding}'; CREATE TABLE people(id, name); INSERT INTO people VALUES (1, 'Zoë'), (2, 'Al')",
    )
    sales = sql.file("Sales (EU).csv", "id,item,amount\n1,a,2.5\n1,b,1\n2,a,4\n")
    items = sql.file("items.jsonl", '{"item": "a", "kind": "tea"}\n{"item": "b", "kind": "jam"}\n')
    query = "SELECT name, kind, amount FROM people JOIN sales_eu USING (id) JOIN items USING (item) ORDER BY 3"
    assert sql.rows(query, sales, people, items) == [["Zoë", "jam", 1], ["Zoë", "tea", 2.5], ["Al", "tea", 4]]
    assert sql.call("list_tables", files=[sales, people])[0].splitlines() == [
        "people(id, name)",
        "Sales_EU(id INTEGER, item TEXT, amount REAL)",
    ]
    assert "It has 3 rows" in sql.call("describe_table", table="sales_eu", files=[sales])[0]
    assert "no such table: items" in sql.failure("SELECT * FROM items", sales)
    assert "Sales_EU has: amount, " in sql.failure('SELECT "amonut" FROM sales_eu', sales)
    assert "Files are only read" in sql.failure("DELETE FROM sales_eu", sales)
    assert "use list_tables" in sql.failure("SELECT * FROM sqlite_master", sales)


def test_a_name_never_stands_for_two_tables(sql):
    stored = sql.database("stored.db", "CREATE TABLE Users(n); INSERT INTO users VALUES (1)")
    loaded = sql.file("users.csv", "n\n2\n")
    assert sql.value("SELECT n FROM users", loaded) == 2
    _, rows, notes = sql.page("SELECT n FROM users", loaded, stored)
    assert rows == [[1]] and "users.csv is users_2" in notes
    assert sql.value("SELECT n FROM users_2", loaded, stored) == 2
    assert 'The tables are: "order"' in sql.failure("SELECT * FROM order", sql.file("order.csv", "n\n3\n"))


def test_money_adds_up_to_the_cent(sql):
    generator = random.Random(1)
    rows = [(row % 40, Decimal(generator.randrange(-9999, 999999)) / 100, row % 7) for row in range(2000)]
    money = sql.file("money.csv", "shop,price,count\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    ours = sql.rows("SELECT sum(price), sum(decimal_mul(price, count)), avg(price) FROM money GROUP BY shop", money)
    for shop, sums in enumerate(ours):
        prices = [price for _, price, _ in rows[shop::40]]
        takings = sum(price * count for _, price, count in rows[shop::40])
        assert [Decimal(repr(each)) for each in sums] == [sum(prices), takings, sum(prices) / 50]
    assert len(ours) == 40

    tenths = sql.file("tenths.csv", "x,label\n0.1,a\n0.2,b\n,c\n0.7,d\n")
    assert sql.rows("SELECT sum(x) OVER (ROWS 1 PRECEDING) FROM tenths", tenths) == [[0.1], [0.3], [0.2], [0.7]]
    assert sql.rows("SELECT sum(x), total(x), avg(x) FROM tenths WHERE 0", tenths) == [[None, 0.0, None]]
    assert '"a" is no number' in sql.failure("SELECT sum(label) FROM tenths", tenths)


def test_numbers_beyond_64_bits_keep_their_digits_and_their_order(sql):
    numbers = ["-5", "9.5", "10", "123456789012345678901.25", "123456789012345678901.26"]
    big = sql.file("big.csv", "amount\n" + "\n".join(reversed(numbers)))
    _, rows, notes = sql.page("SELECT amount FROM big ORDER BY amount", big)
    assert [Decimal(amount) for [amount] in rows] == list(map(Decimal, numbers)) and "decimal_add" in notes
    assert sql.value("SELECT count(*) FROM big WHERE amount > 9.75", big) == 3
    assert sql.value("SELECT count(*) FROM big WHERE amount = ?", big, params=[{"number": numbers[-1]}]) == 1
    assert sql.value("SELECT sum(amount) FROM big", big) == "246913578024691357817.01"
    assert sql.value("SELECT decimal_sub(max(amount), '123456789012345678901') FROM big", big) == 0.26
    assert "decimal_sum" in sql.failure("SELECT sum(amount) FROM big GROUP BY amount ORDER BY 1", big)
    assert "decimal_sum" in sql.failure("SELECT sum(amount) > 1e30 FROM big", big)
    assert sql.value("SELECT sum(amount) FROM big WHERE amount > 10", big) == "246913578024691357802.51"
    assert f"in quotes: '{numbers[-1]}'" in sql.failure(f"SELECT 1 FROM big WHERE amount = {numbers[-1]}", big)
    assert sql.value(f"SELECT count(*) FROM big WHERE amount = '{numbers[-1]}'", big) == 1


def test_a_long_number_is_not_compared_as_text(sql):
    debts = sql.file("debts.csv", "who,owed\na,9\nb,-100000000000000000001\nc,100000000000000000001\nd,10\n")
    for value in ["max(owed)", "coalesce(owed, 0)", "decimal_mul(owed, 2)", "decimal_sum(owed)"]:
        for query, expected in [("HAVING {} > 50", "c"), ("ORDER BY {}", "badc")]:
            query = f"SELECT who FROM debts GROUP BY who {query}"
            assert "compare" in sql.failure(query.format(value), debts)
            assert sql.rows(query.format(f"CAST({value} AS NUMERIC)"), debts) == [[who] for who in expected]
    exactly = "SELECT who FROM debts GROUP BY who ORDER BY max(owed) COLLATE decimal"
    assert sql.rows(exactly, debts) == [[who] for who in "badc"]


def test_a_column_that_could_mean_two_things_needs_an_option(sql):
    visits = sql.file("visits.csv", "day,people\n01/02/2024,3\n03/04/2024,4\n")
    assert sql.value("SELECT sum(people) FROM visits", visits) == 7
    assert 'options={"visits": {...}}' in sql.failure("SELECT min(day) FROM visits", visits)
    for order, day in [("dmy", "2024-02-01"), ("mdy", "2024-01-02")]:
        assert sql.value("SELECT min(day) FROM visits", visits, options={"visits": {"date_order": order}}) == day
    assert "files: visits" in sql.failure("SELECT 1", visits, options={"visit": {"header": False}})


@pytest.mark.parametrize("join", ["JOIN paid USING (day)", 'JOIN paid USING ("Day")', "NATURAL JOIN paid"])
def test_a_join_does_not_compare_a_column_that_could_mean_two_things(sql, join):
    files = sql.file("due.csv", "day,owed\n01/02/2024,3\n"), sql.file("paid.csv", "day,sent\n2024-02-01,2\n")
    query = f"SELECT owed - sent FROM due {join}"
    assert "date_order" in sql.failure(query, *files)
    assert sql.value(query, *files, options={"due": {"date_order": "dmy"}}) == 1


def test_options_for_one_table_add_to_those_for_all(sql):
    scores = sql.file("scores.csv", "day,points\n01/02/2024,-999\n")
    options = {"*": {"null_values": ["-999"], "date_order": "mdy"}, "scores": {"date_order": "dmy"}}
    assert sql.rows("SELECT * FROM scores", scores, options=options) == [["2024-02-01", None]]


def test_an_unreadable_table_fails_only_the_queries_that_use_it(sql):
    (sql.folder / "city.csv").write_bytes("name\nKöln\n".encode("cp1252"))
    files = "city.csv", sql.file("shops.csv", "id,city\n1,Ulm\n")
    assert sql.value("SELECT city FROM shops", *files) == "Ulm"
    for query in ["SELECT * FROM shops, City", "PRAGMA table_info(city)"]:
        assert '{"encoding": "windows-1252"}' in sql.failure(query, *files)


def test_a_change_shows_even_if_the_file_keeps_its_size_and_its_time(sql):
    path = sql.folder / "same.csv"
    for number in range(1, 6):
        path.write_text(f"n\n{number}\n")
        os.utime(path, ns=(10**18, 10**18))
        assert sql.value("SELECT n FROM same", path.name) == number
    path.unlink()
    assert "no such file" in sql.failure("SELECT n FROM same", path.name)


def long_lines(count):
    return "id,body\n" + "".join(f"{row},{'x' * 3000}\n" for row in range(count))


def test_a_file_that_is_larger_than_memory_is_loaded(bay):
    sql = Sql(bay, "limits.memory = '16MiB'\nlimits.timeout = '5m'")
    assert sql.value("SELECT max(id) FROM large", sql.file("large.csv", long_lines(6_000))) == 5_999


def test_tables_of_earlier_calls_make_room(bay):
    sql = Sql(bay, "limits.temporary = '2MiB'")
    files = [sql.file(f"{name}.csv", long_lines(400)) for name in "ab"]
    for name in "aba":
        assert sql.value(f"SELECT count(*) FROM {name}", *files) == 400
    assert "temporary folder takes no more" in sql.failure("SELECT 1 FROM a, b", *files)


def test_a_log_that_keeps_growing_is_read_up_to_a_whole_line(sql):
    path = sql.folder / "events.jsonl"
    numbers = itertools.count(1)
    path.write_text("".join(f'{{"n": {next(numbers)}}}\n' for _ in range(50_000)))
    is_done = threading.Event()

    def append():
        with path.open("ab", buffering=0) as log:
            while not is_done.wait(0.0005):
                log.write(f'{{"n": {next(numbers)}}}\n'.encode())

    writer = threading.Thread(target=append)
    writer.start()
    try:
        for _ in range(2):
            written = path.read_text().count("\n")
            [[count, last]] = sql.rows("SELECT count(*), max(n) FROM events", path.name)
            assert count == last >= written
    finally:
        is_done.set()
        writer.join()
