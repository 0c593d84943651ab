"""Word documents as text, through `files`."""

import io
import zipfile

import docx
import pytest
from harness.documents import Documents, saved, zipped
from PIL import Image

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
ADDRESS = "https://example.com/?a=1&b=2"


@pytest.fixture
def documents(bay):
    return Documents(bay)


def word_parts(body, **others):
    """The parts of a document with what python-docx cannot write. The link `web` leads to ADDRESS."""

    def relationships(*links):
        return f"<Relationships>{''.join(links)}</Relationships>"

    def link(id, kind, target, more=""):
        return f'<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}" {more}/>'

    web = link("web", "hyperlink", ADDRESS.replace("&", "&amp;"), 'TargetMode="External"')
    return {
        "_rels/.rels": relationships(link("main", "officeDocument", "word/document.xml")),
        "word/_rels/document.xml.rels": relationships(web, *(link(kind, kind, f"{kind}.xml") for kind in others)),
        "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
        **{f"word/{kind}.xml": f"<w:{kind} {NAMESPACES}>{content}</w:{kind}>" for kind, content in others.items()},
    }


def word(body, **others):
    return zipped(word_parts(body, **others))


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*content):
    return f"<w:p>{''.join(content)}</w:p>"


def field(instruction, result, control=""):
    def marker(kind, inside=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{inside}</w:fldChar></w:r>'

    instruction = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    return marker("begin", control) + instruction + marker("separate") + run(result) + marker("end")


def test_a_document_keeps_its_structure(documents):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft 3"
    document.sections[0].footer.paragraphs[0].text = "Confidential"
    document.add_heading("Report", 0)
    document.add_heading("Costs & <risks>", 2)
    sentence = document.add_paragraph("It is 10")
    sentence.add_run("3").font.superscript = True
    sentence.add_run(" g of CO")
    sentence.add_run("2").font.subscript = True
    document.add_comment(sentence.runs, text="Check this", author="Ada")
    for style, text in [("List Number", "First"), ("List Number", "Second"), ("List Bullet", "Aside")]:
        document.add_paragraph(text, style)
    document.add_picture(io.BytesIO(saved(lambda file: Image.new("L", (4, 4)).save(file, "PNG"))))
    assert documents.text(saved(document.save)) == (
        "[Header: Draft 3]\n[Footer: Confidential]\n\n# Report\n\n## Costs & <risks>\n\n"
        "It is 10^{3} g of CO_{2}[Comment 1]\n\n1. First\n2. Second\n- Aside\n\n[Picture, not read]\n\n"
        "[Comment 1 by Ada: Check this]\n"
    )


def test_cells_stay_in_their_columns(documents):
    document = docx.Document()
    table = document.add_table(4, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Wide"
    table.cell(0, 2).text = "Total"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Tall"
    table.cell(1, 2).text = "a|b\nc"
    table.cell(2, 1).text = "7"
    table.cell(3, 1).add_table(1, 2).cell(0, 1).text = "inner"
    assert documents.lines(saved(document.save)) == [
        "| Wide | | Total |",
        r"| Tall | | a\|b<br>c |",
        "| [as above] | 7 | |",
        r"| | \| \| inner \| | |",
    ]


def test_lists_have_the_numbers_that_word_shows(documents):
    def level(number, format, pattern, start=1):
        settings = f'<w:start w:val="{start}"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{pattern}"/>'
        return f'<w:lvl w:ilvl="{number}">{settings}</w:lvl>'

    def item(list, depth, text):
        membership = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list}"/></w:numPr>'
        return paragraph(f"<w:pPr>{membership}</w:pPr>", run(text))

    levels = level(0, "decimal", "§ %1", 4) + level(1, "lowerLetter", "%1(%2)") + level(2, "lowerRoman", "%3.")
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
        f'<w:num w:numId="2"><w:abstractNumId w:val="0"/>{restart}</w:num>'
    )
    places = [(1, 0), (1, 1), (1, 1), (1, 2), (0, 0), (1, 0), (1, 1), (2, 0), (2, 0)]
    assert documents.lines(word("".join(item(*place, "x") for place in places), numbering=numbering)) == [
        *["§ 4 x", "  4(a) x", "  4(b) x", "    i. x", "x"],
        *["§ 5 x", "  5(a) x", "§ 1 x", "§ 2 x"],
    ]


def test_notes_are_numbered_as_they_are_met(documents):
    def note(kind, id, text):
        return f'<w:{kind} w:id="{id}">{paragraph(run(text))}</w:{kind}>'

    def reference(kind, id):
        return f'<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:{kind}Reference w:id="{id}"/></w:r>'

    body = paragraph(run("In 2020"), reference("footnote", 7), reference("footnote", 2), reference("endnote", 2))
    footnotes = note("footnote", 0, "") + note("footnote", 2, "Later") + note("footnote", 7, "Sooner")
    assert documents.lines(word(body, footnotes=footnotes, endnotes=note("endnote", 2, "Last"))) == [
        "In 2020[^1][^2][^end1]",
        "[^1]: Sooner",
        "[^2]: Later",
        "[^end1]: Last",
    ]


