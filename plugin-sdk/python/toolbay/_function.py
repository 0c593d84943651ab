"""A function that is served: its definition for MCP, and how a request's arguments reach it."""

import functools
import inspect
import re
import types
import typing
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ._content import Content, Json, Output
from ._context import Context
from ._errors import InvalidArguments
from ._numbers import Rounded, loads
from ._types.converter import Converter, Read, Scope, inside
from ._types.hints import convert
from ._types.members import MISSING, Member, Slot, members_of, prepare_members, read_members
from ._types.notes import parts
from ._types.standard_types import text_reader

Kind = Literal["tools", "prompts", "resources"]


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The description, and each parameter's from an `Args:` section or `:param name:` lines."""
    section = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*((?:\n(?: .*|$))*)\n?", re.MULTILINE)
    found = re.findall(r"^( +)(\w+)(?: \(.*?\))?:(.*(?:\n\1 +.*)*)", "".join(section.findall(text)), re.MULTILINE)
    found += re.findall(r"^():param (\w+):(.*(?:\n +.*)*)", text, re.MULTILINE)
    rest = re.sub(r"^:(param|type) \w+:.*(\n +.*)*\n?", "", section.sub("", text), flags=re.MULTILINE)
    return rest.strip(), {name: " ".join(words.split()) for _, name, words in found}


class Signature(NamedTuple):
    """All that is learnt from a function's hints and docstring."""

    description: str
    input_schema: Json
    output_schema: Json | None
    slots: list[Slot]
    # The parameters that take the `Context`.
    contexts: list[str]
    # Reads an argument that goes to `**kwargs`.
    read_other: Read | None
    write_result: Callable[[Any], Any] | None


def mentions_content(hint: Any) -> bool:
    return hint is Content or hint is Output or any(map(mentions_content, parts(hint)[1]))


def convert_result(hint: Any) -> tuple[Json | None, Callable[[Any], Any] | None]:
    """A result that is text or content has no schema."""
    if mentions_content(hint):
        return None, None
    scope = Scope(is_output=True)
    converter = convert(hint, scope)
    schema = scope.whole_schema(converter.described())
    return (schema if schema.get("type", "null") not in ("string", "null") else None), converter.write


def convert_text(hint: Any, scope: Scope) -> Converter:
    """A prompt's arguments and a URI's variables are all strings, whatever type they stand for."""
    converter = convert(hint, scope)
    return converter._replace(read=text_reader(converter.read))


def read_signature(function: Callable[..., Any], is_tool: bool) -> Signature:
    description, notes = read_docstring(inspect.getdoc(function) or "")
    hints = typing.get_type_hints(function, include_extras=True)
    members, contexts, other_hint = [], [], MISSING
    for name, parameter in inspect.signature(function).parameters.items():
        hint = hints.get(name, Any)
        if hint in (Context, Context | None):
            contexts.append(name)
        elif parameter.kind is parameter.VAR_KEYWORD:
            origin, arguments = parts(hint)
            if origin is typing.Unpack:
                members += members_of(arguments[0]) or []
            else:
                other_hint = hint
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            is_required = parameter.default is parameter.empty
            members.append(Member(name, hint, is_required, MISSING if is_required else parameter.default))

    scope = Scope(is_checked_by_host=is_tool)
    members = [member._replace(description=notes.get(member.name, "")) for member in members]
    slots, schema = prepare_members(members, convert if is_tool else convert_text, scope)
    if not is_tool:
        return Signature(description, schema, None, slots, contexts, None, None)

    read_other = None
    if other_hint is not MISSING:
        other = convert(other_hint, scope)
        schema["additionalProperties"] = other.described() or True
        read_other = other.read
    output_schema, write_result = convert_result(hints.get("return", Any))
    return Signature(description, scope.whole_schema(schema), output_schema, slots, contexts, read_other, write_result)


def read_others(signature: Signature, read: Read, arguments: Json) -> Json:
    """The arguments that go to `**kwargs`."""
    keys = {*signature.contexts, *(slot.key for slot in signature.slots)}
    key_of_name = {slot.name: slot.key for slot in signature.slots}
    others = {}
    for key, value in arguments.items():
        if key in keys:
            continue
        try:
            if key in key_of_name:
                raise ValueError(f"send this as `{key_of_name[key]}`")
            others[key] = read(value)
        except ValueError as error:
            raise inside(key, error) from None
    return others


class Function:
    """Its signature is read when first needed, since hints may name classes that come later."""

    def __init__(
        self, function: Callable[..., Any], name: str | None = None, fields: Json | None = None, is_tool: bool = True
    ) -> None:
        self.function = function
        self.name = name or function.__name__
        self.fields = {field: value for field, value in (fields or {}).items() if value}
        self.is_tool = is_tool
        self.task: bool | str = False

    @functools.cached_property
    def signature(self) -> Signature:
        try:
            return read_signature(self.function, self.is_tool)
        except (TypeError, NameError) as error:
            raise TypeError(f"in the signature of {self.function.__name__}(): {error}") from None

    def describe(self, kind: Kind) -> Json:
        signature = self.signature
        definition: Json = {"name": self.name, "description": signature.description}
        if kind == "tools":
            definition |= {"inputSchema": signature.input_schema, "outputSchema": signature.output_schema}
        elif kind == "prompts":
            descriptions = {key: part.get("description") for key, part in signature.input_schema["properties"].items()}
            definition["arguments"] = [
                {"name": slot.key, "description": descriptions[slot.key], "required": slot.is_required}
                for slot in signature.slots
            ]
        return definition | self.fields

    def call_with_json(self, context: Context, arguments: str) -> Any:
        try:
            given = loads(arguments)
        except Rounded as error:
            raise InvalidArguments(str(error)) from None
        return self.call(context, given)

    def call(self, context: Context, arguments: Json) -> Any:
        if self.task:
            context.become_task(self.task == "required")
        signature = self.signature
        try:
            values = read_members(signature.slots, arguments)
            if signature.read_other:
                values |= read_others(signature, signature.read_other, arguments)
        except ValueError as error:
            raise InvalidArguments(str(error)) from None
        for name in signature.contexts:
            values[name] = context

        outcome = self.function(**values)
        if isinstance(outcome, types.CoroutineType):
            import asyncio

            outcome = asyncio.run(outcome)
        if signature.write_result and not isinstance(outcome, Output | Content):
            return signature.write_result(outcome)
        return outcome
