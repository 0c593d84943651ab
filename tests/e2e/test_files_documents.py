"""`files` reads and searches documents as text, and does not let text destroy them."""

import io
import zipfile

import pytest

LINES = [f"Clause {number} of the contract" for number in range(1, 401)]
OFFICE = "http://schemas.openxmlformats.org"


def pdf(lines):
    """One tall page."""
    drawing = "BT /F 10 Tf 12 TL 50 4900 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 5000] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body = "%PDF-1.4\n"
    table = "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def archive(parts):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as writer:
        for name, part in parts.items():
            writer.writestr(name, part)
    return contents.getvalue()


def docx(lines):
    main = f'<Relationship Id="r" Type="{OFFICE}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
    paragraphs = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in lines)
    return archive(
        {
            "_rels/.rels": f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{main}</Relationships>',
            "word/document.xml": f'<w:document xmlns:w="{OFFICE}/wordprocessingml/2006/main"><w:body>{paragraphs}</w:body></w:document>',
        }
    )


@pytest.fixture(params=[pdf, docx])
def name(request, files):
    name = f"contract.{request.param.__name__}"
    files.plant({name: request.param(LINES)})
    return name


def test_a_document_is_read_in_parts_like_any_text(files, name):
    pages = files.pages("read_text_file", path=name)
    assert len(pages) > 1 and [line for line in "".join(pages).splitlines() if "Clause" in line] == LINES
    assert files.text("read_text_file", path=name, tail=1) == f"{LINES[-1]}\n"
    assert files.call("read_text_file", path=name, encoding="utf-8")[0] == pages[0]
    assert files.call("read_media_file", path=name)[0] == pages[0]
    assert LINES[0] in files.call("read_multiple_files", paths=[name])[0]


def test_a_document_is_searched_once_it_is_asked_for(files, name):
    text, notes = files.call("grep", path=".", pattern="Clause 399")
    assert text == "No matches found" and f"Documents were not searched: {name}." in notes
    for arguments in ({"path": name}, {"path": ".", "glob": "*.{pdf,docx,xlsx}"}):
        number, line = files.text("grep", pattern="Clause 399", **arguments).splitlines()[1].split(":")
        assert line == LINES[398]
        assert files.text("read_text_file", path=name, startLine=int(number), endLine=int(number)) == f"{line}\n"


def test_text_does_not_destroy_a_document(files, name):
    before = (files.root / name).read_bytes()
    assert "would destroy" in files.failure("write_file", path=name, content="Clause 1, mended")
    assert "would destroy" in files.failure("edit_file", path=name, edits=[{"oldText": "400", "newText": "0"}])
    assert (files.root / name).read_bytes() == before


def test_a_pdfs_source_may_replace_a_pdf_and_text_under_an_office_name_gets_a_note(files):
    files.plant({"a.pdf": pdf(["old"])})
    files.text("write_file", path="a.pdf", content=pdf(["new"]).decode())
    assert "new" in files.text("read_text_file", path="a.pdf")
    assert "plain text" in files.call("write_file", path="new.docx", content="text")[1]


def test_another_archive_is_not_taken_for_text(files):
    files.plant({"a.zip": archive({"a.txt": "needle"})})
    assert "not text" in files.failure("read_text_file", path="a.zip")
    assert "Skipped as binary: a.zip." in files.call("grep", path=".", pattern="needle", glob="*")[1]
