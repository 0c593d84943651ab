"""aiohttp's client. It is given a connection that leads to the host, so its own timeouts and redirects work."""

import asyncio
import io
from collections.abc import Callable
from typing import Any

from .. import web
from .for_urllib import head_as_bytes

LAST_CHUNK = b"0\r\n\r\n"


def without_chunk_marks(written: bytes) -> bytes | None:
    """The body that was written in HTTP/1.1's chunks, or `None` if more of it is to come."""
    source = io.BytesIO(written)
    chunks: list[bytes] = []
    while line := source.readline():
        size = int(line, 16)
        if size == 0:
            return b"".join(chunks)
        chunks.append(source.read(size))
        source.readline()
    return None


class HostConnection(asyncio.Transport):
    """Takes one request as HTTP/1.1, has the host make it, and answers as a server would."""

    def __init__(self, request: Any, protocol: Any, make_error: Callable[[str], Exception]) -> None:
        super().__init__()
        self.request = request
        self.protocol = protocol
        self.make_error = make_error
        self.loop = asyncio.get_running_loop()
        self.written = bytearray()
        self.relay: asyncio.Task[None] | None = None
        self.may_read = asyncio.Event()
        self.may_read.set()
        self.is_closed = False

    def write(self, data: Any) -> None:
        self.written += data
        if self.relay is None and (body := self.whole_body()) is not None:
            self.relay = self.loop.create_task(self.exchange(body))

    def whole_body(self) -> bytes | None:
        end_of_head = self.written.find(b"\r\n\r\n")
        if end_of_head < 0:
            return None
        start, headers = end_of_head + 4, self.request.headers
        if "chunked" in headers.get("transfer-encoding", ""):
            return without_chunk_marks(bytes(self.written[start:])) if self.written.endswith(LAST_CHUNK) else None
        is_whole = len(self.written) - start >= int(headers.get("content-length", 0))
        return bytes(self.written[start:]) if is_whole else None

    async def exchange(self, body: bytes) -> None:
        headers = [(str(name), value.encode()) for name, value in self.request.headers.items()]
        exchange = web.Exchange()
        try:
            request = web.Request(self.request.method, str(self.request.url), headers, body, None)
            head = await exchange.wait(exchange.send(request))
            # The body ends with the connection, which therefore serves no second request.
            self.protocol.data_received(head_as_bytes(head._replace(headers=[*head.headers, ("connection", b"close")])))
            while chunk := await exchange.wait(exchange.read()):
                await self.may_read.wait()
                self.protocol.data_received(chunk)
            await self.may_read.wait()
        except Exception as error:
            self.fail(self.make_error(str(error)))
        finally:
            exchange.close()
            self.close()

    def fail(self, error: Exception) -> None:
        """Closing alone would make a body that broke off look whole."""
        if payload := self.protocol._payload:
            payload.set_exception(error)
        self.protocol.set_exception(error)

    def close(self) -> None:
        if self.is_closed or self.loop.is_closed():
            return
        self.is_closed = True
        if self.relay and self.relay is not asyncio.current_task(self.loop):
            self.relay.cancel()
        self.loop.call_soon(self.protocol.connection_lost, None)

    def abort(self) -> None:
        self.close()

    def is_closing(self) -> bool:
        return self.is_closed

    def get_write_buffer_size(self) -> int:
        return 0

    def pause_reading(self) -> None:
        self.may_read.clear()

    def resume_reading(self) -> None:
        self.may_read.set()


def adapt(aiohttp: Any, run_package: Callable[[], None]) -> None:
    run_package()

    async def create_connection(connector: Any, request: Any, *_: Any, **__: Any) -> Any:
        if "upgrade" in request.headers:
            raise aiohttp.ClientConnectionError("a plugin cannot open a WebSocket")
        if "expect" in request.headers:
            raise aiohttp.ClientConnectionError("a plugin's request cannot wait for 100 Continue; remove `expect100`")
        protocol = connector._factory()
        protocol.connection_made(HostConnection(request, protocol, aiohttp.ClientConnectionError))
        return protocol

    aiohttp.TCPConnector._create_connection = create_connection
