"""One HTTPS server that stands for every host, and records each request."""

import socket
import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import trustme

from .answers import Answer, Request
from .network import resolve_all_names_to_loopback


class Mock(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path, answer: Callable[[Request], Answer]) -> None:
        resolve_all_names_to_loopback(folder)
        super().__init__(("127.0.0.1", 443), Handler)
        self.answer = answer
        self.requests: list[Request] = []
        self.authority = trustme.CA()
        self.authority_file = folder / "authority.pem"
        self.authority.cert_pem.write_to_path(self.authority_file)
        self.contexts: dict[str, ssl.SSLContext] = {}
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = self.choose_certificate
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def choose_certificate(self, connection: Any, host: str | None, _: object) -> None:
        host = host or "localhost"
        if host not in self.contexts:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.authority.issue_cert(host).configure_cert(context)
            self.contexts[host] = context
        connection.context = self.contexts[host]

    def take_requests(self) -> list[Request]:
        """Those that have come since the last time."""
        requests = self.requests
        self.requests = []
        return requests

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A server that is stopped drops its connections, which is no news."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # The head and the body of an answer leave in one piece.
    wbufsize = -1
    server: Mock
    connection: socket.socket

    def serve(self) -> None:
        path, _, query = self.path.partition("?")
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        body = self.read_body().decode(errors="backslashreplace")
        request = Request(self.command, headers.get("host", ""), path, query, headers, body)
        self.server.requests.append(request)
        answer = self.server.answer(request)
        self.send_response_only(answer.status)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(answer.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body)

    def read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = serve

    def log_message(self, format: str, *arguments: object) -> None:
        pass
