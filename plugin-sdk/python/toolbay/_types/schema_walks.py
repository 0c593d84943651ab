"""Follows the references in the schemas that pydantic makes."""

import itertools
from collections.abc import Iterator
from typing import Any

from .._content import Json
from .._numbers import exact_float
from .converter import inside

PREFIX = "#/$defs/"


def referred_name(part: Any) -> str | None:
    reference = part.get("$ref") if isinstance(part, dict) else None
    return reference.removeprefix(PREFIX) if isinstance(reference, str) and reference.startswith(PREFIX) else None


def names_in(part: Any) -> Iterator[str]:
    if name := referred_name(part):
        yield name
    if isinstance(part, dict | list):
        for member in part.values() if isinstance(part, dict) else part:
            yield from names_in(member)


def is_recursive(name: str, definitions: Json) -> bool:
    reached: set[str] = set()
    waiting = [name]
    while waiting:
        found = set(names_in(definitions.get(waiting.pop()))) - reached
        reached |= found
        waiting += found
    return name in reached


def inlined(part: Any, definitions: Json, kept_names: dict[str, str]) -> Any:
    """Replaces each reference by its definition, except those in `kept_names`, which it renames."""
    if isinstance(part, list):
        return [inlined(member, definitions, kept_names) for member in part]
    if not isinstance(part, dict):
        return part
    copied = {key: inlined(member, definitions, kept_names) for key, member in part.items()}
    if isinstance(copied.get("oneOf"), list):
        # This keyword is OpenAPI's, and names definitions that are no longer there.
        copied.pop("discriminator", None)
    name = referred_name(part)
    if name is None or name not in definitions:
        return copied
    if name in kept_names:
        return copied | {"$ref": PREFIX + kept_names[name]}
    del copied["$ref"]
    return inlined(definitions[name], definitions, kept_names) | copied


def merge_definitions(schema: Json, shared: Json) -> Json:
    """Returns the schema without its `$defs`. Those of types that contain themselves go into `shared`.

    The others are inlined, since not every client follows a reference.
    """
    definitions = schema.pop("$defs", {})
    recursive = [name for name in definitions if is_recursive(name, definitions)]
    # Two parameters may have different classes of one name.
    for attempt in itertools.count(1):
        kept_names = {name: name if attempt == 1 else f"{name}{attempt}" for name in recursive}
        kept = {kept_names[name]: inlined(definitions[name], definitions, kept_names) for name in recursive}
        if all(shared.get(name, definition) == definition for name, definition in kept.items()):
            break
    shared.update(kept)
    # The top is spelled out even so, since clients look there for the type.
    if (name := referred_name(schema)) in definitions:
        del schema["$ref"]
        schema = definitions[name] | schema
    return dict(inlined(schema, definitions, kept_names))


def alternatives(schema: Any, definitions: Json) -> Iterator[Json]:
    """The schemas that a value may fit, with references and unions resolved."""
    if not isinstance(schema, dict):
        if schema:
            yield {}
    elif name := referred_name(schema):
        yield from alternatives(definitions.get(name, {}), definitions)
    elif choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        for choice in choices:
            yield from alternatives(choice, definitions)
    else:
        yield schema


def schemas_of_member(schema: Json, key: str | int) -> list[Any]:
    if schema.get("type") not in (None, "array" if isinstance(key, int) else "object"):
        return []
    if isinstance(key, int):
        first_items = schema.get("prefixItems", [])
        return [first_items[key] if key < len(first_items) else schema.get("items", True)]
    if key in schema.get("properties", {}):
        return [schema["properties"][key]]
    return list(schema.get("patternProperties", {}).values()) or [schema.get("additionalProperties", True)]


def refuse_rounded_integers(value: Any, schemas: list[Any], definitions: Json) -> None:
    """pydantic turns a whole number into the nearest float, where the field is one, and says nothing."""
    # Each is kept once, or a recursive union would double them at every level.
    possible = {id(each): each for schema in schemas for each in alternatives(schema, definitions)}.values()
    if type(value) is int:
        types = {str(schema.get("type")) for schema in possible}
        if "number" in types and "integer" not in types:
            exact_float(str(value))
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            inner = [each for schema in possible for each in schemas_of_member(schema, key)]
            try:
                refuse_rounded_integers(member, inner, definitions)
            except ValueError as error:
                raise inside(key, error) from None
