"""The python plugin's files, images and network."""

import socket
import tarfile
import threading
import zipfile

import openpyxl
import pytest
from harness import FOR_THE_USER
from harness.images import image
from harness.python_plugin import Session
from reportlab.pdfgen.canvas import Canvas

TEMPORARY = "Only temporary, hidden from the user, and gone when the session ends: "


def test_a_relative_path_leads_to_the_writable_folder(python):
    assert TEMPORARY not in python.ok("import pathlib\npathlib.Path('kept.txt').write_text('é')")
    python.ok("import os\nos.makedirs(os.getcwd(), exist_ok=True)\npathlib.Path('kept.txt').resolve(strict=True)")
    assert (python.work / "kept.txt").read_text() == "é"
    assert f"The working directory is {python.work}" in python.failure("open('absent.txt')")


def test_a_relative_path_can_lead_from_one_granted_folder_into_another(python):
    (python.library / "beside.txt").write_text("read")
    assert python.ok("open('../library/beside.txt').read()") == "'read'"
    assert f"--write {python.library}" in python.failure("open('../library/beside.txt', 'w')")
    assert "toolbay grant python --read /srv" in python.failure("open('../' * 30 + 'srv/a.txt')")


def test_what_was_written_to_a_file_that_is_left_open_is_saved(python):
    assert f"Still open: {python.work}/open.txt" in python.ok("file = open('open.txt', 'w')\nfile.write('one')")
    assert python.ok("file.write(' two')") == "4"
    python.client.ok("python_reset")
    assert (python.work / "open.txt").read_text() == "one two"


def test_the_members_of_an_archive_can_be_read_once_unpacked(python):
    (python.work / "tree/inner").mkdir(parents=True)
    (python.work / "tree/inner/a.txt").write_text("a")
    code = "import shutil\nfor kind in ('zip', 'tar'): shutil.make_archive('packed', kind, 'tree', 'inner')"
    assert "chmod" not in python.ok(f"{code}\nshutil.copy('packed.zip', 'copy.zip')")
    with tarfile.open(python.work / "packed.tar") as tar, zipfile.ZipFile(python.work / "packed.zip") as archive:
        assert [member.mode for member in tar] == [0o755, 0o644]
        assert [member.external_attr >> 16 for member in archive.infolist()] == [0o40755, 0o100644]
    assert "chmod did nothing" in python.ok("import pathlib\npathlib.Path('packed.zip').chmod(0o600)")


def test_with_no_folder_a_file_is_temporary_and_the_result_says_so_once(bay):
    python = Session(bay, has_folders=False)
    result = python.ok("open('report.csv', 'w').write('a,b')")
    assert f"{TEMPORARY}/tmp/report.csv" in result and "toolbay grant python --write DIR" in result
    assert python.ok("open('report.csv', 'a').write('!')\nopen('/tmp/report.csv').read()") == "'a,b!'"


def test_tmp_is_private_and_works_with_every_kind_of_call(python):
    result = python.ok("""
        import glob, gzip, os, pathlib, shutil, tarfile, tempfile, zipfile
        os.makedirs("/tmp/toolbay-test/deep")
        pathlib.Path("/tmp/toolbay-test/deep/a.txt").write_text("a")
        os.rename("/tmp/toolbay-test/deep/a.txt", b"/tmp/toolbay-test/b.txt")
        shutil.copy2("/tmp/toolbay-test/b.txt", "/tmp/toolbay-test/c.txt")
        print(sorted(glob.glob("/tmp/toolbay-test/*.txt")))
        print(sorted(path.name for path in pathlib.Path("/tmp/toolbay-test").rglob("*")))
        for kind in ("zip", "gztar"):
            packed = shutil.make_archive("/tmp/toolbay-test/deep/all", kind, "/tmp/toolbay-test", "b.txt")
            with tempfile.TemporaryDirectory() as folder:
                shutil.unpack_archive(packed, folder)
                print(os.listdir(folder))
        shutil.move("/tmp/toolbay-test/c.txt", "moved.txt")
        shutil.rmtree("/tmp/toolbay-test")
        os.listdir("/tmp")
    """)
    assert result.splitlines() == [
        "['/tmp/toolbay-test/b.txt', '/tmp/toolbay-test/c.txt']",
        "['b.txt', 'c.txt', 'deep']",
        "['b.txt']",
        "['b.txt']",
        "[]",
    ]
    assert (python.work / "moved.txt").read_text() == "a"


