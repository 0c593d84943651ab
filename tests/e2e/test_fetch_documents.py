"""The fetch plugin on PDF, Word and Excel files."""

import re

import docx
import openpyxl
import pytest
from harness.documents import saved, zipped
from harness.pages import TRUNCATED, Site
from reportlab.pdfgen.canvas import Canvas

# Servers name all sorts of types for a download.
DOWNLOAD = {"content-type": "application/octet-stream"}


@pytest.fixture
def site(bay, mock):
    return Site(bay, mock)


def pdf(pages, **options):
    def save(file):
        canvas = Canvas(file, **options)
        for line in pages:
            canvas.drawString(72, 720, line)
            canvas.showPage()
        canvas.save()

    return saved(save)


def test_each_kind_of_document_comes_as_text(site):
    word = docx.Document()
    word.add_paragraph("Sow the café's beds")
    excel = openpyxl.Workbook()
    excel.active.append(["Sow the café's beds", 25])
    for document in (pdf(["Sow the café's beds"]), saved(word.save), saved(excel.save)):
        for headers in (DOWNLOAD, {"content-type": "text/html"}):
            assert "Sow the café's beds" in site.read(document, headers)


def test_the_parts_of_a_long_pdf_add_up_to_its_text(site):
    document = pdf(f"Entry {number} of the diary" for number in range(60))
    whole = site.read(document, DOWNLOAD)
    assert re.findall(r"Entry (\d+)", whole) == [str(number) for number in range(60)]
    parts = [site.read(document, DOWNLOAD, max_length=97)]
    while more := TRUNCATED.search(parts[-1]):
        parts.append(site.read(document, DOWNLOAD, max_length=97, start_index=int(more[1])))
    assert "".join(TRUNCATED.sub("", part) for part in parts) == whole


def test_a_document_that_cannot_be_read_says_why(site):
    assert "encrypted" in site.refusal(pdf(["Secret"], encrypt="password"), DOWNLOAD)
    assert "ZIP" in site.refusal(zipped({"notes.txt": "a"}), DOWNLOAD)
