"""The asyncio loop of a plugin, which has no threads or signals. It waits for timers, sockets and WASI's pollables."""

import asyncio
import concurrent.futures
import selectors
import time
from collections.abc import Callable
from typing import Any

from wit_world.imports import monotonic_clock, poll

# libc keeps a socket's pollable to itself, so one wait cannot cover sockets and requests. While tasks wait for both,
# the loop waits this many seconds for the requests and then looks at the sockets.
SOCKET_INTERVAL = 0.002


def wait(pollables: list[Any]) -> list[int]:
    """The indexes of those that are ready. A plugin that must be able to give up replaces this function."""
    return list(poll.poll(pollables))


def wait_at_most(pollables: list[Any], seconds: float | None) -> list[int]:
    if seconds is None:
        return wait(pollables)
    with monotonic_clock.subscribe_duration(int(seconds * 1e9)) as timer:
        return [index for index in wait([*pollables, timer]) if index < len(pollables)]


class Selector(selectors.SelectSelector):
    def __init__(self) -> None:
        super().__init__()
        # Each future is finished once its pollable is ready.
        self.waiters: dict[asyncio.Future[None], Any] = {}

    def select(self, timeout: float | None = None) -> list[Any]:
        # The pollable of one that was cancelled may have been dropped.
        self.waiters = {future: pollable for future, pollable in self.waiters.items() if not future.done()}
        if self.waiters:
            return self.select_with_pollables(timeout)
        if self.get_map():
            return super().select(timeout)
        if timeout is None:
            raise RuntimeError("every task is waiting, and nothing can wake one")
        if timeout > 0:
            time.sleep(timeout)
        return []

    def select_with_pollables(self, timeout: float | None) -> list[Any]:
        events = []
        if self.get_map():
            events = super().select(0)
            longest = 0 if events else SOCKET_INTERVAL
            timeout = longest if timeout is None else min(timeout, longest)
        futures = list(self.waiters)
        for index in wait_at_most(list(self.waiters.values()), timeout):
            futures[index].set_result(None)
        return events


class Loop(asyncio.SelectorEventLoop):
    """It does without the pair of sockets by which another thread would wake it."""

    def __init__(self) -> None:
        self.selector = Selector()
        super().__init__(self.selector)

    def _make_self_pipe(self) -> None:
        pass

    def _close_self_pipe(self) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        pass


def when_ready(pollable: Any) -> asyncio.Future[None]:
    """Whoever drops the pollable must first finish or cancel the future."""
    loop = asyncio.get_running_loop()
    if not isinstance(loop, Loop):
        raise RuntimeError("a request needs the loop that `asyncio.run` or `asyncio.new_event_loop` makes")
    future: asyncio.Future[None] = loop.create_future()
    loop.selector.waiters[future] = pollable
    return future


def submit(_: Any, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> concurrent.futures.Future[Any]:
    """With no threads, a pool runs each job at once."""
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
