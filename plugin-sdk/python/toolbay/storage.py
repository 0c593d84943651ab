"""Values that last between calls, kept as JSON. Needs the `storage` grant. In a native test they are in memory."""

import json
from collections.abc import Callable
from typing import Any

from . import _host
from ._json import dumps


def get(key: str, default: Any = None) -> Any:
    stored = _host.current.get(key)
    return default if stored is None else json.loads(stored)


def set(key: str, value: Any) -> None:
    _host.current.set(key, dumps(value).encode())


def delete(key: str) -> None:
    _host.current.delete(key)


def keys() -> list[str]:
    return _host.current.keys()


def update(key: str, change: Callable[[Any], Any], default: Any = None) -> Any:
    """Stores and returns `change(value)`. If another call writes first, `change` runs again on its value."""
    initial, outcome = dumps(default).encode(), None

    def encoded(stored: bytes | None) -> bytes:
        nonlocal outcome
        outcome = change(json.loads(stored or initial))
        return dumps(outcome).encode()

    _host.current.update(key, encoded)
    return outcome


def increment(key: str, by: int = 1) -> int:
    return int(update(key, lambda count: count + by, 0))