def test_a_path_outside_the_grants_gives_the_command(python):
    for code, flag in [
        ("open('/srv/my data/a.csv')", "--read '/srv/my data'"),
        ("import os; os.listdir('/srv/data')", "--read /srv/data"),
        ("import pathlib; pathlib.Path('/srv/out/a').write_text('')", "--write /srv/out"),
        ("import os; os.makedirs('/srv/out/deep')", "--write /srv/out/deep"),
        (f"open('{python.library}/a', 'w')", f"--write {python.library}"),
        (f"open('{python.bay.folder}/other/a')", f"--read {python.bay.folder}/other"),
        ("open('/tmp/project/a')", "--read /tmp/project"),
    ]:
        assert f"{FOR_THE_USER}\nTo allow it, run: toolbay grant python {flag}" in python.failure(code)
    assert "Nothing in /proc can be granted" in python.failure("open('/proc/meminfo')")


def test_a_refusal_that_looks_like_a_missing_file_gets_a_note(python):
    for code in ["os.path.exists('/srv/data/a')", "glob.glob('/srv/data/*')", "list(os.walk('/srv/data'))"]:
        assert "toolbay grant python --read /srv/data" in python.ok(f"import glob, os\n{code}")
    assert python.ok("import mimetypes\nmimetypes.guess_type('a.txt')[0]") == "'text/plain'"
    assert python.ok("os.path.realpath('.') == os.getcwd()") == "True"


def test_a_module_in_the_working_directory_can_be_imported_and_reloaded(python):
    (python.work / "mine.py").write_text("VALUE = 1")
    assert python.ok("import mine\nmine.VALUE") == "1"
    (python.work / "mine.py").write_text("VALUE = 22")
    assert python.ok("import importlib\nimportlib.reload(mine).VALUE") == "22"
    assert not (python.work / "__pycache__").exists()


def test_workbooks_and_pdfs(python):
    python.ok("import openpyxl\nbook = openpyxl.Workbook()\nbook.active.append(['é', 2.5])\nbook.save('book.xlsx')")
    assert list(openpyxl.load_workbook(python.work / "book.xlsx").active.values) == [("é", 2.5)]
    pdf = Canvas(str(python.library / "page.pdf"))
    pdf.drawString(50, 50, "On paper")
    pdf.save()
    code = f"import pypdf\npypdf.PdfReader('{python.library}/page.pdf').pages[0].extract_text().strip()"
    assert python.ok(code) == "'On paper'"


@pytest.mark.parametrize(
    "kind, options", [("PNG", {}), ("JPEG", {}), ("GIF", {}), ("WEBP", {}), ("WEBP", {"lossless": True})]
)
def test_an_image_that_the_call_wrote_is_shown_unless_a_model_cannot_take_it(python, kind, options):
    source = python.library / "source"
    source.write_bytes(image(kind, **options))
    python.ok(f"data = open('{source}', 'rb').read()")
    [shown], _ = python.images("open('/tmp/picture', 'wb').write(data)\ndisplay(data)")
    assert (shown.format, shown.size) == (kind, (40, 30))
    assert python.images("1") == ([], "1")

    images, text = python.images("open('cut', 'wb').write(data[:-20])")
    assert not images and f"Not shown: {python.work}/cut, since it is damaged" in text
    source.write_bytes(image(kind, (8001, 2), **options))
    images, text = python.images(f"display('{source}')")
    assert not images and "8001 by 2 pixels" in text


def test_the_ways_to_show_an_image(python):
    (python.library / "a.png").write_bytes(image("PNG"))
    python.ok(f"import base64, io, pathlib\npath = pathlib.Path('{python.library}/a.png')\ndata = path.read_bytes()")
    for code in [
        "display(path)",
        "display(io.BytesIO(data))",
        "class A:\n    def _repr_png_(self): return data\nA()",
        "class A:\n    def _repr_png_(self): return base64.b64encode(data).decode(), {}\ndisplay(A())",
        "class A:\n    def _repr_mimebundle_(self, **_): return {'image/png': data}\nA()",
        "open('draft', 'wb').write(data)\npathlib.Path('draft').rename('final');",
    ]:
        images, text = python.images(code)
        assert (len(images), text) == (1, ""), code
    assert python.images("display('a', [1], A)") == ([], "'a'\n[1]\n<class '__main__.A'>")


