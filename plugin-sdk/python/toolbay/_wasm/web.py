"""One HTTP exchange over `wasi:http`."""

import contextlib
import http.client
import io
import types
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from componentize_py_types import Err
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi

from . import watch

# The host's own. It refuses a request that sets one.
FORBIDDEN = {
    "connection",
    "content-length",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
}


def as_bytes(body: Any) -> bytes:
    if isinstance(body, str):
        return body.encode()
    if hasattr(body, "read"):
        return as_bytes(body.read())
    return bytes(body) if isinstance(body, bytes | bytearray | memoryview) else b"".join(map(as_bytes, body or []))


def explain(code: Any) -> OSError:
    name = type(code).__name__.removeprefix("ErrorCode_")
    if name in ("HttpRequestDenied", "DestinationIpProhibited", "ConfigurationError"):
        return PermissionError("the plugin's grants do not allow this request")
    return TimeoutError(name) if "Timeout" in name else ConnectionError(f"{name} {getattr(code, 'value', '')}".strip())


def wait(pollable: Any) -> None:
    """Every wait for a server is made here, so a plugin that must be able to give up can replace it."""
    pollable.block()


def send(
    method: str, url: str, headers: Iterable[tuple[str, Any]], body: Any, timeout: Any
) -> http.client.HTTPResponse:
    """Follows no redirect. Raises `OSError`."""
    watch.require_call()
    data, parts = as_bytes(body), urlsplit(url)
    fields = [
        (name, value.encode("latin-1") if isinstance(value, str) else value)
        for name, value in headers
        if name.lower() not in FORBIDDEN
    ]
    if data or method in ("POST", "PUT", "PATCH"):
        fields.append(("content-length", b"%d" % len(data)))
    try:
        request, options = wasi.OutgoingRequest(wasi.Fields.from_list(fields)), wasi.RequestOptions()
        request.set_method(wasi.Method_Other(method))
        request.set_scheme(wasi.Scheme_Https() if parts.scheme == "https" else wasi.Scheme_Http())
        request.set_authority(parts.netloc.rpartition("@")[2])
        request.set_path_with_query((parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
        if isinstance(timeout, int | float):
            options.set_first_byte_timeout(int(timeout * 1e9))
            options.set_between_bytes_timeout(int(timeout * 1e9))
        outgoing = request.body()
        with outgoing_handler.handle(request, options) as pending:
            write(outgoing, data)
            with pending.subscribe() as ready:
                wait(ready)
            outcome = pending.get().value
            if isinstance(outcome, Err):
                raise explain(outcome.value)
            with outcome.value as response:
                return read(response, method)
    except Err as error:
        raise explain(error.value) from None


def write(outgoing: Any, data: bytes) -> None:
    """If the request fails while it is being written, the response says why."""
    with outgoing.write() as stream:
        try:
            for start in range(0, len(data), 4096):
                stream.blocking_write_and_flush(data[start : start + 4096])
        except Err:
            pass
    with contextlib.suppress(Err):
        wasi.OutgoingBody.finish(outgoing, None)


def read(response: Any, method: str) -> http.client.HTTPResponse:
    status, raw = response.status(), io.BytesIO()
    raw.write(f"HTTP/1.1 {status} {http.client.responses.get(status, '')}\r\n".encode())
    with response.headers() as headers:
        raw.writelines(
            b"%s: %s\r\n" % (name.encode(), value) for name, value in headers.entries() if name != "transfer-encoding"
        )
    raw.write(b"\r\n")
    with response.consume() as incoming, incoming.stream() as stream, stream.subscribe() as ready:
        try:
            while True:
                wait(ready)
                raw.write(stream.read(1 << 20))
        except Err as end:
            broken = not isinstance(end.value, streams.StreamError_Closed)
    if broken:
        raise ConnectionError("the response broke off")
    raw.seek(0)
    connection: Any = types.SimpleNamespace(makefile=lambda *_: raw)
    parsed = http.client.HTTPResponse(connection, method=method)
    parsed.begin()
    return parsed
