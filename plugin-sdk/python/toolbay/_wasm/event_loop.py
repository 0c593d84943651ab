"""The asyncio loop of a plugin, which has no threads or signals."""

import asyncio
import concurrent.futures
import selectors
import time
from collections.abc import Callable
from typing import Any


class Selector(selectors.SelectSelector):
    """With no threads or signals, only a timer or a socket can wake the loop."""

    def select(self, timeout: float | None = None) -> list[Any]:
        if self.get_map():
            return super().select(timeout)
        if timeout is None:
            raise RuntimeError("every task is waiting, and nothing can wake one")
        time.sleep(timeout)
        return []


class Loop(asyncio.SelectorEventLoop):
    """It does without the pair of sockets by which another thread would wake it."""

    def __init__(self) -> None:
        super().__init__(Selector())

    def _make_self_pipe(self) -> None:
        pass

    def _close_self_pipe(self) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        pass


def submit(_: Any, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> concurrent.futures.Future[Any]:
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    try:
        future.set_result(function(*arguments, **options))
    except Exception as error:
        future.set_exception(error)
    return future


def install() -> None:
    for owner, name, replacement in [
        (asyncio, "new_event_loop", Loop),
        (asyncio.events, "new_event_loop", Loop),
        (concurrent.futures.ThreadPoolExecutor, "submit", submit),
    ]:
        setattr(owner, name, replacement)