TEXT_BOX = f"<w:txbxContent>{paragraph(run('Boxed'))}</w:txbxContent>"
HALF = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
INLINE = {
    "link": (f'<w:hyperlink r:id="web">{run("the ")}{run("site", "<w:b/>")}</w:hyperlink>', f"[the site]({ADDRESS})"),
    "link as a field": (field(' HYPERLINK "https://example.com" ', "here"), "[here](https://example.com)"),
    "other field": (field(r" REF _Ref1 \h ", "Table 2"), "Table 2"),
    "check box": (field("FORMCHECKBOX", "", "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"), "☒"),
    "tracked changes": (
        run("Pay ") + '<w:del w:author="Ada"><w:r><w:delText>30</w:delText></w:r></w:del>'
        f'<w:ins w:author="Bo">{run("6")}</w:ins><w:ins w:author="Bo">{run("0")}</w:ins>',
        "Pay [Deleted by Ada: 30][Inserted by Bo: 60]",
    ),
    "struck and hidden": (
        run("old", "<w:strike/>") + run(" new ", '<w:strike w:val="0"/>') + run("note", "<w:vanish/>"),
        "~~old~~ new [Hidden: note]",
    ),
    "text box, once": (
        f"<w:r><mc:AlternateContent><mc:Choice><w:drawing>{TEXT_BOX}</w:drawing></mc:Choice>"
        f"<mc:Fallback><w:pict>{TEXT_BOX}</w:pict></mc:Fallback></mc:AlternateContent></w:r>",
        "[Text box: Boxed]",
    ),
    "symbols": (
        run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g ") + '<w:r><w:sym w:font="Symbol" w:char="F0B3"/>'
        '<w:sym w:font="Wingdings" w:char="F0FC"/><w:sym w:font="Other" w:char="F041"/></w:r>',
        "5 µg ≥✓�",
    ),
    "raised by a distance": (run("10") + run("3", '<w:position w:val="8"/>'), "10^{3}"),
    "equation": (f"{run('x = ')}<m:oMath>{HALF}</m:oMath>", "x = (1)/(2)"),
    "placeholder": (
        f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Your name')}</w:sdtContent></w:sdt>",
        "[Not filled in: Your name]",
    ),
    "breaks": (
        "<w:r><w:t>a</w:t><w:tab/><w:t>b</w:t><w:noBreakHyphen/><w:t>c</w:t><w:br/><w:t>d</w:t></w:r>",
        "a\tb-c\nd",
    ),
    "nothing": ("", "[This document has no text.]"),
}


@pytest.mark.parametrize("case", INLINE)
def test_what_a_paragraph_holds_is_kept(documents, case):
    content, text = INLINE[case]
    assert documents.text(word(paragraph(content))) == f"{text}\n"


def test_reading_in_parts_gives_the_whole_text(bay):
    documents = Documents(bay, budget=1000)
    texts = [f"Paragraph {number}" for number in range(200)]
    documents.files.plant({"a.docx": word("".join(paragraph(run(text)) for text in texts))})
    parts = documents.files.pages("read_text_file", path="a.docx")
    assert len(parts) > 3 and "".join(parts) == "\n\n".join(texts) + "\n"


def test_a_damaged_document_is_refused(documents):
    parts = word_parts(paragraph(run("Pay 100")))
    whole = zipped(parts, zipfile.ZIP_STORED)
    assert "its ZIP directory cannot be read" in documents.failure(whole[:-100])
    assert "checksum" in documents.failure(whole.replace(b"Pay 100", b"Pay 900"))
    assert "ends too soon" in documents.failure(zipped(parts | {"word/document.xml": "<document><body><p>"}))
    assert "unknown entity &made;" in documents.failure(word(paragraph(run("&made;"))))
    for tag in ["w:sdt", "w:smartTag"]:
        assert "nested more than 100 deep" in documents.failure(word(f"<{tag}>" * 50_000 + f"</{tag}>" * 50_000))


def test_a_document_past_a_limit_is_refused(documents):
    def with_spaces(mebibytes):
        content = [b"<document><body><p><r><t>", *[b" " * (1 << 20)] * mebibytes, b"</t></r></p></body></document>"]
        return zipped(word_parts("") | {"word/document.xml": content})

    assert "it unpacks to more than 256 MiB" in documents.failure(with_spaces(257))
    assert "unpacks to more than 32 MiB" in documents.failure(with_spaces(40))
    assert "it is larger than 64 MiB" in documents.failure(word("") + bytes(64 << 20))


def test_a_document_may_use_more_than_half_of_the_limit(documents):
    content = [b"<document><body>", *[b"<p/>".ljust(1 << 20)] * 130, b"<p><r><t>End</t></r></p></body></document>"]
    assert documents.lines(zipped(word_parts("") | {"word/document.xml": content})) == ["End"]


def compound_file(stream):
    """The start of the container of older and of encrypted files, with one entry of its directory."""
    return bytes.fromhex("D0CF11E0A1B11AE1").ljust(1024, b"\0") + stream.encode("utf-16-le").ljust(512, b"\0")


def test_other_formats_are_named(documents):
    assert "old format (.doc), which cannot be read as text; save it as .docx" in documents.failure(
        compound_file("WordDocument")
    )
    assert "it is encrypted" in documents.failure(compound_file("EncryptedPackage"))
    assert "OpenDocument" in documents.failure(zipped({"mimetype": "", "content.xml": ""}))
    assert "PowerPoint" in documents.failure(zipped(word_parts("") | {"word/document.xml": "<presentation/>"}))
    assert "it is a ZIP archive" in documents.failure(zipped({"notes.txt": "text"}))


def test_a_placeholder_is_marked_when_it_is_a_whole_paragraph_or_cell(documents):
    def control(content, properties="<w:showingPlcHdr/>"):
        return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"

    amount = f"<w:p>{run('0.00')}</w:p>"
    cells = (
        control(f"<w:tc>{amount}</w:tc>") + f"<w:tc>{control(amount)}</w:tc>" + control(f"<w:tc>{amount}</w:tc>", "")
    )
    body = control(amount) + control(amount, "") + f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    assert documents.lines(word(body)) == [
        "[Not filled in: 0.00]",
        "0.00",
        "| [Not filled in: 0.00] | [Not filled in: 0.00] | 0.00 |",
    ]
