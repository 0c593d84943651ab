"""Makes urllib, requests and httpx send through `web`, since the host does HTTP and there is no `ssl`."""

import importlib.util
import urllib.error
import urllib.request
from typing import Any

from . import web


class Handler(urllib.request.HTTPHandler):
    def http_open(self, request: urllib.request.Request) -> Any:
        try:
            response: Any = web.send(
                request.get_method(), request.full_url, request.header_items(), request.data, request.timeout
            )
        except OSError as error:
            raise urllib.error.URLError(error) from None
        response.url, response.msg = request.full_url, response.reason
        return response

    https_open = http_open
    https_request = urllib.request.HTTPHandler.http_request


def adapt_requests() -> None:
    import requests.adapters
    import urllib3

    def send(adapter: Any, request: Any, timeout: Any = None, **_: Any) -> Any:
        try:
            response = web.send(
                request.method,
                request.url,
                request.headers.items(),
                request.body,
                timeout[-1] if isinstance(timeout, tuple) else timeout,
            )
        except OSError as error:
            raise (requests.ReadTimeout if isinstance(error, TimeoutError) else requests.ConnectionError)(
                error, request=request
            ) from None
        headers = urllib3.HTTPHeaderDict(response.getheaders())
        raw = urllib3.HTTPResponse(
            response,
            headers,
            response.status,
            reason=response.reason,
            preload_content=False,
            decode_content=False,
            original_response=response,
            request_method=request.method,
        )
        return adapter.build_response(request, raw)

    requests.adapters.HTTPAdapter.send = send


def adapt_httpx() -> None:
    import httpx

    def send(_: Any, request: Any) -> Any:
        try:
            response = web.send(
                request.method,
                str(request.url),
                request.headers.multi_items(),
                request.read(),
                request.extensions.get("timeout", {}).get("read"),
            )
        except OSError as error:
            raise (httpx.ReadTimeout if isinstance(error, TimeoutError) else httpx.ConnectError)(
                str(error), request=request
            ) from None
        return httpx.Response(response.status, headers=response.getheaders(), stream=httpx.ByteStream(response.read()))

    async def send_async(transport: Any, request: Any) -> Any:
        await request.aread()
        return send(transport, request)

    def ignore_options(*_: Any, **__: Any) -> None:
        pass

    for name, base, method, function in [
        ("HTTPTransport", httpx.BaseTransport, "handle_request", send),
        ("AsyncHTTPTransport", httpx.AsyncBaseTransport, "handle_async_request", send_async),
    ]:
        transport = type(name, (base,), {"__init__": ignore_options, method: function})
        setattr(httpx, name, transport)
        setattr(httpx._client, name, transport)


def install() -> None:
    vars(urllib.request)["HTTPHandler"] = Handler
    for package, adapt in [("requests", adapt_requests), ("httpx", adapt_httpx)]:
        if importlib.util.find_spec(package):
            adapt()
