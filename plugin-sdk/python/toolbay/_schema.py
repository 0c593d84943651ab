"""Type hints to plain JSON Schemas, and JSON to values of those types."""

import base64
import collections.abc
import contextlib
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import types
import typing
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from ._content import Json
from ._errors import excerpt
from ._numbers import Rounded, exact_float, loads

MISSING = dataclasses.MISSING
PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
SEQUENCES = (list, set, frozenset, tuple, collections.abc.Sequence)
MAPPINGS = (dict, collections.abc.Mapping)
# Types that travel as strings: what to add to their schema, and how to read one.
TEXTUAL: dict[Any, tuple[Json, Callable[[str], Any]]] = {
    bytes: ({"contentEncoding": "base64"}, lambda text: base64.b64decode(text, validate=True)),
    datetime.datetime: ({"description": "A date and time in ISO 8601."}, datetime.datetime.fromisoformat),
    datetime.date: ({"format": "date"}, datetime.date.fromisoformat),
    datetime.time: ({"description": "A time of day in ISO 8601."}, datetime.time.fromisoformat),
    decimal.Decimal: ({}, decimal.Decimal),
    pathlib.Path: ({}, pathlib.Path),
    uuid.UUID: ({"format": "uuid"}, uuid.UUID),
}


class Field(NamedTuple):
    name: str
    hint: Any
    required: bool
    default: Any = MISSING
    description: str = ""


