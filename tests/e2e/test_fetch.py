"""How the fetch plugin gets a response, and what it makes of each kind of body."""

import base64
import gzip
import random
import struct
import zlib

import pytest
from harness import text
from harness.pages import HTML, NAVIGATION_NOTE, TRUNCATED, Site

PLAIN = {"content-type": "text/plain"}
RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю."


@pytest.fixture
def site(bay, mock):
    return Site(bay, mock)


def test_each_sites_robots_txt_is_obeyed_along_redirects(bay, mock):
    closed = mock({"/robots.txt": (200, {}, "User-agent: ModelContextProtocol\nDisallow: /"), "/": (200, {}, "closed")})
    site = mock({"/away": (302, {"location": closed.url}, ""), "/loop": (302, {"location": "/loop"}, "")})
    config = f'plugins.fetch.network = ["{site.url}", "{closed.url}"]\n'
    client = bay.install("fetch", config=config).connect()
    assert "robots.txt does not allow" in client.failure("fetch", url=f"{site.url}/away")
    assert "more than 10 redirects" in client.failure("fetch", url=f"{site.url}/loop")
    assert [request["path"] for request in closed.requests] == ["/robots.txt"]
    bay.configure(config + 'plugins.fetch.env.IGNORE_ROBOTS_TXT = "true"')
    assert bay.connect().ok("fetch", url=f"{site.url}/away").endswith("closed")


def test_a_rule_that_is_too_complex_does_not_void_the_others(site):
    site.pages["/robots.txt"] = (200, {}, f"User-agent: *\nDisallow: /{'*a' * 1000}$\nDisallow: /closed")
    assert site.read("open") == "open"
    assert "does not allow" in site.client.failure("fetch", url=f"{site.url}/closed")


def behind_a_cookie(body):
    def page(request):
        if "seen=1" in request.headers.get("cookie", ""):
            return 200, PLAIN, body
        return 302, {"set-cookie": "seen=1; Path=/; HttpOnly", "location": request.path}, ""

    return page


def test_cookies_last_through_one_calls_redirects_and_no_longer(site):
    site.pages["/page"] = behind_a_cookie("welcome")
    for _ in range(2):
        assert site.client.ok("fetch", url=f"{site.url}/page").endswith("\nwelcome")
    cookies = [request["headers"]["cookie"] for request in site.server.requests if request["path"] == "/page"]
    assert cookies == [None, "seen=1"] * 2


def test_a_robots_txt_behind_a_cookie_is_obeyed(site):
    site.pages["/robots.txt"] = behind_a_cookie("User-agent: *\nDisallow: /page")
    assert "does not allow" in site.refusal("closed")


def test_a_cookie_comes_back_to_its_site_and_reaches_no_other(bay, mock):
    home, other = mock({}), mock({})
    home.pages["/"] = (302, {"set-cookie": "a=1", "Set-Cookie": "b=2; Path=/else", "location": other.url}, "")
    other.pages["/"] = (302, {"set-cookie": "c=3; Domain=127.0.0.1", "location": f"{home.url}/back"}, "")
    home.pages["/back"] = lambda request: (200, PLAIN, request.headers["cookie"])
    client = bay.install("fetch", config=f'plugins.fetch.network = ["{home.url}", "{other.url}"]').connect()
    assert client.ok("fetch", url=home.url).endswith("\na=1")
    assert [request["headers"]["cookie"] for request in other.requests] == [None, None]


def test_an_error_status_comes_with_the_start_of_its_body(site):
    problem = '{"error": "the field `since` must be a date"}'
    assert site.refusal(problem, {"content-type": "application/json"}, 422).endswith(f"code 422\n\n{problem}")
    assert site.refusal("<style>a{}</style><h1>Back at <b>9</b></h1>", HTML, 503).endswith("503\n\n# Back at **9**")
    long = site.refusal("x" * 100_000, PLAIN, 500)
    assert long.endswith("x\n\n[The other 98500 characters of this error are left out.]") and len(long) < 2000
    assert site.refusal(bytes(100), {}, 404).endswith("status code 404")
    assert site.refusal("not gzip", {"content-encoding": "gzip"}, 502).endswith("status code 502")


def test_an_error_never_repeats_a_long_url(site):
    with_login = site.url.replace("//", "//me:word@")
    site.pages["/robots.txt"] = (200, {}, "User-agent: *\nDisallow: /closed")
    for start in ("no url ", f"{site.url}/absent", f"{site.url}/closed", f"{with_login}/"):
        assert len(site.client.failure("fetch", url=start + "a" * 20_000)) < 600
    assert "cannot hold a login" in site.client.failure("fetch", url=with_login)


def test_compressed_bodies_and_the_limits_on_size(site):
    zipped = HTML | {"content-encoding": "gzip"}
    assert site.read(gzip.compress(b"<p>un") + gzip.compress(b"zipped") + b"\n", zipped) == "unzipped"
    assert "larger than 10 MiB" in site.refusal(gzip.compress(b" " * (11 << 20)), zipped)
    assert "larger than 32 MiB" in site.refusal(gzip.compress(b" " * (33 << 20)), zipped)


