"""Reads documents through the `files` plugin, and makes those that no library would."""

import io
import zipfile
import zlib

from .files import Files


class Documents:
    def __init__(self, bay, budget=1_000_000):
        self.files = Files(bay, budget)

    def text(self, document, **arguments):
        """The name has no ending, since a document is known by its content."""
        self.files.plant({"document": document})
        return self.files.call("read_text_file", path="document", **arguments)[0]

    def lines(self, document, **arguments):
        """The lines that are not empty."""
        return [line for line in self.text(document, **arguments).splitlines() if line]

    def failure(self, document):
        self.files.plant({"document": document})
        return self.files.failure("read_text_file", path="document")


def saved(save):
    """The bytes that a library's `save` writes."""
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def parts_of(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    """A part is text, bytes, or a list of bytes that would be too large to join."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name, content in parts.items():
            if isinstance(content, list):
                with archive.open(name, "w") as part:
                    part.writelines(content)
            else:
                archive.writestr(name, content)
    return file.getvalue()


def pdf_stream(content, entries=""):
    packed = zlib.compress(content, 1)
    return f"<< /Length {len(packed)} /Filter /FlateDecode {entries} >>\nstream\n".encode() + packed + b"\nendstream"


def raw_pdf(content, font="/Subtype /Type1 /BaseFont /Helvetica", resources="", more=(), kids="3 0 R"):
    """One page, with `font` as /F. Objects in `more` are numbered from 5."""
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {kids.count('R')} >>".encode(),
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R "
        f"/Resources << /Font << /F << /Type /Font {font} >> >> {resources} >> >>".encode(),
        content if content.endswith(b"endstream") else pdf_stream(content),
        *more,
    ]
    file = b"%PDF-1.7\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF\n"
    return file + (table + trailer).encode()
