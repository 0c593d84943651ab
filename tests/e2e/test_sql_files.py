"""The sql plugin on CSV, JSON Lines and Excel files, which Python's own writers make."""

import csv
import datetime
import json
import zipfile
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter
from harness.sql import Sql

HEADER = ["id", "name", "zip", "amount", "day"]
ROWS = [
    [1, 'Zoë "Z" Müller', "01234", 1234.5, "2024-01-31"],
    [2, "Köln, Süd;\nNord", "75001", -20.25, "2024-02-01"],
    [3, "NA", "00501", None, "1999-12-31"],
]


def write(sql, name, contents):
    path = sql.folder / name
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def query(sql, statement, *paths, **options):
    """The names of the columns, the rows, and the notes."""
    return sql.page(statement, *map(str, paths), options={"*": options})


def everything(sql, path, **options):
    return query(sql, f"SELECT * FROM {path.stem}", path, **options)


def refusal(sql, path, columns="*"):
    return sql.failure(f"SELECT {columns} FROM {path.stem}", str(path))


def assert_mentions(message, *parts):
    assert [part for part in parts if part not in message] == [], message


def test_separated_values_come_back_however_they_were_saved(sql):
    ways = [
        ("utf-8", ",", "\n", csv.QUOTE_MINIMAL),
        ("utf-8-sig", ";", "\r\n", csv.QUOTE_ALL),
        ("utf-16", "\t", "\r\n", csv.QUOTE_MINIMAL),
        ("utf-8", "|", "\r", csv.QUOTE_NONNUMERIC),
    ]
    for number, (encoding, separator, line_end, quoting) in enumerate(ways):
        path = sql.folder / f"saved_{number}.csv"
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows([HEADER, *ROWS])
        assert everything(sql, path)[:2] == (HEADER, ROWS)


