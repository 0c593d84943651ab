"""One HTTP exchange over `wasi:http`, for code that blocks and for code that awaits."""

import asyncio
import contextlib
import weakref
from collections.abc import Generator, Iterable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from componentize_py_types import Err
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi

from . import event_loop, watch

T = TypeVar("T")
# Work that yields each pollable that it has to wait for. `Exchange.block` and `Exchange.wait` do the waiting.
Steps = Generator[Any, None, T]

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
MAX_CHUNK = 1 << 20
# In seconds. WASI counts nanoseconds in 64 bits, and a client may ask for an infinite wait.
MAX_TIMEOUT = 1e9


class Request(NamedTuple):
    method: str
    url: str
    headers: Iterable[tuple[str, str | bytes]]
    body: bytes
    # The seconds to wait for the response, and for each part of its body. Anything but a number means no limit.
    timeout: Any


class Head(NamedTuple):
    status: int
    headers: list[tuple[str, bytes]]


def explain(code: Any) -> OSError:
    name = type(code).__name__.removeprefix("ErrorCode_")
    if name in ("HttpRequestDenied", "DestinationIpProhibited", "ConfigurationError"):
        return PermissionError("the plugin's grants do not allow this request")
    return TimeoutError(name) if "Timeout" in name else ConnectionError(f"{name} {getattr(code, 'value', '')}".strip())


def explain_broken_body(failure: Any) -> OSError:
    with failure.value as cause:
        error = explain(wasi.http_error_code(cause))
    return error if isinstance(error, TimeoutError) else ConnectionError("the response broke off")


def outgoing_request(request: Request) -> Any:
    fields = [
        (name, value.encode("latin-1") if isinstance(value, str) else value)
        for name, value in request.headers
        if name.lower() not in FORBIDDEN
    ]
    if request.body or request.method in ("POST", "PUT", "PATCH"):
        fields.append(("content-length", b"%d" % len(request.body)))
    parts = urlsplit(request.url)
    outgoing = wasi.OutgoingRequest(wasi.Fields.from_list(fields))
    outgoing.set_method(wasi.Method_Other(request.method))
    outgoing.set_scheme(wasi.Scheme_Https() if parts.scheme == "https" else wasi.Scheme_Http())
    outgoing.set_authority(parts.netloc.rpartition("@")[2])
    outgoing.set_path_with_query((parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
    return outgoing


def request_options(timeout: Any) -> Any:
    if not isinstance(timeout, int | float):
        return None
    nanoseconds = int(max(min(timeout, MAX_TIMEOUT), 0) * 1e9)
    options = wasi.RequestOptions()
    options.set_first_byte_timeout(nanoseconds)
    options.set_between_bytes_timeout(nanoseconds)
    return options


def drop_all(handles: list[Any]) -> None:
    """The newest goes first, since dropping a handle before one that was made from it traps."""
    while handles:
        handles.pop().__exit__(None, None, None)


class Exchange:
    """It follows no redirect, and fails with `OSError`. Closing it ends the request, and so does any exception."""

    def __init__(self) -> None:
        self.handles: list[Any] = []
        # The collector would drop the handles of a forgotten exchange in any order.
        self.finalizer = weakref.finalize(self, drop_all, self.handles)
        self.waiter: asyncio.Future[None] | None = None
        self.body: Any = None
        self.body_is_ready: Any = None

    def hold(self, handle: Any) -> Any:
        self.handles.append(handle)
        return handle

    def close(self) -> None:
        # Another task may be waiting for one of the handles.
        if self.waiter and not self.waiter.done() and not self.waiter.get_loop().is_closed():
            self.waiter.set_result(None)
        self.finalizer()

    def send(self, request: Request) -> Steps[Head]:
        watch.require_call()
        try:
            outgoing = outgoing_request(request)
            outgoing_body = self.hold(outgoing.body()) if request.body else None
            pending = outgoing_handler.handle(outgoing, request_options(request.timeout))
            self.handles.insert(0, pending)
            if outgoing_body:
                yield from self.write(outgoing_body, request.body)
            yield self.hold(pending.subscribe())
            outcome = pending.get().value
            if isinstance(outcome, Err):
                raise explain(outcome.value)
            return self.begin_response(self.hold(outcome.value))
        except Err as error:
            raise explain(error.value) from None

    def write(self, outgoing_body: Any, data: bytes) -> Steps[None]:
        """If the request fails while it is being written, the response says why."""
        stream = self.hold(outgoing_body.write())
        has_room = self.hold(stream.subscribe())
        written = 0
        with contextlib.suppress(Err):
            while written < len(data):
                if room := stream.check_write():
                    stream.write(data[written : written + room])
                    written += room
                else:
                    yield has_room
        del self.handles[-3:]
        drop_all([stream, has_room])
        with contextlib.suppress(Err):
            wasi.OutgoingBody.finish(outgoing_body, None)

    def begin_response(self, response: Any) -> Head:
        with response.headers() as fields:
            headers = [(name, value) for name, value in fields.entries() if name != "transfer-encoding"]
        self.body = self.hold(self.hold(response.consume()).stream())
        self.body_is_ready = self.hold(self.body.subscribe())
        return Head(response.status(), headers)

    def read(self) -> Steps[bytes]:
        """The next part of the response's body, or nothing at its end."""
        while True:
            # Waiting even for a part that has arrived lets timers and other tasks run while a fast server sends.
            yield self.body_is_ready
            try:
                if chunk := self.body.read(MAX_CHUNK):
                    return bytes(chunk)
            except Err as end:
                if not isinstance(end.value, streams.StreamError_Closed):
                    raise explain_broken_body(end.value) from None
                self.close()
                return b""

    def require_open(self) -> None:
        if not self.finalizer.alive:
            raise ConnectionError("the response is closed")

    def block(self, steps: Steps[T]) -> T:
        try:
            self.require_open()
            while True:
                event_loop.wait([next(steps)])
        except StopIteration as end:
            outcome: T = end.value
            return outcome
        except BaseException:
            self.close()
            raise

    async def wait(self, steps: Steps[T]) -> T:
        try:
            while True:
                self.require_open()
                self.waiter = event_loop.when_ready(next(steps))
                await self.waiter
        except StopIteration as end:
            outcome: T = end.value
            return outcome
        except BaseException:
            self.close()
            raise
