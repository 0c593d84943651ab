"""Excel workbooks as text, through `files`."""

import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
import xlwt
from harness.documents import Documents, parts_of, saved, zipped

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def documents(bay):
    return Documents(bay)


def with_openpyxl(cells):
    """A workbook with these values, each of which may be a pair with its format."""
    book = openpyxl.Workbook()
    for address, value in cells.items():
        if isinstance(value, tuple):
            value, book.active[address].number_format = value
        book.active[address] = value
    return saved(book.save)


def with_xlsxwriter(fill, **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, **options}) as book:
        fill(book, book.add_worksheet("Data"))
    return file.getvalue()


def with_rows(rows):
    """A workbook with rows that no library would write."""
    parts = parts_of(with_openpyxl({"A1": "shared"}))
    parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', b"")
    return zipped(parts | {SHEET: f"<worksheet><sheetData>{rows}</sheetData></worksheet>"})


def test_every_value_keeps_its_row_and_column(documents):
    cells = {"A1": "Sales 2026", "A3": "Region", "B3": "Q1", "C3": "Q2", "A4": "North", "C4": 7, "B9": "a|b\nc"}
    assert documents.lines(with_openpyxl(cells)) == [
        "[Sheet 1 of 1: Sheet]",
        "| row | A | B | C |",
        "| 1 | Sales 2026 |",
        "| 3 | Region | Q1 | Q2 |",
        "| 4 | North | | 7 |",
        r"| 9 | | a\|b<br>c |",
    ]


def test_a_far_cell_is_given_by_its_address(documents):
    def fill(_, sheet):
        sheet.write("A1", "near")
        sheet.write_row("ZY1", ["far", "farther"])
        sheet.write("XFD1048576", "last")

    assert documents.lines(with_xlsxwriter(fill))[1:] == [
        "| row | A |",
        "| 1 | near | [ZY1] far | [ZZ1] farther |",
        "| 1048576 | [XFD1048576] last |",
    ]


def test_every_sheet_is_named_and_what_is_hidden_is_marked(documents):
    def fill(book, sheet):
        sheet.write_column("A1", [1, 2])
        sheet.set_row(1, options={"hidden": True})
        sheet.set_column("C:E", options={"hidden": True})
        book.add_worksheet("R&D 日本").hide()
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$A$1:$A$2"})
        book.add_chartsheet("Plot").set_chart(chart)

    assert documents.lines(with_xlsxwriter(fill)) == [
        *["[Sheet 1 of 3: Data]", "[Hidden columns: C to E]", "| row | A |", "| 1 | 1 |", "| 2 (hidden) | 2 |"],
        *["[Sheet 2 of 3, hidden: R&D 日本]", "[This sheet has no values.]"],
        *["[Sheet 3 of 3: Plot]", "[Chart, not read]"],
    ]


def test_values_are_neither_noisy_nor_rounded(documents):
    values = {
        "0.3": 0.1 + 0.2,
        "1234.5678": (1234.5678, "#,##0.00"),
        "7%": (0.07, "0%"),
        "12.345%": (0.12345, "0.0%"),
        "00501": (501, "00000"),
        "007": "007",
        "-$19.90": (-19.9, '"$"#,##0.00;[Red]("$"#,##0.00)'),
        "2500000": (2_500_000, '0.0,,"M"'),
        "123456789012345": 123456789012345,
        "TRUE": True,
        "#DIV/0!": "#DIV/0!",
        "2026-03-04": date(2026, 3, 4),
        "2026-03-04 15:30:00": (datetime(2026, 3, 4, 15, 30), "mm-dd-yy"),
        "09:05:07": time(9, 5, 7),
        "37:30:00": timedelta(hours=37.5),
    }
    book = with_openpyxl({f"A{row}": value for row, value in enumerate(values.values(), 1)})
    assert documents.lines(book)[2:] == [f"| {row} | {text} |" for row, text in enumerate(values, 1)]