def plain(value: Any) -> Any:
    """Stands in for a value that `json` does not know."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, tuple(TEXTUAL)):
        return str(value)
    raise TypeError(f"a {type(value).__name__} has no form in JSON")


def simplified(value: Any) -> Any:
    """In the types that `json` knows, keys too."""
    if isinstance(value, dict):
        return {simplified(key): simplified(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [simplified(item) for item in value]
    return value if isinstance(value, tuple(PLAIN)) else simplified(plain(value))


def dumps(value: Any) -> str:
    encode = json.JSONEncoder(default=plain, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
    try:
        return encode(value)
    except TypeError:
        # The encoder does not ask `plain` about keys, and this way is far slower.
        return encode(simplified(value))


def parts(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    hint = hint.__value__ if type(hint).__name__ == "TypeAliasType" else hint
    origin = typing.get_origin(hint) or hint
    return (typing.Union if origin is types.UnionType else type(None) if origin is None else origin), typing.get_args(
        hint
    )


def fields(of: Any, output: bool = False) -> list[Field] | None:
    """The fields of a dataclass or a TypedDict."""
    if not (dataclasses.is_dataclass(of) or typing.is_typeddict(of)):
        return None
    hints = typing.get_type_hints(of, include_extras=True)
    if dataclasses.is_dataclass(of):
        return [
            Field(
                each.name, hints[each.name], each.default is MISSING and each.default_factory is MISSING, each.default
            )
            for each in dataclasses.fields(of)
            if output or each.init
        ]
    # Where annotations are strings, the class itself cannot see these marks.
    marks = {typing.Required: True, typing.NotRequired: False}
    return [Field(name, hint, marks.get(parts(hint)[0], name in of.__required_keys__)) for name, hint in hints.items()]


def object_schema(members: list[Field], output: bool = False, within: tuple[Any, ...] = ()) -> Json:
    """In input, a field that is `None` by default is not nullable. The host drops a `null` there."""
    properties = {}
    for field in members:
        described = schema(field.hint, output, within)
        choices = [choice for choice in described.get("anyOf", []) if choice != {"type": "null"}]
        if not output and field.default is None and len(choices) == 1:
            del described["anyOf"]
            described = choices[0] | described
        if field.description:
            described["description"] = field.description
        if not output and field.default is not MISSING and field.default is not None:
            described["default"] = json.loads(dumps(field.default))
        properties[field.name] = described
    required = [field.name for field in members if field.required]
    described = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return described if output else described | {"additionalProperties": False}


def schema(hint: Any, output: bool = False, within: tuple[Any, ...] = ()) -> Json:
    """`Annotated` can add a description, as a string, or keywords, as a dict."""
    origin, arguments = parts(hint)

    def inner(index: int) -> Json:
        return schema(arguments[index], output, within) if arguments else {}

    if origin is typing.Annotated:
        described = inner(0)
        for note in arguments[1:]:
            described |= {"description": note} if isinstance(note, str) else note if isinstance(note, dict) else {}
        return described
    if origin in (typing.Required, typing.NotRequired):
        return inner(0)
    if origin in (Any, object):
        return {}
    if origin in PLAIN:
        return {"type": PLAIN[origin]}
    if origin in TEXTUAL:
        return {"type": "string", **TEXTUAL[origin][0]}
    if origin is typing.Literal or isinstance(origin, enum.EnumType):
        values = list(arguments) or [member.value for member in typing.cast(Any, origin)]
        kinds = {PLAIN.get(type(value)) for value in values}
        return ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": values}
    if origin is typing.Union:
        return {"anyOf": [inner(index) for index in range(len(arguments))]}
    if origin is tuple and arguments and arguments[-1] is not ...:
        count = len(arguments)
        return {
            "type": "array",
            "prefixItems": [inner(index) for index in range(count)],
            "items": {},
            "minItems": count,
            "maxItems": count,
        }
    if origin in SEQUENCES:
        return {"type": "array", "items": inner(0)}
    if origin in MAPPINGS:
        return {"type": "object", "properties": {}, "additionalProperties": inner(1) or True}
    if (members := fields(origin, output)) is None:
        raise TypeError(
            f"{hint!r} has no JSON Schema; use a built-in type, a dataclass, a TypedDict, an Enum or a Literal"
        )
    if origin in within:
        # An inlined schema cannot refer to itself, so a type within itself is just an object.
        return {"type": "object", "properties": {}}
    return object_schema(members, output, (*within, origin))


def from_text(hint: Any, text: str) -> Any:
    """The text, or where that is not of the type, the JSON that it holds."""
    try:
        decode(hint, text)
    except ValueError:
        with contextlib.suppress(json.JSONDecodeError):
            return loads(text)
    return text


def decode_fields(members: list[Field], given: Json) -> Json:
    if missing := [field.name for field in members if field.required and field.name not in given]:
        raise ValueError(f"`{missing[0]}` is missing")
    return {
        field.name: decode_field(field.name, field.hint, given[field.name]) for field in members if field.name in given
    }


def decode_field(name: str, hint: Any, value: Any) -> Any:
    try:
        return decode(hint, value)
    except ValueError as error:
        kind = Rounded if isinstance(error, Rounded) else ValueError
        raise kind(f"`{excerpt(name)}`: {excerpt(str(error))}") from None


def decode(hint: Any, value: Any) -> Any:
    """Raises `ValueError` if the value is not of that type."""
    origin, arguments = parts(hint)

    def expect(holds: bool) -> None:
        if not holds:
            raise ValueError(f"expected {getattr(hint, '__name__', hint)}, not {type(value).__name__}")

    if origin in (typing.Annotated, typing.Required, typing.NotRequired):
        return decode(arguments[0], value)
    if origin is typing.Union:
        rounded = None
        for choice in arguments:
            try:
                return decode(choice, value)
            except Rounded as error:
                rounded = error
            except ValueError:
                continue
        if rounded:
            raise rounded
        expect(False)
    if origin in PLAIN:
        if origin is float and type(value) is int:
            return exact_float(str(value))
        expect(type(value) is origin)
        return value
    if origin in TEXTUAL:
        expect(isinstance(value, str))
        try:
            return TEXTUAL[origin][1](value)
        except decimal.InvalidOperation as error:
            raise ValueError(f"{value!r} is not a number") from error
    if isinstance(origin, enum.EnumType):
        return origin(value)
    if origin in SEQUENCES:
        expect(isinstance(value, list))
        hints = (
            arguments
            if origin is tuple and arguments and arguments[-1] is not ...
            else (arguments[:1] or (Any,)) * len(value)
        )
        items = [decode(hint, item) for hint, item in zip(hints, value, strict=True)]
        return items if origin is collections.abc.Sequence else origin(items)
    if origin in MAPPINGS:
        expect(isinstance(value, dict))
        key_hint, item_hint = arguments or (str, Any)
        return {decode(key_hint, from_text(key_hint, key)): decode(item_hint, item) for key, item in value.items()}
    if (members := fields(origin)) is not None:
        expect(isinstance(value, dict))
        return origin(**decode_fields(members, value))
    expect(origin is not typing.Literal or value in arguments)
    return value
