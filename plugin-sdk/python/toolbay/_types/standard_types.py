"""Converters for the types that hold no other type, and for collections and unions of converted ones."""

import base64
import datetime
import decimal
import enum
import json
import pathlib
import uuid
from collections.abc import Callable
from typing import Any

from .._content import Json
from .._numbers import exact_float, loads
from .converter import Converter, Read, WrongType, inside, wrong_type

PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def read_decimal(text: str) -> decimal.Decimal:
    try:
        return decimal.Decimal(text)
    except decimal.InvalidOperation:
        raise ValueError(f"{text!r} is not a number") from None


# Types that travel as strings: what to add to their schema, and how to read one.
TEXTUAL: dict[Any, tuple[Json, Callable[[str], Any]]] = {
    bytes: ({"contentEncoding": "base64"}, lambda text: base64.b64decode(text, validate=True)),
    datetime.datetime: ({"description": "A date and time in ISO 8601."}, datetime.datetime.fromisoformat),
    datetime.date: ({"format": "date"}, datetime.date.fromisoformat),
    datetime.time: ({"description": "A time of day in ISO 8601."}, datetime.time.fromisoformat),
    decimal.Decimal: ({}, read_decimal),
    pathlib.Path: ({}, pathlib.Path),
    uuid.UUID: ({"format": "uuid"}, uuid.UUID),
}


def plain(kind: type) -> Converter:
    def read(value: Any) -> Any:
        if type(value) is kind:
            return value
        if kind is float and type(value) is int:
            return exact_float(str(value))
        raise wrong_type(kind.__name__, value)

    return Converter({"type": PLAIN[kind]}, read, (kind,))


def textual(kind: type) -> Converter:
    keywords, parse = TEXTUAL[kind]

    def read(value: Any) -> Any:
        if type(value) is not str:
            raise wrong_type(kind.__name__, value)
        return parse(value)

    return Converter({"type": "string", **keywords}, read, (kind,))


def one_of(choices: list[Any], other_reader: Read | None = None) -> Converter:
    """For a `Literal` or an `Enum`. An enum's class may take further values, as a `Flag` does."""
    values = [choice.value if isinstance(choice, enum.Enum) else choice for choice in choices]
    types = {PLAIN.get(type(value)) for value in values}
    schema: Json = {"type": types.pop()} if len(types) == 1 and None not in types else {}

    def read(value: Any) -> Any:
        try:
            return other_reader(value) if other_reader else choices[values.index(value)]
        except ValueError:
            raise WrongType(((), f"expected one of {', '.join(map(repr, values))}, not {value!r}")) from None

    return Converter(schema | {"enum": values}, read, tuple({type(choice): None for choice in choices}))


def union(choices: list[Converter], name: str) -> Converter:
    readers = [choice.read for choice in choices]
    kinds = tuple(kind for choice in choices for kind in choice.kinds or [object])
    is_nullable = type(None) in kinds

    def read(value: Any) -> Any:
        if value is None and is_nullable:
            return None
        nearest = None
        for read_choice in readers:
            try:
                return read_choice(value)
            except WrongType:
                continue
            except ValueError as error:
                nearest = nearest or error
        raise nearest or wrong_type(name, value)

    others = [choice for choice in choices if choice.kinds != (type(None),)]
    if len(others) == 1:
        # The remarks move out, since the union's description may replace that of its one real choice.
        return Converter({"anyOf": [choice.schema for choice in choices]}, read, kinds, others[0].remarks)
    return Converter({"anyOf": [choice.described() for choice in choices]}, read, kinds)


def fixed_tuple(items: list[Converter]) -> Converter:
    count = len(items)

    def read(value: Any) -> Any:
        if type(value) is not list:
            raise wrong_type("tuple", value)
        if len(value) != count:
            raise ValueError(f"expected {count} items, not {len(value)}")
        found: list[Any] = []
        try:
            for item, given in zip(items, value, strict=True):
                found.append(item.read(given))
        except ValueError as error:
            raise inside(len(found), error) from None
        return tuple(found)

    schemas = [item.described() for item in items]
    schema = {"type": "array", "prefixItems": schemas, "items": {}, "minItems": count, "maxItems": count}
    return Converter(schema, read, (tuple,))


def collection(kind: type, item: Converter) -> Converter:
    read_item = item.read

    def read(value: Any) -> Any:
        if type(value) is not list:
            raise wrong_type(kind.__name__, value)
        found: list[Any] = []
        try:
            for given in value:
                found.append(read_item(given))
        except ValueError as error:
            raise inside(len(found), error) from None
        return found if kind is list else kind(found)

    return Converter({"type": "array", "items": item.described()}, read, (kind,))


def text_reader(read: Read) -> Read:
    """For what is always a string, whatever it stands for. It reads the text, or else the JSON that the text holds."""

    def read_text(text: Any) -> Any:
        try:
            return read(text)
        except ValueError as error:
            first_error = error
        if not isinstance(text, str):
            raise first_error
        try:
            return read(loads(text))
        except (json.JSONDecodeError, WrongType):
            raise first_error from None

    return read_text


def mapping(key: Converter, item: Converter) -> Converter:
    read_key, read_item = text_reader(key.read), item.read

    def read(value: Any) -> Any:
        if type(value) is not dict:
            raise wrong_type("dict", value)
        found = {}
        for name, given in value.items():
            try:
                found[read_key(name)] = read_item(given)
            except ValueError as error:
                raise inside(name, error) from None
        return found

    schema = {"type": "object", "properties": {}, "additionalProperties": item.described() or True}
    if key.kinds == (str,) and key.described() != {"type": "string"}:
        schema["propertyNames"] = key.described()
    return Converter(schema, read, (dict,))