def test_a_format_changes_no_numbers_value_or_sign(documents):
    cases = [
        (45000, "CHF 0.00", "45000"),
        (45000, "USD 0", "45000"),
        (45000, "Rs.0.00", "45000"),
        (2500, '0.,"k"', "2500"),
        (1250, '0","00', "1250"),
        (5, "-0.00;0.00", "5.00"),
        (5, '("$"0);"$"0', "$5"),
        (-5, '0.0" (est.)";-0.0" (est.)"', "-5.0 (est.)"),
        (-5, '0" N-m"', "-5 N-m"),
        (-5, "0.00;0.00-", "-5.00"),
        (-100, '0.00 "CR";0.00 "DR"', "100.00 DR"),
        (100, '0.00 "CR";0.00 "DR"', "100.00 CR"),
        (-100, '0;[Red]"loss of "0', "loss of 100"),
        (-100, '0 "up";-0 "down"', "-100 down"),
        (-100, '0 "kg";[Red]0 "kg"', "-100 kg"),
        (-2000, '0,"k CR";0,"k DR"', "-2000"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (7, '"INV-"000', "INV-007"),
        (0.75, "h:00", "18:00:00"),
        (1.5 / 86400, "mm:ss.00", "00:00:01.500"),
    ]
    book = with_openpyxl({f"A{row}": (value, code) for row, (value, code, _) in enumerate(cases, 1)})
    assert documents.lines(book)[2:] == [f"| {row} | {text} |" for row, (_, _, text) in enumerate(cases, 1)]


def test_a_cell_that_is_struck_out_as_a_whole_is_marked(documents):
    def fill(book, sheet):
        struck_out = book.add_format({"font_strikeout": True})
        sheet.write_row("A1", ["Cancelled", 900, ""], struck_out)
        sheet.write_row("A2", ["Rent", 950], book.add_format({"bold": True}))

    assert documents.lines(with_xlsxwriter(fill))[2:] == ["| 1 | ~~Cancelled~~ | ~~900~~ |", "| 2 | Rent | 950 |"]


@pytest.mark.parametrize("counts_from_1904", [False, True])
def test_dates_are_the_same_from_either_epoch(documents, counts_from_1904):
    def fill(book, sheet):
        sheet.write_datetime("A1", datetime(2024, 2, 29), book.add_format({"num_format": 14}))
        sheet.write_datetime("B1", datetime(1999, 12, 31, 23, 59, 59), book.add_format({"num_format": "d.m.yy h:mm"}))

    book = with_xlsxwriter(fill, date_1904=counts_from_1904)
    assert documents.lines(book)[2] == "| 1 | 2024-02-29 | 1999-12-31 23:59:59 |"


def test_a_formula_that_was_never_calculated_is_not_taken_for_its_result(documents):
    def fill(_, sheet):
        sheet.write_formula("A1", "=2+3")
        sheet.write_formula("B1", "=2+4", value=6)

    assert documents.lines(with_openpyxl({"A1": 2, "B1": "=A1*2"}))[2] == "| 1 | 2 | =A1*2 [not calculated] |"
    assert documents.lines(with_xlsxwriter(fill))[2] == "| 1 | =2+3 [stored as 0, but perhaps never calculated] | 6 |"
    calculated = '<c><f>1-1</f><v>0</v></c><c t="str"><f>""</f><v></v></c><c t="e"><f>NA()</f><v>#N/A</v></c>'
    assert documents.lines(with_rows(f"<row>{calculated}</row>"))[2] == "| 1 | 0 | | #N/A |"


def test_what_is_attached_to_cells_follows_them(documents):
    def fill(book, sheet):
        sheet.merge_range("A1:C1", "Title")
        sheet.write_rich_string("A2", "m", book.add_format({"font_script": 1}), "2")
        sheet.write_url("B2", "https://example.com/a#b", string="site")
        sheet.write_comment("A2", "Estimated", {"author": "Ada"})
        sheet.insert_textbox("E5", "Read me\nfirst")
        book.define_name("Area", "=Data!$A$2")

    assert documents.lines(with_xlsxwriter(fill))[2:] == [
        "| 1 | Title |",
        "| 2 | m^{2} | site |",
        "[Merged cells: A1:C1]",
        "[Link at B2: https://example.com/a#b]",
        "[Comment at A2 by Ada: Estimated]",
        *["[Text box: Read me", "first]"],
        "[Name Area: Data!$A$2]",
    ]


def test_cells_as_other_programs_write_them(documents):
    japanese = '<c t="inlineStr"><is><t>東京</t><rPh><t>トウキョウ</t></rPh></is></c>'
    rows = f'<row r="2">{japanese}<c><v>9007199254740993</v></c></row><row><c r="B3"><v>2</v></c><c r="A3"><v>1</v></c></row>'
    assert documents.lines(with_rows(rows))[2:] == ["| 2 | 東京 | 9007199254740993 |", "| 3 | | 2 | [A3] 1 |"]
    assert "refers to a text that is missing" in documents.failure(with_rows('<row><c t="s"><v>5</v></c></row>'))


def test_every_column_has_its_letter_in_a_sheet_that_does_not_state_its_size(documents):
    rows = "<row><c><v>1</v></c></row>" + "<row><c><v>2</v></c><c><v>3</v></c></row>" * 2
    assert documents.lines(with_rows(rows))[1:] == [
        *["| row | A |", "| 1 | 1 |"],
        *["| row | A | B |", "| 2 | 2 | 3 |", "| 3 | 2 | 3 |"],
    ]


def test_no_cell_of_an_uncalculated_array_formula_is_a_bare_zero(documents):
    def fill(_, sheet):
        sheet.write_array_formula("A1:B2", "{=D1:E2*2}")
        sheet.write("C2", 0)
        sheet.write("A3", 0)

    doubt = "[stored as 0, but perhaps never calculated]"
    later = f"=(part of the array formula in A1) {doubt}"
    assert documents.lines(with_xlsxwriter(fill))[2:] == [
        f"| 1 | =D1:E2*2 {doubt} | {later} |",
        f"| 2 | {later} | {later} | 0 |",
        "| 3 | 0 |",
    ]


def test_the_old_format_is_named(documents):
    book = xlwt.Workbook()
    book.add_sheet("Old").write(0, 0, 1)
    assert "old format (.xls), which cannot be read as text; save it as .xlsx" in documents.failure(saved(book.save))


def test_a_hundred_thousand_rows_are_read_within_the_default_limits(bay):
    def row(number):
        numbers = "".join(f'<c r="{column}{number}"><v>{number}.5</v></c>' for column in "BCDEFGH")
        return f'<row r="{number}"><c r="A{number}" t="inlineStr"><is><t>Item {number}</t></is></c>{numbers}</row>'

    book = with_rows("".join(row(number) for number in range(1, 100_001)))
    assert Documents(bay, budget=None).lines(book, tail=1) == ["| 100000 | Item 100000 |" + " 100000.5 |" * 7]


def test_reading_in_parts_gives_the_whole_text(bay):
    def fill(book, sheet):
        sheet.write_column("A1", range(1, 201))
        book.add_worksheet("More").write("A1", "end")

    documents = Documents(bay, budget=1000)
    documents.files.plant({"a.xlsx": with_xlsxwriter(fill)})
    parts = documents.files.pages("read_text_file", path="a.xlsx")
    rows = "".join(f"| {number} | {number} |\n" for number in range(1, 201))
    assert len(parts) > 3
    assert (
        "".join(parts) == f"[Sheet 1 of 2: Data]\n| row | A |\n{rows}\n[Sheet 2 of 2: More]\n| row | A |\n| 1 | end |\n"
    )
