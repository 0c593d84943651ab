"""The decorators, and the table that they fill."""

import functools
import inspect
import re
import typing
from collections.abc import Callable
from typing import Any, Literal, TypeVar, overload

from ._content import Content, Json, Output
from ._context import Context
from ._errors import InvalidArguments
from ._numbers import Rounded, loads
from ._schema import MISSING, Field, decode_field, decode_fields, from_text, object_schema, parts, schema
from ._schema import fields as fields_of

F = TypeVar("F", bound=Callable[..., Any])
Kind = Literal["tools", "prompts", "resources"]
HINTS = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The description, and each parameter's from an `Args:` section or `:param name:` lines."""
    section = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*((?:\n(?: .*|$))*)\n?", re.MULTILINE)
    found = re.findall(r"^( +)(\w+)(?: \(.*?\))?:(.*(?:\n\1 +.*)*)", "".join(section.findall(text)), re.MULTILINE)
    found += re.findall(r"^():param (\w+):(.*(?:\n +.*)*)", text, re.MULTILINE)
    rest = re.sub(r"^:(param|type) \w+:.*(\n +.*)*\n?", "", section.sub("", text), flags=re.MULTILINE)
    return rest.strip(), {name: " ".join(words.split()) for _, name, words in found}


class Function:
    """Its signature is read when first needed, since hints may name classes that come later."""

    def __init__(self, function: Callable[..., Any], name: str | None = None, fields: Json | None = None) -> None:
        self.function, self.name = function, name or function.__name__
        self.fields = {field: value for field, value in (fields or {}).items() if value}
        self.task: bool | str = False

    @functools.cached_property
    def hints(self) -> Json:
        return typing.get_type_hints(self.function, include_extras=True)

    @functools.cached_property
    def contexts(self) -> list[str]:
        return [name for name, hint in self.hints.items() if name != "return" and hint in (Context, Context | None)]

    @functools.cached_property
    def parameters(self) -> list[Field]:
        named = [
            Field(
                name,
                self.hints.get(name, Any),
                each.default is each.empty,
                MISSING if each.default is each.empty else each.default,
            )
            for name, each in inspect.signature(self.function).parameters.items()
            if name not in self.contexts and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        origin, arguments = parts(self.keywords_hint)
        return named + (fields_of(arguments[0]) or []) if origin is typing.Unpack else named

    @functools.cached_property
    def keywords_hint(self) -> Any:
        """The hint of `**kwargs`, or `MISSING` if the function has none."""
        for name, each in inspect.signature(self.function).parameters.items():
            if each.kind is each.VAR_KEYWORD:
                return self.hints.get(name, Any)
        return MISSING

    @functools.cached_property
    def takes_any_name(self) -> bool:
        return self.keywords_hint is not MISSING and parts(self.keywords_hint)[0] is not typing.Unpack

    def describe(self, kind: Kind) -> Json:
        try:
            return self.definition(kind)
        except (TypeError, NameError) as error:
            raise TypeError(f"in the signature of {self.function.__name__}(): {error}") from None

    def definition(self, kind: Kind) -> Json:
        description, notes = read_docstring(inspect.getdoc(self.function) or "")
        taken = object_schema([field._replace(description=notes.get(field.name, "")) for field in self.parameters])
        definition: Json = {"name": self.name, "description": description}
        if kind == "tools":
            if self.takes_any_name:
                taken["additionalProperties"] = schema(self.keywords_hint) or True
            definition |= {"inputSchema": taken, "outputSchema": self.output_schema()}
        elif kind == "prompts":
            definition["arguments"] = [
                {"name": name, "description": field.get("description"), "required": name in taken.get("required", [])}
                for name, field in taken["properties"].items()
            ]
        return definition | self.fields

    def output_schema(self) -> Json | None:
        returned = self.hints.get("return", Any)
        if {returned, *(part for part in parts(returned)[1] if isinstance(part, type))} & {Content, Output}:
            return None
        described = schema(returned, output=True)
        return described if described.get("type", "null") not in ("string", "null") else None

    def call_with_text(self, context: Context, arguments: Json) -> Any:
        """A prompt's arguments and a URI's variables are all strings, whatever type they stand for."""
        hints = {field.name: field.hint for field in self.parameters}
        given = {}
        for name in hints.keys() & arguments.keys():
            try:
                given[name] = from_text(hints[name], arguments[name])
            except Rounded as error:
                raise InvalidArguments(f"`{name}`: {error}") from None
        return self.call(context, given)

    def call_with_json(self, context: Context, arguments: str) -> Any:
        try:
            given = loads(arguments)
        except Rounded as error:
            raise InvalidArguments(str(error)) from None
        return self.call(context, given)

    def decode_keywords(self, arguments: Json) -> Json:
        """The arguments that go to `**kwargs`."""
        named = {*self.contexts, *(field.name for field in self.parameters)}
        return {
            name: decode_field(name, self.keywords_hint, value)
            for name, value in arguments.items()
            if name not in named
        }

    def call(self, context: Context, arguments: Json) -> Any:
        if self.task:
            context.become_task(self.task == "required")
        try:
            decoded = decode_fields(self.parameters, arguments)
            if self.takes_any_name:
                decoded |= self.decode_keywords(arguments)
        except ValueError as error:
            raise InvalidArguments(str(error)) from None
        outcome = self.function(**decoded, **dict.fromkeys(self.contexts, context))
        if inspect.iscoroutine(outcome):
            import asyncio

            return asyncio.run(outcome)
        return outcome


items: dict[Kind, dict[str, Function]] = {"tools": {}, "prompts": {}, "resources": {}}
listings: list[Function] = []
completers: dict[tuple[str, str], Function] = {}


def clear() -> None:
    for table in (*items.values(), listings, completers):
        table.clear()  # type: ignore[attr-defined]


def register(
    kind: Kind, function: F, name: str | None, fields: Json, key: str | None = None, task: bool | str = False
) -> F:
    entry = Function(function, name, fields)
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
    listings.append(Function(function))
    return function


def complete(target: str, argument: str) -> Callable[[F], F]:
    """Suggests values for an argument of a prompt or a template. The function takes `typed`, and other arguments by name."""

    def decorate(function: F) -> F:
        completers[target, argument] = Function(function)
        return function

    return decorate
