"""What the standard plugins do beyond their originals."""

import gzip
import json
import os

import pytest


@pytest.fixture
def notes(bay):
    (bay.folder / "real").mkdir()
    (bay.home / "notes").symlink_to(bay.folder / "real")
    return bay.folder / "real"


@pytest.fixture
def files(bay, notes):
    return bay.install("files", config='plugins.files.write = ["~/notes"]').connect()


def test_jq(bay):
    client = bay.install("jq").connect()
    assert client.ok("jq", filter="map(.a) | add", input=[{"a": 1}, {"a": 2}]) == "3"
    assert (
        client.ok("jq", filter='.[] | test("^é") and (0 | todate == "1970-01-01T00:00:00Z")', input='["éa"]') == "true"
    )
    assert client.ok("jq", filter='gsub(" "; "_")', input=json.dumps("a " * 100_000), raw=True) == "a_" * 100_000
    assert client.ok("jq", filter="[range(1000000)] | del(.[0]) | first, length") == "1\n999999"
    assert "cannot" in client.failure("jq", filter=".a", input=[1])


def test_paths_work_as_people_give_them(bay, notes, files):
    (notes / "é b.md").write_text("text")
    for path in ("~/notes/é b.md", "é b.md", "./x/../é b.md", str(notes / "é b.md"), str(bay.home / "notes/é b.md")):
        assert files.ok("files_read_text_file", path=path)["content"] == "text"


def test_an_edit_keeps_endings_mode_and_symlinks_and_leaves_no_litter(notes, files):
    (notes / "a").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    (notes / "a").chmod(0o750)
    (notes / "link").symlink_to("a")
    files.ok("files_edit_file", path="link", edits=[{"oldText": "one\ntwo", "newText": "1\n2\n3"}])
    assert ((notes / "a").read_bytes(), (notes / "a").stat().st_mode & 0o777) == (b"\xef\xbb\xbf1\r\n2\r\n3\r\n", 0o750)
    assert (sorted(os.listdir(notes)), (notes / "link").is_symlink()) == (["a", "link"], True)


def test_an_edit_refuses_to_damage_another_encoding(notes, files):
    (notes / "a").write_bytes(b"caf\xe9 x")
    assert "not UTF-8" in files.failure("files_edit_file", path="a", edits=[{"oldText": "x", "newText": "y"}])
    assert (notes / "a").read_bytes() == b"caf\xe9 x"


def test_an_edit_with_a_huge_diff_still_reports_its_success(notes, files):
    (notes / "a").write_text('{"v":1,' + "x" * 5_000_000)
    diff = files.ok("files_edit_file", path="a", edits=[{"oldText": '"v":1', "newText": '"v":10'}])["content"]
    assert '+{"v":10,' in diff and "more bytes of this line are left out" in diff


def test_files_as_other_systems_save_them(notes, files):
    (notes / "cafe\u0301").mkdir()
    (notes / "cafe\u0301/\u00e9.txt").write_text("one\r\ntwo é", "utf-16")
    path = "caf\u00e9/e\u0301.txt"
    assert files.ok("files_read_text_file", path=path)["content"] == "one\r\ntwo é"
    assert files.ok("files_read_text_file", path=path, tail=1)["content"] == "two é"
    files.ok("files_write_file", path=path, content="new")
    assert [file.read_text() for file in notes.glob("*/*")] == ["new"]
    assert files.ok("files_search_files", path=".", pattern="*/?.txt")["content"].endswith("/\u00e9.txt")
    assert "excludePatterns" in files.failure("files_search_files", path=".", pattern="*.@(md|txt)")


def test_a_read_folder_inside_a_write_folder_says_how_to_write_there(bay, notes):
    (notes / "sub").mkdir()
    client = bay.install("files", config='plugins.files = { write = ["~/notes"], read = ["~/notes/sub"] }').connect()
    assert "toolbay grant files --write" in client.failure("files_write_file", path="~/notes/sub/a", content="")
    bay.run("grant", "files", "--write", "~/notes/sub")
    bay.connect().ok("files_write_file", path="~/notes/sub/a", content="a")
    assert (notes / "sub/a").read_text() == "a"


def test_concurrent_edits_of_one_file_all_land(notes, files):
    (notes / "a").write_text("".join(f"<{n}>" for n in range(20)))
    ids = [
        files.send(
            "tools/call",
            name="files_edit_file",
            arguments={"path": "a", "edits": [{"oldText": f"<{n}>", "newText": "."}]},
        )
        for n in range(20)
    ]
    assert not any(files.result(id).get("isError") for id in ids)
    assert (notes / "a").read_text() == "." * 20


