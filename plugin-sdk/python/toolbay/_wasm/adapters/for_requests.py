"""requests."""

from collections.abc import Callable
from typing import Any

from .. import web
from . import for_urllib


def adapt(requests: Any, run_package: Callable[[], None]) -> None:
    run_package()
    import urllib3

    def send(adapter: Any, request: Any, timeout: Any = None, **_: Any) -> Any:
        read_timeout = timeout[-1] if isinstance(timeout, tuple) else timeout
        body = for_urllib.as_bytes(request.body)
        try:
            response = for_urllib.send(
                web.Request(request.method, request.url, request.headers.items(), body, read_timeout)
            )
        except OSError as error:
            kind = requests.ReadTimeout if isinstance(error, TimeoutError) else requests.ConnectionError
            raise kind(error, request=request) from None
        raw = urllib3.HTTPResponse(
            response,
            urllib3.HTTPHeaderDict(response.getheaders()),
            response.status,
            reason=response.reason,
            preload_content=False,
            decode_content=False,
            original_response=response,
            request_method=request.method,
        )
        return adapter.build_response(request, raw)

    requests.adapters.HTTPAdapter.send = send
