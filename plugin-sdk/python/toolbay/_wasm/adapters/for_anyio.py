"""anyio, whose asyncio backend imports `ssl` and starts threads."""

import importlib
import sys
import types
from collections.abc import Callable
from typing import Any, NoReturn


class NoTls:
    def __init__(self, *_: Any, **__: Any) -> None:
        raise RuntimeError("a plugin has no `ssl`, since the host does TLS; use httpx, aiohttp, requests or urllib")


class StandInForSsl(types.ModuleType):
    """Lets anyio's modules load. It fails once they try to make a TLS connection."""

    SSLContext = SSLObject = MemoryBIO = NoTls

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a plugin has no ssl.{name}, since the host does TLS")


async def run_at_once(backend: Any, function: Callable[..., Any], arguments: Any, *_: Any, **__: Any) -> Any:
    await backend.checkpoint()
    return function(*arguments)


def adapt(_: Any, run_package: Callable[[], None]) -> None:
    # It is there only meanwhile, since other packages learn that there is no TLS from a failed import.
    sys.modules["ssl"] = StandInForSsl("ssl")
    try:
        run_package()
        importlib.import_module("anyio.streams.tls")
        backend = importlib.import_module("anyio._backends._asyncio")
    finally:
        del sys.modules["ssl"]
    # anyio 3 has functions where anyio 4 has a class.
    if hasattr(backend, "AsyncIOBackend"):
        backend.AsyncIOBackend.run_sync_in_worker_thread = classmethod(run_at_once)
    else:
        vars(backend)["run_sync_in_worker_thread"] = types.MethodType(run_at_once, backend)
