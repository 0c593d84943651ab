"""PDFs as text, through `files`."""

import io

import pypdf
import pytest
from harness.documents import Documents, pdf_stream, raw_pdf, saved
from PIL import Image
from pypdf.annotations import Highlight, Link, Text
from pypdf.generic import ArrayObject, FloatObject
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

DAMAGED_PAGE = "[This page is damaged, so some of its text may be missing or wrong.]"


@pytest.fixture
def documents(bay):
    return Documents(bay)


def drawn(*pages):
    """A PDF with a page for each function, which draws on a canvas."""
    canvas = Canvas(io.BytesIO())
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    return canvas.getpdfdata()


def saying(text):
    return lambda canvas: canvas.drawString(72, 700, text)


def typeset(*content):
    return saved(lambda file: SimpleDocTemplate(file).build(list(content)))


def shown(instructions, **options):
    return raw_pdf(b"BT /F 10 Tf 72 700 Td " + instructions + b" ET", **options)


def mapped(characters, widths="/DW 500"):
    """The options for a font in which code 1 is the first of these texts, and so on."""
    pairs = "".join(f"<{code:04X}> <{text.encode('utf-16-be').hex()}>\n" for code, text in enumerate(characters, 1))
    mapping = f"1 begincodespacerange <0000> <FFFF> endcodespacerange {len(characters)} beginbfchar\n{pairs}endbfchar"
    descendant = f"<< /Type /Font /Subtype /CIDFontType2 /BaseFont /Made {widths} >>"
    font = f"/Subtype /Type0 /BaseFont /Made /Encoding /Identity-H /DescendantFonts [{descendant}] /ToUnicode 5 0 R"
    return {"font": font, "more": [pdf_stream(mapping.encode())]}


def test_each_page_is_marked_and_one_without_text_says_why(documents):
    def scan(canvas):
        canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 842)

    def stamped_scan(canvas):
        scan(canvas)
        saying("Received")(canvas)

    assert documents.lines(drawn(saying("Café — “first”"), scan, lambda _: None, stamped_scan)) == [
        "[Page 1 of 4]",
        "Café — “first”",
        "[Page 2 of 4]",
        "[This page has no text, only pictures. If it is a scan, it needs OCR to be read.]",
        "[Page 3 of 4]",
        "[This page has no text. It is empty, or only drawn.]",
        "[Page 4 of 4]",
        "[This page has pictures, which are not read.]",
        "Received",
    ]


@pytest.mark.parametrize(
    "instructions, text",
    [
        (b"[(W)80(ords)-250(b)20(y)-330(gaps)] TJ", "Words by gaps"),
        (b"3 Tc (SPACED OUT) Tj", "SPACED OUT"),
        (b"4 Tc (1234) Tj", "1 2 3 4"),
        (b"(give) Tj 2.5 Tc (na) Tj 0 Tc (name) Tj", "given a name"),
        (b"-2.9 Tw (neg ative) Tj", "negative"),
        (b"(Bold all) Tj 0.3 0 Td (Bold all) Tj", "Bold all"),
        (b"(of\\256ce \\257ow) Tj", "office flow"),
        (b"[(caf)-110(\\302)445(e)] TJ", "café"),
        (b"3 Tr (Under a scan) Tj", "Under a scan"),
        (b"0 1 -1 0 300 300 Tm [(Turned)-300(text)] TJ", "Turned text"),
        (b"(a ) Tj /Span << /ActualText <FEFFD83DDE00> >> BDC (\\001) Tj EMC", "a 😀"),
    ],
)
def test_words_are_as_a_reader_sees_them(documents, instructions, text):
    assert documents.lines(shown(instructions)) == ["[Page 1 of 1]", text]


def test_raised_and_lowered_text_is_marked(documents):
    paragraph = Paragraph("10<super>-12</super> mol of H<sub>2</sub>O", getSampleStyleSheet()["Normal"])
    assert documents.lines(typeset(paragraph))[1:] == ["10^{-12} mol of H_{2}O"]


