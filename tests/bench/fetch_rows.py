"""`fetch` beside mcp-server-fetch, on pages from a server on loopback."""

import json
import re
import statistics
import threading
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from measures import serve_compiled
from row import Row
from servers import BUILD, ROOT, Command, folder, request, running

ORIGINALS = BUILD / "tools/originals/bin"
REFERENCE: Command = [ORIGINALS / "mcp-server-fetch", "--allow-private-ips"]
SECTION = """<section><h2>Part {number}</h2>
<p>The <b>shed</b> holds rakes, pots and <a href="/trays">seed trays</a>, and its roof was mended last spring, so that
the tools stay dry through the winter. Water each bed in the morning, and note what has come up in the book.</p>
<ul><li>Sow in March<li>Thin out in May</ul><pre>beds = plan(garden)
water(beds)</pre><table><tr><th>Crop<th>Days<tr><td>Radish<td>25</table></section>
"""


def rows() -> list[Row]:
    def row(size: str, sections: int, calls: int) -> Row:
        ours, theirs = (partial(milliseconds_a_call, side, sections, calls) for side in ("toolbay", "reference"))
        return Row(f"fetch of a page of {size}, ms", ours, {"mcp-server-fetch": theirs}, 0.5, rounds=3)

    return [row("4 KB", 10, 20), row("500 KB", 1200, 1)]


@cache
def serve_page(sections: int) -> str:
    """Gives the site's address."""
    body = "".join(SECTION.format(number=number) for number in range(sections))
    page = f"<!doctype html><html><head><title>Garden</title></head><body><main>{body}</main></body></html>".encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path != "/page":
                return self.send_error(404)
            self.send_response(200)
            self.send_header("content-type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    site = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{site.server_port}"


def toolbay(site: str) -> Command:
    config = folder() / "toolbay.toml"
    config.write_text(
        f"[plugins.fetch]\nsource = '{ROOT / 'target/plugins/fetch.wasm'}'\n"
        f"network = ['{site}']\nenv.MAX_RESULT_BYTES = '8000000'\n"
    )
    return serve_compiled("--config", config)


def milliseconds_a_call(side: str, sections: int, calls: int) -> float:
    site = serve_page(sections)
    command = toolbay(site) if side == "toolbay" else REFERENCE
    arguments = {"url": f"{site}/page", "max_length": 999_999}
    times = []
    # Without Node on its PATH the reference simplifies HTML itself, and installs nothing.
    with running(command, PATH=str(ORIGINALS)) as server:
        for id in range(1 + calls):
            reply, seconds = server.exchange(request(id, "tools/call", name="fetch", arguments=arguments))
            markdown = json.loads(reply)["result"]["content"][0]["text"]
            assert re.findall(r"## Part (\d+)", markdown) == list(map(str, range(sections))), markdown[:500]
            times.append(seconds * 1e3)
    # The first call includes the server's start.
    return statistics.median(times[1:])