def test_json_lines_and_an_array_are_tables_that_join(sql):
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    lines = write(sql, "lines.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    array = write(sql, "tags.json", json.dumps([{"id": 2, "more": {"tags": ["a", "b"]}}], indent=2))
    assert everything(sql, lines)[:2] == (HEADER, ROWS)
    joined = "SELECT zip, more ->> '$.tags[1]' FROM lines JOIN tags USING (id)"
    assert query(sql, joined, lines, array)[1] == [["75001", "b"]]


def test_a_report_adds_up_to_its_own_total_and_says_what_was_left_out(sql):
    rows = ["31.01.2024;Köln;1.234,50 €", "01.02.2024;Ulm;-4,25 €"]
    report = "\r\n".join(["Umsätze;;", ";;", "Tag;Ort;Betrag", *rows, "Summe;;1.230,25 €"])
    path = write(sql, "report.csv", report.encode("cp1252"))
    assert_mentions(refusal(sql, path), "line 1", "encoding", "windows-1252")
    _, rows, notes = query(sql, "SELECT sum(Betrag), max(Tag) FROM report", path, encoding="windows-1252")
    assert rows == [[1230.25, "2024-02-01"]]
    assert_mentions(notes, "line 1", "Umsätze", "line 6", "Summe", "decimal comma")


def test_an_ambiguous_column_stops_only_the_queries_that_read_it(sql):
    path = write(sql, "open.csv", "id;day;size\n1;01/02/2024;1.234\n")
    assert query(sql, "SELECT id FROM open", path)[1] == [[1]]
    assert_mentions(refusal(sql, path, "day"), "01/02/2024", "line 2", "date_order")
    assert_mentions(refusal(sql, path, "size"), "1.234", "line 2", "decimal_mark")
    assert everything(sql, path, date_order="mdy", decimal_mark=",")[1] == [[1, "2024-01-02", 1234]]


def test_a_number_column_with_a_word_in_it_is_explained(sql):
    path = write(sql, "scores.csv", "id,score\n1,9\n2,10\n3,absent\n4,n/a\n")
    assert_mentions(query(sql, "SELECT max(score) FROM scores", path)[2], "absent", "line 4", "null_values")
    assert query(sql, "SELECT max(score), count(score) FROM scores", path, null_values=["absent"])[1] == [[10, 2]]


def test_long_numbers_keep_their_digits_and_their_order(sql):
    numbers = ["100000000000000000000.01", "9.5", "99999999999999999999"]
    path = write(sql, "long.csv", "\n".join(["n", *numbers]))
    assert query(sql, "SELECT n FROM long ORDER BY n", path)[1] == [[n] for n in sorted(numbers, key=Decimal)]


def test_a_file_larger_than_the_instances_memory_is_read(bay):
    sql = Sql(bay, "limits.memory = '32MiB'")
    path = write(sql, "large.csv", "id,padded\n" + "".join(f"{n},{' ' * 1000}x\n" for n in range(40_000)))
    assert query(sql, "SELECT sum(id) FROM large", path)[1] == [[sum(range(40_000))]]


@pytest.mark.parametrize("counts_from_1904", [False, True])
def test_the_cells_of_a_workbook(sql, counts_from_1904):
    path = sql.folder / f"cells_{counts_from_1904}.xlsx"
    with xlsxwriter.Workbook(path, {"date_1904": counts_from_1904}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("B1:E1", "Orders", None)
        cells = {
            "day": (datetime.date(2024, 2, 29), "d/m/yy"),
            "moment": (datetime.datetime(2024, 2, 29, 13, 5, 9), "d/m/yy h:mm"),
            "time": (datetime.time(9, 5), "h:mm AM/PM"),
            "zip": (501, "00000"),
            "share": (0.125, "0%"),
            "price": (1.234, "$#,##0.00"),
            "paid": (True, "General"),
        }
        sheet.write_row("B3", [*cells, "twice", "ratio"])
        for column, (value, code) in enumerate(cells.values(), 1):
            sheet.write(3, column, value, workbook.add_format({"num_format": code}))
        sheet.write_formula("I4", "=G4*2", None, 2.468)
        sheet.write_formula("J4", "=1/0", None, "#DIV/0!")
        sheet.write("J5", 3)
    names, rows, notes = everything(sql, path)
    assert names == [*cells, "twice", "ratio"]
    assert rows[0] == ["2024-02-29", "2024-02-29 13:05:09", "09:05:00", "00501", 0.125, 1.234, 1, 2.468, None]
    assert rows[1] == [None] * 8 + [3]
    assert_mentions(notes, "Orders", "#DIV/0!")


def test_each_sheet_is_a_table_and_merged_labels_fill_their_rows(sql):
    workbook = openpyxl.Workbook()
    sales = workbook.active
    sales.title = "Sales"
    for row in [["region", "amount"], ["North", 1], [None, 2], ["South", 4], ["Total", "=SUM(B2:B4)"]]:
        sales.append(row)
    sales.merge_cells("A2:A3")
    sales.row_dimensions[4].hidden = True
    rates = workbook.create_sheet("Rates")
    rates.sheet_state = "hidden"
    for row in [["region", "rate"], ["North", 10], ["South", 100]]:
        rates.append(row)
    workbook.create_sheet("Empty")
    path = sql.folder / "book.xlsx"
    workbook.save(path)

    assert_mentions(sql.client.ok("list_tables", files=[str(path)]), "Sales", "Rates", "Empty")
    assert "hidden" in sql.client.ok("describe_table", table="Rates", files=[str(path)])
    joined = "SELECT region, sum(amount * rate) FROM Sales JOIN Rates USING (region) GROUP BY 1"
    _, rows, notes = query(sql, joined, path)
    assert rows == [["North", 30], ["South", 400]]
    assert_mentions(notes, "merged", "hidden", "Total")


def test_a_formula_that_was_never_calculated_is_no_zero(sql):
    path = sql.folder / "formulas.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["n", "twice"])
        sheet.write_row("A2", [2, "=A2*2"])
    assert_mentions(refusal(sql, path, "sum(twice)"), "=A2*2", "row 2", "save")
    assert query(sql, "SELECT n FROM formulas", path)[1] == [[2]]


def test_other_formats_are_refused_with_what_to_do(sql):
    directory = "Workbook".encode("utf-16-le").ljust(128, b"\0")
    old = write(sql, "old.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0") + directory)
    assert_mentions(refusal(sql, old), ".xls)", "save it as .xlsx")
    with zipfile.ZipFile(sql.folder / "calc.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", "<content/>")
    assert_mentions(refusal(sql, sql.folder / "calc.ods"), "OpenDocument", "save it as .xlsx")
    assert_mentions(refusal(sql, write(sql, "columns.parquet", b"PAR1\x15\x04")), "Parquet", "CSV")
