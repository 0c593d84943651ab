"""What the standard plugins do beyond their originals."""

import gzip
import json

import pytest


@pytest.fixture
def notes(bay):
    (bay.folder / "real").mkdir()
    (bay.home / "notes").symlink_to(bay.folder / "real")
    return bay.folder / "real"


def test_jq(bay):
    client = bay.install("jq").connect()
    assert client.ok("jq", filter="map(.a) | add", input=[{"a": 1}, {"a": 2}]) == "3"
    assert (
        client.ok("jq", filter='.[] | test("^é") and (0 | todate == "1970-01-01T00:00:00Z")', input='["éa"]') == "true"
    )
    assert client.ok("jq", filter='gsub(" "; "_")', input=json.dumps("a " * 100_000), raw=True) == "a_" * 100_000
    assert client.ok("jq", filter="[range(1000000)] | del(.[0]) | first, length") == "1\n999999"
    assert "cannot" in client.failure("jq", filter=".a", input=[1])


def test_concurrent_writes_to_memory_lose_nothing(bay):
    bay.install("memory", config='plugins.memory.storage = "1MiB"')
    clients = [bay.connect(), bay.connect()] * 20
    entities = [{"name": str(n), "entityType": "t", "observations": []} for n in range(40)]
    ids = [
        client.send("tools/call", name="memory_create_entities", arguments={"entities": [entity]})
        for client, entity in zip(clients, entities, strict=True)
    ]
    assert not any(client.result(id).get("isError") for client, id in zip(clients, ids, strict=True))
    assert sorted(clients[0].ok("memory_read_graph")["entities"], key=lambda entity: int(entity["name"])) == entities


def test_a_bad_line_imports_nothing(bay, notes):
    (notes / "m.jsonl").write_text(
        '\ufeff{"type":"entity","name":"a","entityType":"t","observations":[]}\r\n{"type":"entity"}'
    )
    client = bay.install("memory", config='plugins.memory = { storage = "1MiB", read = ["~/notes"] }').connect()
    assert "line 2 is no entity or relation" in client.failure("memory_import_graph", path="m.jsonl")
    assert client.ok("memory_read_graph")["entities"] == []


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