@pytest.mark.parametrize(
    "font, text",
    [
        (lambda: UnicodeCIDFont("HeiseiMin-W3"), "日本語のテキスト"),
        (lambda: UnicodeCIDFont("HeiseiKakuGo-W5", isVertical=True), "縦書きの文"),
        (lambda: UnicodeCIDFont("STSong-Light"), "简体中文文本"),
        (lambda: UnicodeCIDFont("HYSMyeongJo-Medium"), "한국어 문장"),
        (lambda: TTFont("Vera", "Vera.ttf"), "Łuk, œuvre, 5 €"),
    ],
    ids=["Japanese", "vertical", "Chinese", "Korean", "carried"],
)
def test_other_scripts_and_fonts(documents, font, text):
    font = font()
    pdfmetrics.registerFont(font)

    def draw(canvas):
        canvas.setFont(font.fontName, 12)
        canvas.drawString(72, 700, text)

    assert documents.lines(drawn(draw))[1:] == [text]


def test_hebrew_comes_in_reading_order_and_its_numbers_stay(documents):
    from_the_left = "125 ריחמ"
    codes = "".join(f"{code:04X}" for code in range(1, len(from_the_left) + 1))
    assert documents.lines(shown(f"<{codes}> Tj".encode(), **mapped(from_the_left)))[1:] == ["מחיר 125"]


def test_a_hebrew_line_may_be_drawn_from_its_right_end(documents):
    right_then_left = b"60 0 Td <0001 0002> Tj -20 0 Td <0005 0006 0005> Tj -15 0 Td <0003 0004> Tj"
    assert documents.lines(shown(b"100 0 Td " + right_then_left, **mapped("באדג12")))[1:] == ["אב 121 גד"]


def test_characters_that_a_font_does_not_name_are_counted(documents):
    assert documents.lines(shown(b"<0001 0002 0009 0001> Tj", **mapped(["a", "\ue123"])))[1:] == [
        "[The fonts do not name 2 of this page's characters. Each is shown as �.]",
        "a��a",
    ]
    assert documents.lines(shown(b"/Absent 10 Tf (abc) Tj"))[2] == "���"


def test_a_value_stays_under_its_heading_beside_an_empty_cell(documents):
    rows = [["Item", "Debit", "Credit"], ["Rent", "900.00", ""], ["Salary", "", "2500.00"]]
    heading, rent, salary = documents.lines(typeset(Table(rows, colWidths=120)))[1:]
    assert rent.index("900.00") == heading.index("Debit")
    assert salary.index("2500.00") == heading.index("Credit")


def test_a_table_that_is_drawn_by_columns_is_read_by_rows(documents):
    columns = [["2", "1"], ["Boxes of blue pens", "Stand for a laptop"], ["9.80", "45.00"]]

    def draw(canvas):
        for x, column in zip([72, 150, 400], columns, strict=True):
            for row, text in enumerate(column):
                canvas.drawString(x, 700 - 15 * row, text)

    rows = [" ".join(line.split()) for line in documents.lines(drawn(draw))[1:]]
    assert rows == ["2 Boxes of blue pens 9.80", "1 Stand for a laptop 45.00"]


