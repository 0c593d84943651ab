"""Chooses the converter for a type hint."""

import collections.abc
import enum
import sys
import typing
from typing import Any

from . import pydantic_types, standard_types
from .constraints import constrain, constraints_in
from .converter import Converter, NeedsPydantic, Read, Scope, unchanged
from .members import members_of, object_reader, prepare_members
from .notes import as_constraint, comes_from, expand, is_for_pydantic, is_unit, parts, peel

COLLECTIONS: dict[Any, type] = {kind: kind for kind in (list, set, frozenset, tuple)} | {collections.abc.Sequence: list}
MAPPINGS = (dict, collections.abc.Mapping)


def has_pydantic_2() -> bool:
    """A project that has not imported pydantic is not made to."""
    return not getattr(sys.modules.get("pydantic"), "VERSION", "1.").startswith("1.")


def convert(hint: Any, scope: Scope) -> Converter:
    """For a parameter or a result. If any part of it needs pydantic, pydantic handles all of it."""
    try:
        return convert_part(hint, scope)
    except NeedsPydantic:
        if not has_pydantic_2():
            raise
    bare, notes = peel(hint)
    own_notes, pydantics_notes = [], []
    for note in expand(notes):
        if pydantic_types.enforces(note):
            pydantics_notes.append(note)
        else:
            own_notes.append(note)
    return annotate(pydantic_types.convert(bare, pydantics_notes, scope), own_notes, scope)


def convert_part(hint: Any, scope: Scope) -> Converter:
    bare, notes = peel(hint)
    notes = list(expand(notes))
    # A validator may turn the value into one that a constraint fits, so this comes before any constraint is judged.
    for note in notes:
        if is_for_pydantic(note):
            raise NeedsPydantic(f"{note!r} needs pydantic 2")
    return annotate(convert_bare(bare, scope), notes, scope)


def annotate(converter: Converter, notes: list[Any], scope: Scope) -> Converter:
    for note in notes:
        if isinstance(note, dict):
            converter = converter._replace(schema=converter.schema | note)
            if not scope.is_checked_by_host:
                for constraint in constraints_in(note, converter):
                    converter = constrain(converter, constraint)
        elif is_unit(note):
            converter = converter._replace(remarks=(*converter.remarks, f"Its unit is {note.unit}."))
        else:
            converter = constrain(converter, as_constraint(note))
    return converter


def convert_bare(hint: Any, scope: Scope) -> Converter:
    origin, arguments = parts(hint)

    def inner(index: int) -> Converter:
        return convert_part(arguments[index] if arguments else Any, scope)

    if origin in (Any, object):
        return Converter({}, unchanged)
    if origin in standard_types.PLAIN:
        return standard_types.plain(origin)
    if origin in standard_types.TEXTUAL:
        return standard_types.textual(origin)
    if origin is typing.Literal:
        return standard_types.one_of(list(arguments))
    if isinstance(origin, enum.EnumType):
        return standard_types.one_of(list(origin), origin)
    if origin is typing.Union:
        return standard_types.union([convert_part(choice, scope) for choice in arguments], str(hint))
    if origin is tuple and arguments and arguments[-1] is not ...:
        return standard_types.fixed_tuple([convert_part(item, scope) for item in arguments])
    if origin in COLLECTIONS:
        return standard_types.collection(COLLECTIONS[origin], inner(0))
    if origin in MAPPINGS:
        return standard_types.mapping(inner(0), inner(1))
    return convert_class(hint, origin, scope)


def convert_class(hint: Any, origin: Any, scope: Scope) -> Converter:
    if hasattr(origin, "__config__") and comes_from("pydantic", origin):
        raise TypeError(f"{hint!r} is a model of pydantic 1; use pydantic 2, or a dataclass")
    if pydantic_types.has_own_rules(origin):
        raise NeedsPydantic(f"{hint!r} needs pydantic 2")
    members = members_of(origin, scope.is_output)
    if members is None:
        raise NeedsPydantic(
            f"{hint!r} has no JSON Schema; use a built-in type, a dataclass, a TypedDict, an Enum or a Literal, "
            "or import pydantic 2, which knows more types"
        )
    if origin in scope.enclosing:
        # An inlined schema cannot refer to itself, so a type within itself is just an object to the host.
        return Converter({"type": "object", "properties": {}}, scope.enclosing[origin], (origin,))

    scope.enclosing[origin] = lambda value: read(value)
    try:
        slots, schema = prepare_members(members, convert_part, scope)
    finally:
        del scope.enclosing[origin]
    read: Read = object_reader(origin, slots)
    return Converter(schema, read, (origin,))