def test_what_is_not_shown_is_named(python):
    (python.library / "large.png").write_bytes(image("PNG", (1200, 1200)))
    assert "larger than 1 MiB" in python.ok(f"display('{python.library}/large.png')")
    assert "clients do not take SVG" in python.ok("open('a.svg', 'w').write('<svg/>')")
    images, text = python.images("import png\nfor n in range(7): png.from_array([[n]], 'L').save(f'{n}.png')")
    assert [each.getpixel((0, 0)) for each in images] == [0, 1, 2, 3, 4]
    assert f"Not shown: {python.work}/5.png, {python.work}/6.png, since a result holds 5 images" in text


def coloured(picture):
    """The pixels that are not white, grey or black."""
    pixels = picture.load()
    places = ((x, y) for x in range(picture.width) for y in range(picture.height))
    return [place for place in places if max(pixels[place]) - min(pixels[place]) > 100]


def test_charts_draw_their_values_to_scale(python):
    python.ok("import charts, datetime\nsize = {'width': 300, 'height': 240}")
    [bars], _ = python.images("charts.bar(['a', 'b'], [10, 40], title='Größe', **size)")
    columns = [x for x, _ in coloured(bars)]
    assert columns.count(max(columns)) == pytest.approx(4 * columns.count(min(columns)), abs=4)

    days = "[datetime.date(2026, 1, 1) + datetime.timedelta(n) for n in range(1000)]"
    [line], _ = python.images(f"charts.line({days}, [None if 400 < n < 600 else n for n in range(1000)], **size)")
    pixels = coloured(line)
    assert pixels[0][1] > pixels[-1][1] + 150
    assert not [x for x, _ in pixels if abs(x - (pixels[0][0] + pixels[-1][0]) / 2) < 15]

    for code in [
        "histogram([1, 1, 1])",
        "scatter([1e-9, 2e-9], {'a': [1e20, -1e20]})",
        "bar(['long ' * 30] * 3, [1, -2, 0])",
    ]:
        [picture], _ = python.images(f"charts.{code[:-1]}, **size).save('/tmp/chart.png')")
        assert coloured(picture)
    assert "x has 2 values, and a series has 1" in python.failure("charts.line([1, 2], [1])")
    assert "Convert it with float()" in python.failure("charts.bar(['a'], ['1'])")
    assert "only Latin, Greek and Cyrillic" in python.ok("charts.bar(['日'], [1]);")


def shout(listener):
    while True:
        try:
            connection, _ = listener.accept()
        except OSError:
            return
        with connection:
            connection.sendall(connection.recv(100).upper())


def test_granted_hosts_can_be_reached_and_others_give_the_command(bay, mock):
    site, other = mock({"/": (200, {}, '{"a": 1}')}), mock({})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=shout, args=[listener], daemon=True).start()
        port = listener.getsockname()[1]
        python = Session(bay, f"network = ['{site.url}', 'tcp://localhost:{port}']")
        python.ok("import asyncio, requests, socket, urllib.request")
        assert python.ok(f"requests.get('{site.url}').json()") == "{'a': 1}"
        assert python.ok(f"urllib.request.urlopen('{site.url}').status") == "200"
        assert "toolbay grant python --network" in python.failure(f"requests.get('{other.url}')")

        python.ok(f"kept = socket.create_connection(('localhost', {port}))")
        assert "TimeoutError" in python.failure("kept.settimeout(0.01)\nkept.recv(1)")
        assert python.ok("kept.settimeout(None)\nkept.sendall(b'hello')\nkept.makefile().read()") == "'HELLO'"
        code = f"reader, writer = await asyncio.open_connection('localhost', {port})\nwriter.write(b'a')\nawait reader.read()"
        assert python.ok(code) == "b'A'"
        refusal = python.failure(f"socket.create_connection(('127.0.0.1', {other.server_port}))")
        assert f"--network tcp://localhost:{other.server_port}" in refusal and not other.requests
