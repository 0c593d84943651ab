"""Makes a socket's waits end when the code must stop. The host decides where a socket may connect."""

import _socket
import errno
import os
import select
import selectors
import socket
from collections.abc import Callable
from typing import Any

from . import stopping

# How long one wait may be, before the time is checked again.
SLICE = 0.05


def sliced_select(
    readers: Any, writers: Any, failures: Any, timeout: float | None = None, /, real: Any = select.select
) -> Any:
    end = None if timeout is None else stopping.now() + timeout
    while True:
        stopping.check()
        seconds = SLICE if end is None else min(SLICE, max(end - stopping.now(), 0))
        ready = real(readers, writers, failures, seconds)
        if any(ready) or seconds < SLICE:
            return ready


def when_readable(receive: Callable[..., Any]) -> Callable[..., Any]:
    def waiting(connection: socket.socket, *arguments: Any, **options: Any) -> Any:
        timeout = connection.gettimeout()
        if timeout != 0 and connection.fileno() >= 0 and not sliced_select([connection], [], [], timeout)[0]:
            raise TimeoutError("timed out")
        return receive(connection, *arguments, **options)

    return waiting


def connect(connection: socket.socket, address: Any, /) -> None:
    timeout = connection.gettimeout()
    if timeout == 0:
        return _socket.socket.connect(connection, address)
    connection.setblocking(False)
    try:
        _socket.socket.connect(connection, address)
    except BlockingIOError:
        if not sliced_select([], [connection], [], timeout)[1]:
            raise TimeoutError("timed out") from None
        code = connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if code not in (0, errno.EISCONN):
            raise OSError(code, os.strerror(code)) from None
    finally:
        connection.settimeout(timeout)


def install() -> None:
    vars(select)["select"] = staticmethod(sliced_select)
    selectors.SelectSelector._select = select.select  # type: ignore[attr-defined]
    replacements = {
        "connect": connect,
        "recv": when_readable(_socket.socket.recv),
        "recv_into": when_readable(_socket.socket.recv_into),
    }
    for name, replacement in replacements.items():
        setattr(socket.socket, name, replacement)