def test_head_and_tail_read_a_file_too_large_to_read_whole(notes, files):
    (notes / "log").write_bytes(b"first\n" + b"filler\n" * 5_000_000 + b"last but one\nlast\n")
    assert "read a part with `head` or `tail`" in files.failure("files_read_text_file", path="log")
    assert files.ok("files_read_text_file", path="log", head=1)["content"] == "first"
    assert files.ok("files_read_text_file", path="log", tail=2)["content"] == "last but one\nlast\n"


def test_fetch_reads_charsets_links_and_each_sites_robots(bay, mock):
    closed = mock({"/robots.txt": (200, {}, "User-agent: ModelContextProtocol\nDisallow: /"), "/": (200, {}, "closed")})
    page = '<html><head><meta charset="shift_jis"><script>x</script></head><body><p>日本語 <a href="/next">link</a></p></body></html>'
    site = mock(
        {
            "/jp": (200, {"content-type": "text/html"}, page.encode("shift_jis")),
            "/away": (302, {"location": closed.url}, ""),
            "/loop": (302, {"location": "/loop"}, ""),
            "/image": (200, {"content-type": "image/png"}, b"\x89PNG\0"),
        }
    )
    config = f'plugins.fetch.network = ["{site.url}", "{closed.url}"]\n'
    client = bay.install("fetch", config=config).connect()
    assert client.ok("fetch", url=f"{site.url}/jp") == f"Contents of {site.url}/jp:\n日本語 [link]({site.url}/next)"
    for path, problem in [
        ("away", "robots.txt does not allow"),
        ("loop", "more than 10 redirects"),
        ("image", "is not text"),
    ]:
        assert problem in client.failure("fetch", url=f"{site.url}/{path}")
    assert [request["path"] for request in closed.requests] == ["/robots.txt"]
    bay.configure(config + 'plugins.fetch.env.IGNORE_ROBOTS_TXT = "true"')
    assert bay.connect().ok("fetch", url=f"{site.url}/away").endswith("closed")


PAGES = [
    ("<table><tr><td>a<td>b|c<tr><td>d<td><p>e<p>f</table>", "|  |  |\n| - | - |\n| a | b\\|c |\n| d | e f |"),
    ("<table><tr><th>Born<td>1815<tr><th>Died<td>1852</table>", "| Born | 1815 |\n| Died | 1852 |"),
    ("<table><tr><td><th>Q1<th>Q2<tr><th>Sales<td>1<td>2</table>", "|  | Q1 | Q2 |\n| - | - | - |\n| Sales | 1 | 2 |"),
    (
        "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>1<td>2<td>3<tr><td>4<td>5</table>",
        "| A |  | B |\n| - | - | - |\n| 1 | 2 | 3 |\n|  | 4 | 5 |",
    ),
    (
        "<table><thead><tr><th rowspan=2>a<th>b<tbody><tr><td rowspan=2>1<td rowspan=0>2<tr><tr><td>3<td>4</table>",
        "| 1 | 2 |\n| 3 |  | 4 |",
    ),
    (
        '<pre><button>Copy</button><button>a</button> = 1<br><span class="token comment"># <i>x</i> &lt;</span>\n  b</pre>',
        "```\na = 1\n# x <\n  b\n```",
    ),
    ('<meta name=viewport><script charset="iso-8859-1"></script><p>café', "café"),
    ('<?xml version="1.0" encoding="ISO-8859-1"?><p>café'.encode("latin-1"), "café"),
    ("<b>deep " * 400 + "end", "deep end"),
]


def test_fetch_keeps_what_a_page_says(bay, mock):
    html = {"content-type": "text/html"}
    routes = {f"/{number}": (200, html, page) for number, (page, _) in enumerate(PAGES)}
    routes["/zip"] = (
        200,
        html | {"content-encoding": "gzip"},
        gzip.compress(b"<p>un") + gzip.compress(b"zipped") + b"\n",
    )
    routes["/bomb"] = (200, html | {"content-encoding": "gzip"}, gzip.compress(b" " * (11 << 20)))
    routes["/robots.txt"] = (200, {}, f"User-agent: *\nDisallow: /{'*a' * 1000}$\nDisallow: /closed")
    site = mock(routes)
    client = bay.install("fetch", config=f'plugins.fetch.network = ["{site.url}"]').connect()
    for number, (_, markdown) in enumerate(PAGES):
        assert markdown in client.ok("fetch", url=f"{site.url}/{number}")
    assert client.ok("fetch", url=f"{site.url}/zip").endswith("\nunzipped")
    assert "larger than 10 MiB" in client.failure("fetch", url=f"{site.url}/bomb")
    assert "does not allow" in client.failure("fetch", url=f"{site.url}/closed")
    assert "cannot hold a login" in client.failure("fetch", url=site.url.replace("//", "//me:word@"))
