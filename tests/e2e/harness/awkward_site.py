"""A web server on loopback that answers in each of the ways that an HTTP client must cope with.

As a program, it serves while a command runs, on the ports that come before the command.
"""

import gzip
import hashlib
import json
import socket
import subprocess
import sys
import threading
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

# The host makes the connection, and decides on these itself.
CONNECTION_HEADERS = {"connection", "keep-alive"}
TEXT = "Grüße, 世界! ".encode() * 2000
ENCODED = {
    "gzip": gzip.compress(TEXT),
    "cut-gzip": gzip.compress(TEXT)[:-8],
    "deflate": zlib.compress(TEXT),
    "raw-deflate": zlib.compress(TEXT, wbits=-15),
    "br": bytes.fromhex("1bcf84f89d09764cc434eea822b9ea90a3e173095246de2c7296b89ab1f293573c18209cc707a05de15b00"),
    "twice": gzip.compress(zlib.compress(TEXT)),
    "empty": b"",
}


class Handler(BaseHTTPRequestHandler):
    """The first part of the path names the method that answers, and the query has its arguments."""

    protocol_version = "HTTP/1.1"

    def serve(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        self.body = self.read_body()
        getattr(self, "page_" + url.path.split("/")[1])()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_REPORT = serve

    def read_body(self):
        if "transfer-encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def answer(self, status, headers, body):
        self.begin(status, [*headers, ("content-length", len(body))])
        if self.command != "HEAD" and status not in (204, 304):
            self.wfile.write(body)

    def send_chunk(self, chunk):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def wait_for_the_client_to_leave(self):
        self.close_connection = True
        try:
            self.rfile.read()
        finally:
            self.server.event(self.query.get("left")).set()

    def page_echo(self):
        names = {name.lower() for name in self.headers} - CONNECTION_HEADERS
        seen = {
            "method": self.command,
            "path": self.path,
            "headers": {name: ", ".join(self.headers.get_all(name)) for name in sorted(names)},
            "body": self.body.decode("latin-1") if len(self.body) < 2000 else hashlib.sha256(self.body).hexdigest(),
        }
        self.answer(200, [("content-type", "application/json")], json.dumps(seen).encode())

    def page_status(self):
        self.answer(int(self.query["code"]), [("content-type", "application/json")], b'{"message": "as asked"}')

    def page_headers(self):
        repeated = [(name, value) for name in ("set-cookie", "x-many", "etag") for value in ("a=1", "b=2")]
        self.answer(200, [*repeated, ("x-latin", "café")], b"")

    def page_redirect(self):
        self.answer(int(self.query.get("code", 302)), [("location", self.query.get("to", self.path))], b"moved")

    def page_encoded(self):
        self.answer(200, [("content-encoding", self.query["as"])], ENCODED[self.query["sample"]])

    def page_large(self):
        self.answer(200, [], b"0123456789" * (int(self.query["size"]) // 10))

    def page_silent(self):
        self.server.event(self.query.get("arrived")).set()
        self.wait_for_the_client_to_leave()

    def page_endless(self):
        self.begin(200, [("transfer-encoding", "chunked"), ("content-type", "text/event-stream")])
        self.send_chunk(b"data: first\n\n")
        self.wait_for_the_client_to_leave()

    def page_events(self):
        """The second event is held back until the client has shown that it has the first."""
        self.begin(200, [("transfer-encoding", "chunked"), ("content-type", "text/event-stream")])
        self.send_chunk(b'data: {"step": 1}\n\n')
        self.server.event(self.query["after"]).wait()
        self.send_chunk('data: {"step": "ü"}\n\n'.encode())
        self.send_chunk(b"")

    def page_set(self):
        self.server.event(self.query["event"]).set()
        self.answer(200, [], b"set")

    def page_await(self):
        has_happened = self.server.event(self.query["event"]).wait(20)
        self.answer(200, [], json.dumps(has_happened).encode())

    def page_flaky(self):
        self.server.attempts[self.query["name"]] += 1
        attempts = self.server.attempts[self.query["name"]]
        self.answer(503 if attempts <= int(self.query["failures"]) else 200, [], b"attempt %d" % attempts)

    def page_hangup(self):
        self.close_connection = True

    def page_cut(self):
        self.begin(200, [("content-length", 100)])
        self.wfile.write(b"a start")
        self.server.event(self.query["after"]).wait()
        self.close_connection = True

    def log_message(self, *_):
        pass


class AwkwardSite(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.events = {}
        self.attempts = Counter()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def event(self, name):
        return self.events.setdefault(name, threading.Event())

    def handle_error(self, *_):
        pass


if __name__ == "__main__":
    sites = [AwkwardSite(int(port)) for port in sys.argv[1].split(",")]
    sys.exit(subprocess.call(sys.argv[2:]))