def test_text_in_a_declared_encoding(site):
    for expected, body, charset in [
        ("日本語", '<meta charset="shift_jis"><p>日本語'.encode("shift_jis"), ""),
        ("日本語", "日本語".encode("iso2022_jp"), "; charset=ISO-2022-JP"),
        (RUSSIAN, RUSSIAN.encode("koi8-r"), '; Charset="KOI8-R"'),
        ("café", '<meta http-equiv=content-type content="text/html; charset = latin1">café'.encode("latin-1"), ""),
        ("café", '<?xml version="1.0" encoding="ISO-8859-1"?><p>café'.encode("latin-1"), ""),
        ("café", '<meta name=viewport><script charset="iso-8859-1"></script>' + "café", "; charset=utf-8"),
        ("café", "café".encode("utf-16"), "; charset=utf-8"),
        ("café", "café".encode("utf-16-be"), "; charset=utf-16be"),
        # These declarations are wrong.
        ("café", "<meta charset=latin1>café".encode("latin-1"), "; charset=utf-8"),
        ("café", "café".encode(), "; charset=iso-8859-1"),
        ("café", b"<meta charset=utf-16>caf\xc3\xa9", ""),
    ]:
        assert site.read(body, {"content-type": f"text/html{charset}"}).split("\n")[0] == expected


@pytest.mark.parametrize("content_type", ["text/html", "text/plain; charset=utf-8"])
def test_an_undeclared_encoding_is_guessed_and_named(site, content_type):
    for expected, encoding in [
        ("Un café très chaud, s’il vous plaît.", "windows-1252"),
        (RUSSIAN, "windows-1251"),
        ("これは日本語で書かれた短い文章です。", "Shift_JIS"),
        ("这是一段用简体中文写的短文，用来测试编码。", "GBK"),
    ]:
        note = f"[The text is not valid UTF-8, so it was read as {encoding}, which is a guess.]"
        assert site.read(expected.encode(encoding), {"content-type": content_type}) == f"{expected}\n\n{note}"


def test_bytes_that_no_encoding_explains_are_shown_or_refused(site):
    cut = "née à Zürich".encode() + b" \xe2\x82"
    assert site.read(cut) == "née à Zürich \\xE2\\x82\n\n[Bytes that are not valid UTF-8 are written like \\xE9.]"
    assert "ISO-2022-KR" in site.refusal(
        "한국".encode("iso2022_kr"), {"content-type": "text/html; charset=iso-2022-kr"}
    )
    assert "not text" in site.refusal("café".encode("utf-32"))


def test_what_is_binary_is_refused_whatever_its_type(site):
    noise = random.Random(1).randbytes(5000).replace(b"\0", b"a")
    for content_type in ("application/octet-stream", "text/html", "font/woff2"):
        assert f"5000 bytes of {content_type}" in site.refusal(noise, {"content-type": content_type})
    assert site.read("let a = 1", {"content-type": "video/mp2t"}) == "let a = 1"
    assert "damaged" in site.refusal(b"%PDF-1.4\n" + b"1 0 obj<<>>endobj\n" * 500, PLAIN)


def png(width, height, pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    rows = b"".join(b"\0" + pixels(width) for _ in range(height))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def test_a_small_image_comes_once_as_an_image(site):
    small = png(4, 4, bytes)
    result = site.client.call("fetch", url=site.put(small, {"content-type": "application/octet-stream"}))
    assert result["content"] == [{"type": "image", "mimeType": "image/png", "data": base64.b64encode(small).decode()}]
    assert "structuredContent" not in result
    assert "1100 by 1100 pixels" in site.refusal(png(1100, 1100, random.Random(1).randbytes))
    assert "9000 by 1 pixels" in site.refusal(png(9000, 1, bytes))
    assert "damaged image" in site.refusal(small[:14])


def all_parts(site, url, **arguments):
    """Follows each part's note to the next."""
    parts = [site.client.ok("fetch", url=url, **arguments)]
    while more := TRUNCATED.search(parts[-1]):
        parts.append(site.client.ok("fetch", url=url, start_index=int(more[1]), **arguments))
    return parts


def joined(parts):
    return "".join(TRUNCATED.sub("", part).split(":\n", 1)[1].removesuffix(f"\n\n{NAVIGATION_NOTE}") for part in parts)


@pytest.mark.parametrize("max_length", [700, 999_999])
def test_parts_fit_the_budget_and_add_up_to_the_page(bay, mock, max_length):
    site = Site(bay, mock, result_bytes=2000)
    lines = [f"{number} é😀{'語' * (number % 40)}" for number in range(200)]
    parts = all_parts(site, site.put("<nav>menu</nav>" + "<br>".join(lines)), max_length=max_length)
    assert joined(parts) == "\n".join(lines)
    assert all(len(part.encode()) <= 2000 and NAVIGATION_NOTE in part for part in parts)


def test_by_default_an_article_comes_whole_and_a_book_in_parts(site):
    assert len(all_parts(site, site.put("word " * 3000))) == 1
    for arguments in ({}, {"max_length": 999_999}):
        first = site.client.call("fetch", url=site.put("word " * 100_000), **arguments)
        assert TRUNCATED.search(text(first)) and len(text(first)) < 100_000
        assert "structuredContent" not in first
