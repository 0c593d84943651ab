"""httpx, with `Client` and `AsyncClient`. A response's body is read as it arrives."""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from .. import web


def outgoing(request: Any, body: bytes) -> web.Request:
    headers = [(name.decode("latin-1"), value) for name, value in request.headers.raw]
    timeout = request.extensions.get("timeout", {}).get("read")
    return web.Request(request.method, str(request.url), headers, body, timeout)


def replace_transports(httpx: Any) -> None:
    def failure(error: OSError, other_kind: type[Exception]) -> Exception:
        kind: type[Exception] = httpx.ReadTimeout if isinstance(error, TimeoutError) else other_kind
        return kind(str(error))

    class Body(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, exchange: web.Exchange) -> None:
            self.exchange = exchange

        def __iter__(self) -> Iterator[bytes]:
            try:
                while chunk := self.exchange.block(self.exchange.read()):
                    yield chunk
            except OSError as error:
                raise failure(error, httpx.ReadError) from None

        async def __aiter__(self) -> AsyncIterator[bytes]:
            try:
                while chunk := await self.exchange.wait(self.exchange.read()):
                    yield chunk
            except OSError as error:
                raise failure(error, httpx.ReadError) from None

        def close(self) -> None:
            self.exchange.close()

        async def aclose(self) -> None:
            self.exchange.close()

    class HTTPTransport(httpx.BaseTransport):  # type: ignore[misc]
        def __init__(self, *_: Any, **__: Any) -> None:
            """The options are about connections, which are the host's."""

        def handle_request(self, request: Any) -> Any:
            prepared, exchange = outgoing(request, request.read()), web.Exchange()
            try:
                head = exchange.block(exchange.send(prepared))
            except OSError as error:
                raise failure(error, httpx.ConnectError) from None
            return httpx.Response(head.status, headers=head.headers, stream=Body(exchange))

    class AsyncHTTPTransport(httpx.AsyncBaseTransport):  # type: ignore[misc]
        def __init__(self, *_: Any, **__: Any) -> None:
            """The options are about connections, which are the host's."""

        async def handle_async_request(self, request: Any) -> Any:
            prepared, exchange = outgoing(request, await request.aread()), web.Exchange()
            try:
                head = await exchange.wait(exchange.send(prepared))
            except OSError as error:
                raise failure(error, httpx.ConnectError) from None
            return httpx.Response(head.status, headers=head.headers, stream=Body(exchange))

    for transport in (HTTPTransport, AsyncHTTPTransport):
        setattr(httpx, transport.__name__, transport)
        setattr(httpx._client, transport.__name__, transport)


def skip_needless_work(httpx: Any) -> None:
    """A call usually makes one client and one request, so this is much of what it costs."""
    # Each client would go through every variable in search of a proxy, which the transports have no use for.
    httpx._client.get_environment_proxies = dict
    extract_cookies = httpx.Cookies.extract_cookies

    def extract_cookies_if_any(cookies: Any, response: Any) -> None:
        if "set-cookie" in response.headers:
            extract_cookies(cookies, response)

    httpx.Cookies.extract_cookies = extract_cookies_if_any


def adapt(httpx: Any, run_package: Callable[[], None]) -> None:
    run_package()
    replace_transports(httpx)
    skip_needless_work(httpx)
