"""The decorators, and the table that they fill."""

import functools
from collections.abc import Callable
from typing import Any, Literal, TypeVar, overload

from ._content import Json
from ._function import Function, Kind

__all__ = ["Function", "Kind"]

F = TypeVar("F", bound=Callable[..., Any])
HINTS = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}

items: dict[Kind, dict[str, Function]] = {"tools": {}, "prompts": {}, "resources": {}}
listings: list[Function] = []
completers: dict[tuple[str, str], Function] = {}


def clear() -> None:
    for table in (*items.values(), listings, completers):
        table.clear()  # type: ignore[attr-defined]


def register(
    kind: Kind, function: F, name: str | None, fields: Json, key: str | None = None, task: bool | str = False
) -> F:
    entry = Function(function, name, fields, is_tool=kind == "tools")
    entry.task = task
    if items[kind].setdefault(key or entry.name, entry) is not entry:
        raise ValueError(f"{key or entry.name!r} is defined twice")
    return function


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    title: str | None = None,
    read_only: bool | None = None,
    destructive: bool | None = None,
    idempotent: bool | None = None,
    open_world: bool | None = None,
    task: bool | Literal["required"] = False,
    extra: Json | None = None,
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    title: str | None = None,
    task: bool | str = False,
    extra: Json | None = None,
    **hints: Any,
) -> Any:
    """Serves a function as a tool. `extra` has further MCP fields, such as `icons` and `_meta`."""
    if unknown := hints.keys() - HINTS.keys():
        raise TypeError(f"tool() has no option {unknown.pop()!r}")
    fields = {
        "title": title,
        "annotations": {HINTS[hint]: value for hint, value in hints.items() if value is not None},
        **(extra or {}),
    }
    decorate = functools.partial(register, "tools", name=name, fields=fields, task=task)
    return decorate(function) if function else decorate


@overload
def prompt(function: F, /) -> F: ...
@overload
def prompt(*, name: str | None = None, title: str | None = None, extra: Json | None = None) -> Callable[[F], F]: ...
def prompt(
    function: Any = None, /, *, name: str | None = None, title: str | None = None, extra: Json | None = None
) -> Any:
    """Serves a function of strings as a prompt. It returns text, a `Message` or a list of those."""
    decorate = functools.partial(register, "prompts", name=name, fields={"title": title, **(extra or {})})
    return decorate(function) if function else decorate


def resource(
    uri: str,
    *,
    name: str | None = None,
    title: str | None = None,
    mime_type: str | None = None,
    extra: Json | None = None,
) -> Callable[[F], F]:
    """Serves a function as a resource. It takes the variables of the URI's template, and returns text, bytes or `Document`s."""
    fields = {"uriTemplate" if "{" in uri else "uri": uri, "title": title, "mimeType": mime_type, **(extra or {})}
    return lambda function: register("resources", function, name, fields, uri)


def listing(function: F) -> F:
    """The function returns more resources to list, in MCP's JSON. A template must answer for them."""
    listings.append(Function(function, is_tool=False))
    return function


def complete(target: str, argument: str) -> Callable[[F], F]:
    """Suggests values for an argument of a prompt or a template. The function takes `typed`, and other arguments by name."""

    def decorate(function: F) -> F:
        completers[target, argument] = Function(function, is_tool=False)
        return function

    return decorate
