"""urllib, and the standard library's kind of response, which requests is built on too."""

import http.client
import io
import types
import urllib.error
import urllib.request
from typing import Any

from .. import web


def as_bytes(body: Any) -> bytes:
    if isinstance(body, str):
        return body.encode()
    if hasattr(body, "read"):
        return as_bytes(body.read())
    return bytes(body) if isinstance(body, bytes | bytearray | memoryview) else b"".join(map(as_bytes, body or []))


def head_as_bytes(head: web.Head) -> bytes:
    """As HTTP/1.1 has it, for a client that parses responses itself."""
    status_line = f"HTTP/1.1 {head.status} {http.client.responses.get(head.status, '')}\r\n".encode()
    return b"".join([status_line, *(b"%s: %s\r\n" % (name.encode(), value) for name, value in head.headers), b"\r\n"])


def send(request: web.Request) -> http.client.HTTPResponse:
    """It reads the whole body, so a stateful plugin can keep the response for a later call."""
    exchange, raw = web.Exchange(), io.BytesIO()
    raw.write(head_as_bytes(exchange.block(exchange.send(request))))
    while chunk := exchange.block(exchange.read()):
        raw.write(chunk)
    raw.seek(0)
    connection: Any = types.SimpleNamespace(makefile=lambda *_: raw)
    response = http.client.HTTPResponse(connection, method=request.method)
    response.begin()
    return response


class Handler(urllib.request.HTTPHandler):
    def http_open(self, request: urllib.request.Request) -> Any:
        method, body = request.get_method(), as_bytes(request.data)
        try:
            response: Any = send(web.Request(method, request.full_url, request.header_items(), body, request.timeout))
        except OSError as error:
            raise urllib.error.URLError(error) from None
        response.url, response.msg = request.full_url, response.reason
        return response

    https_open = http_open
    https_request = urllib.request.HTTPHandler.http_request


def adapt() -> None:
    vars(urllib.request)["HTTPHandler"] = Handler