def test_columns_of_prose_are_read_one_after_the_other(documents):
    lines = [f"This is line {number} of the text" for number in range(6)]

    def draw(canvas):
        for number, line in enumerate(lines):
            canvas.drawString(72 + 250 * (number // 3), 700 - 14 * (number % 3), line)

    assert documents.lines(drawn(draw))[1:] == lines


def test_form_fields_stand_beside_their_labels(documents):
    def draw(canvas):
        for row, label in enumerate(["Name", "Agreed", "Paid", "Size", "Remarks"]):
            canvas.drawString(72, 700 - 40 * row, label)
        form = canvas.acroForm
        form.textfield(name="f1", value="Zoë", x=150, y=695, height=20)
        form.checkbox(name="f2", checked=True, x=150, y=655)
        form.checkbox(name="f3", x=150, y=615)
        form.choice(name="f4", value="L", options=[("Small", "S"), ("Large", "L")], x=150, y=575, height=20)
        form.textfield(name="f5", x=150, y=535, height=20)

    assert [" ".join(line.split()) for line in documents.lines(drawn(draw))[1:]] == [
        "Name [Field f1: Zoë]",
        "Agreed [Field f2: ☒]",
        "Paid [Field f3: ☐]",
        "Size [Field f4: Large]",
        "Remarks [Field f5: (empty)]",
    ]


def test_comments_links_and_attachments_are_told(documents):
    writer = pypdf.PdfWriter(io.BytesIO(drawn(saying("Terms apply"))))
    corners = ArrayObject(FloatObject(number) for number in [108, 712, 140, 712, 108, 697, 140, 697])
    writer.add_annotation(0, Link(rect=(70, 697, 107, 712), url="https://example.com/terms"))
    writer.add_annotation(0, Highlight(rect=(108, 697, 140, 712), quad_points=corners))
    writer.add_annotation(0, Text(rect=(10, 10, 30, 30), text="Проверить", title_bar="Ada"))
    writer.add_attachment("invoice.xml", b"<invoice/>")
    assert documents.lines(saved(writer.write)) == [
        "[This file has attached files, which are not read.]",
        "[Page 1 of 1]",
        "Terms apply",
        '[Link on "Terms": https://example.com/terms]',
        '[Highlight of "apply"]',
        "[Comment by Ada: Проверить]",
    ]


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
def test_encryption_stops_reading_only_if_it_needs_a_password(documents, algorithm):
    def encrypted(password):
        writer = pypdf.PdfWriter(io.BytesIO(drawn(saying("Secret"))))
        writer.encrypt(password, "owner", algorithm=algorithm)
        return saved(writer.write)

    assert documents.lines(encrypted(""))[1:] == ["Secret"]
    assert "it is encrypted" in documents.failure(encrypted("word"))


def test_a_file_that_is_cut_short_or_is_no_pdf_is_refused(documents):
    whole = drawn(saying("One"), saying("Two"))
    for length in [9, len(whole) // 2, len(whole) - 40]:
        assert "damaged or incomplete (its end is missing)" in documents.failure(whole[:length])
    assert "its pages cannot be found" in documents.failure(b"%PDF-1.7\nnothing\n%%EOF")
    assert documents.lines(b"\r\n" + whole + b"<html>added by a server</html>")[-1] == "Two"


def test_damage_inside_a_file_is_told(documents):
    stream = pdf_stream(b"BT /F 10 Tf 72 700 Td (Start) Tj ET" + b" q Q" * 500)
    end = stream.index(b"\nendstream")
    assert DAMAGED_PAGE in documents.lines(raw_pdf(stream[: end - 12] + b"x" * 12 + stream[end:]))
    assert documents.lines(shown(b"(Start) Tj (never closed"))[1:] == [DAMAGED_PAGE, "Start"]
    lost_page = documents.lines(shown(b"(Start) Tj", kids="3 0 R 9 0 R"))
    assert lost_page[0] == "[This file is damaged: only 1 of its 2 pages can be found.]"


def test_a_form_is_read_wherever_it_is_placed_even_inside_itself(documents):
    def with_form(content):
        form = pdf_stream(b"BT /F 10 Tf 72 700 Td (Inner) Tj ET " + content, "/Subtype /Form /BBox [0 0 600 800]")
        return raw_pdf(b"/X Do 1 0 0 1 0 -12 cm /X Do", resources="/XObject << /X 5 0 R >>", more=[form])

    assert documents.lines(with_form(b""))[1:] == ["Inner", "Inner"]
    assert documents.lines(with_form(b"/X Do /X Do /X Do"))[1:] == [DAMAGED_PAGE, "Inner", "Inner"]


def test_a_page_that_unpacks_past_the_limit_is_refused(documents):
    assert "more than 32 MiB" in documents.failure(raw_pdf(b" " * (40 << 20)))


def test_a_thousand_pages_are_read_within_the_default_limits(bay):
    def page(number):
        lines = "".join(
            f"(Line {line} of page {number} has the words that a book would have on it.) '" for line in range(45)
        )
        return pdf_stream(f"BT /F 10 Tf 12 TL 72 750 Td {lines} ET".encode())

    more = []
    for number in range(2, 1001):
        font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
        more += [f"<< /Type /Page /Contents {len(more) + 6} 0 R /Resources << {font} >> >>".encode(), page(number)]
    book = raw_pdf(page(1), more=more, kids=" ".join(f"{number} 0 R" for number in [3, *range(5, 2003, 2)]))
    documents = Documents(bay, budget=None)
    assert documents.lines(book, tail=46)[::45] == [
        "[Page 1000 of 1000]",
        "Line 44 of page 1000 has the words that a book would have on it.",
    ]


def test_reading_in_parts_gives_the_whole_text(bay):
    documents = Documents(bay, budget=1000)
    documents.files.plant({"a.pdf": drawn(*[saying(f"Text of page {number}") for number in range(1, 101)])})
    parts = documents.files.pages("read_text_file", path="a.pdf")
    assert len(parts) > 3
    assert "".join(parts) == "\n".join(f"[Page {number} of 100]\nText of page {number}\n" for number in range(1, 101))
