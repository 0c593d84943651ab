"""Reads the notes of an `Annotated` hint. It knows those of pydantic and annotated_types without importing either."""

import types
import typing
from collections.abc import Iterator
from typing import Any

from .._content import Json
from .._json import as_json
from .constraints import Constraint

# Each of these classes of annotated_types has one attribute, which is named as its rule is.
RULE_OF_CLASS = {
    "Gt": "gt",
    "Ge": "ge",
    "Lt": "lt",
    "Le": "le",
    "MultipleOf": "multiple_of",
    "MinLen": "min_length",
    "MaxLen": "max_length",
}
# The options of pydantic 1's `Field`. Its lengths are those of strings only, and "items" those of lists.
RULE_OF_OLD_OPTION = {rule: rule for rule in RULE_OF_CLASS.values()} | {
    "min_items": "min_length",
    "max_items": "max_length",
}
UNSUPPORTED_OLD_OPTIONS = ("const", "max_digits", "decimal_places", "discriminator")
QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")


def parts(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """The class or the special form of a hint, and what is between its brackets."""
    origin = typing.get_origin(hint) or hint
    if origin is types.UnionType:
        origin = typing.Union
    return (type(None) if origin is None else origin), typing.get_args(hint)


def qualifier(hint: Any) -> str | None:
    """It goes by the name, since typing_extensions may have a form of its own."""
    name = getattr(typing.get_origin(hint), "_name", None)
    return name if name in QUALIFIERS else None


def peel(hint: Any) -> tuple[Any, list[Any]]:
    """The type without what is wrapped around it, and its notes from the innermost on."""
    notes: list[Any] = []
    while True:
        origin, arguments = parts(hint)
        if origin is typing.Annotated:
            hint, notes = arguments[0], [*arguments[1:], *notes]
        elif qualifier(hint):
            hint = arguments[0]
        elif type(hint).__name__ == "TypeAliasType" and not refers_to(hint.__value__, hint, set()):
            hint = hint.__value__
        elif isinstance(hint, typing.NewType):
            hint = hint.__supertype__
        else:
            return hint, notes


def refers_to(hint: Any, alias: Any, seen: set[int]) -> bool:
    if hint is alias:
        return True
    if type(hint).__name__ == "TypeAliasType" and id(hint) not in seen:
        seen.add(id(hint))
        return refers_to(hint.__value__, alias, seen)
    return any(refers_to(argument, alias, seen) for argument in typing.get_args(hint))


def comes_from(package: str, note: Any) -> bool:
    classes = (note if isinstance(note, type) else type(note)).__mro__
    return any(each.__module__.partition(".")[0] == package for each in classes)


def is_field(note: Any) -> bool:
    """Whether it is what `Field(...)` returns, in pydantic 1 or 2."""
    return hasattr(note, "default_factory") and comes_from("pydantic", note)


def is_old_field(note: Any) -> bool:
    return is_field(note) and not hasattr(note, "metadata")


def keywords_of_field(field: Any) -> Json:
    keywords = {name: getattr(field, name, None) for name in ("title", "description", "examples")}
    keywords = {name: value for name, value in keywords.items() if value is not None}
    if getattr(field, "deprecated", None):
        keywords["deprecated"] = True
    extra = field.extra if is_old_field(field) else field.json_schema_extra
    return dict(as_json(keywords | extra if isinstance(extra, dict) else keywords))


def constraints_of_old_field(field: Any) -> Iterator[Constraint]:
    for option in UNSUPPORTED_OLD_OPTIONS:
        if getattr(field, option, None) is not None:
            raise TypeError(f"Field({option}=...) needs pydantic 2")
    for option, rule in RULE_OF_OLD_OPTION.items():
        if (limit := getattr(field, option, None)) is not None:
            yield Constraint(rule, limit)
    if field.regex is not None:
        # pydantic 1 matches from the start of the string, and JSON Schema anywhere in it.
        is_anchored = field.regex.startswith("^") and "|" not in field.regex
        yield Constraint("pattern", field.regex if is_anchored else f"^(?:{field.regex})")
    if getattr(field, "unique_items", None):
        yield Constraint("unique_items", True)
    if getattr(field, "allow_inf_nan", None) is False:
        yield Constraint("finite", None)


def expand(notes: list[Any]) -> Iterator[Any]:
    """Takes groups of notes apart. What only adds to the schema becomes a dict of keywords."""
    for note in notes:
        # pydantic's constrained types have `None` for each option that is not set.
        if note is None:
            continue
        if isinstance(note, str):
            yield {"description": note}
        elif type(note).__name__ == "Doc" and hasattr(note, "documentation"):
            yield {"description": note.documentation}
        elif type(note).__name__ == "deprecated":
            yield {"deprecated": True}
        elif is_old_field(note):
            yield keywords_of_field(note)
            yield from constraints_of_old_field(note)
        elif is_field(note):
            yield keywords_of_field(note)
            yield from expand(note.metadata)
            if note.discriminator is not None or callable(note.json_schema_extra):
                yield type(note)(discriminator=note.discriminator, json_schema_extra=note.json_schema_extra)
        elif getattr(note, "__is_annotated_types_grouped_metadata__", False) is True:
            yield from expand(list(note))
        else:
            yield note


def time_zone_constraint(zone: Any) -> Constraint:
    if zone is None:
        return Constraint("naive", None)
    if zone is ...:
        return Constraint("aware", None)
    if isinstance(zone, str):
        import zoneinfo

        zone = zoneinfo.ZoneInfo(zone)
    return Constraint("zone", zone)


def is_unit(note: Any) -> bool:
    return type(note).__name__ == "Unit" and comes_from("annotated_types", note)


def is_for_pydantic(note: Any) -> bool:
    hooks = ("__get_pydantic_core_schema__", "__get_pydantic_json_schema__")
    return comes_from("pydantic", note) or any(hasattr(note, hook) for hook in hooks)


def as_constraint(note: Any) -> Constraint:
    """A note that is unknown may be a constraint, so it is refused rather than passed over."""
    if isinstance(note, Constraint):
        return note
    if comes_from("annotated_types", note):
        name = type(note).__name__
        if name in RULE_OF_CLASS:
            return Constraint(RULE_OF_CLASS[name], getattr(note, RULE_OF_CLASS[name]))
        if name == "Timezone":
            return time_zone_constraint(note.tz)
        if name in ("Predicate", "Not"):
            return Constraint("predicate", note.func if name == "Predicate" else note)
    raise TypeError(
        f"the note {note!r} cannot be enforced; `Annotated` takes a description, a dict of JSON Schema keywords, "
        "and the notes of annotated_types and pydantic"
    )
