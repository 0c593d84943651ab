"""The host's interfaces, behind `Host`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from componentize_py_types import Err
from wit_world.imports import atomics, context, store

from .._errors import ToolError
from .._host import Host


@contextlib.contextmanager
def bucket() -> Iterator[Any]:
    try:
        with store.open("default") as opened:
            yield opened
    except Err as error:
        raise ToolError(getattr(error.value, "value", "storage is not granted")) from None


class WasmHost(Host):
    def __init__(self) -> None:
        for name in (
            "tenant",
            "subject",
            "call_id",
            "client_capabilities",
            "request_meta",
            "in_task",
            "answer",
            "saved_state",
            "progress",
        ):
            setattr(self, name, getattr(context, name))

    def log(self, level: str, message: str) -> None:
        context.log(context.Level[level.upper()], message)

    def changed(self, what: str) -> None:
        lists = {
            "tools": context.Change_Tools,
            "prompts": context.Change_Prompts,
            "resources": context.Change_Resources,
        }
        context.changed(lists[what]() if what in lists else context.Change_Document(what))

    def get(self, key: str) -> bytes | None:
        with bucket() as stored:
            value: bytes | None = stored.get(key)
            return value

    def set(self, key: str, value: bytes) -> None:
        with bucket() as stored:
            stored.set(key, value)

    def delete(self, key: str) -> None:
        with bucket() as stored:
            stored.delete(key)

    def keys(self) -> list[str]:
        with bucket() as stored:
            pages = [stored.list_keys(None)]
            while pages[-1].cursor is not None:
                pages.append(stored.list_keys(pages[-1].cursor))
            return [key for page in pages for key in page.keys]

    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        with bucket() as stored:
            cas = atomics.Cas.new(stored, key)
            while cas:
                try:
                    cas = atomics.swap(cas, change(cas.current()))
                except Err as error:
                    if not isinstance(error.value, atomics.CasError_CasFailed):
                        raise Err(error.value.value) from None
                    cas = error.value.value
