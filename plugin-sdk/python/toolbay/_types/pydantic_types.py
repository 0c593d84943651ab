"""Converters that pydantic 2 backs. It is imported inside the functions, which only a project that uses it reaches."""

import datetime
import functools
import re
import typing
from typing import Any

from .._content import Json
from .._json import dump_with_pydantic, dumps
from . import schema_walks
from .constraints import RULE_OF_KEYWORD
from .converter import Converter, Invalid, Scope, WrongType
from .members import members_of, with_plain_default
from .notes import RULE_OF_CLASS, comes_from, is_for_pydantic, is_old_field, parts, peel

MAX_PROBLEMS = 10
# A float holds every whole number that is shorter than this.
LONG_NUMBER = re.compile(r"\d{16}")
# Where pydantic checks a bound after a validator, it writes the bound into the schema under its own name.
KEYWORD_OF_BOUND = {
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
}


def has_own_rules(kind: Any) -> bool:
    """Whether a class is a model, or a dataclass or a TypedDict that has pydantic's settings or validators."""
    marks = ("__pydantic_validator__", "__pydantic_config__", "__get_pydantic_core_schema__")
    if any(hasattr(kind, mark) for mark in marks):
        return True
    attributes = [attribute for base in getattr(kind, "__mro__", ()) for attribute in vars(base).values()]
    return any(type(attribute).__name__ == "PydanticDescriptorProxy" for attribute in attributes)


def enforces(note: Any) -> bool:
    """pydantic passes over every other note, so those are left to the SDK."""
    if is_for_pydantic(note):
        return True
    return comes_from("annotated_types", note) and type(note).__name__ in (*RULE_OF_CLASS, "Predicate", "Not")


def is_lost_constraint(note: Any) -> bool:
    if isinstance(note, dict):
        return any(keyword in RULE_OF_KEYWORD or keyword in ("enum", "const") for keyword in note)
    return is_old_field(note) or (type(note).__name__ == "Timezone" and comes_from("annotated_types", note))


def refuse_lost_constraints(hint: Any, seen: list[Any]) -> None:
    """Inside a type that pydantic handles, nothing would enforce a constraint that only the SDK knows."""
    bare, notes = peel(hint)
    for note in notes:
        if is_lost_constraint(note):
            raise TypeError(f"pydantic would pass over the note {note!r}; use a Field of pydantic 2, or a validator")
    if bare in seen:
        return
    seen.append(bare)
    origin, inner_hints = parts(bare)
    if hasattr(origin, "__pydantic_fields__"):
        inner_hints += tuple(field.rebuild_annotation() for field in origin.__pydantic_fields__.values())
    elif isinstance(origin, type):
        inner_hints += tuple(with_plain_default(member).hint for member in members_of(origin) or [])
    for inner in inner_hints:
        refuse_lost_constraints(inner, seen)


@functools.cache
def schema_generator(base: Any) -> Any:
    """`base` is pydantic's `GenerateJsonSchema`."""

    class Generator(base):  # type: ignore[misc]
        def field_title_should_be_set(self, schema: Any) -> bool:
            """Such a title only repeats the field's name, and takes the model's tokens."""
            return False

        def closed(self, described: Json, config: Any) -> Json:
            """pydantic drops an unknown key by default. The host refuses it, unless the author has set `extra`."""
            if self.mode == "validation" and "properties" in described and not (config or {}).get("extra"):
                described.setdefault("additionalProperties", False)
            return described

        def model_schema(self, schema: Any) -> Json:
            return self.closed(super().model_schema(schema), schema["cls"].model_config)

        def dataclass_schema(self, schema: Any) -> Json:
            return self.closed(super().dataclass_schema(schema), getattr(schema["cls"], "__pydantic_config__", None))

        def typed_dict_schema(self, schema: Any) -> Json:
            config = getattr(schema.get("cls"), "__pydantic_config__", None)
            return self.closed(super().typed_dict_schema(schema), config)

        def model_field_schema(self, schema: Any) -> Json:
            alias = schema.get("validation_alias")
            if self.mode == "validation" and isinstance(alias, list):
                paths = alias if isinstance(alias[0], list) else [alias]
                if all(len(path) > 1 for path in paths):
                    raise TypeError(f"the alias {paths[0]} is a path, which a schema cannot describe; use a name")
                if paths is not alias:
                    raise TypeError(f"write the alias {alias[0]!r} as a string, so that the schema has it")
            return dict(super().model_field_schema(schema))

        def generate_inner(self, schema: Any) -> Json:
            described: Json = super().generate_inner(schema)
            for name, keyword in KEYWORD_OF_BOUND.items():
                if isinstance(described.get(name), int | float):
                    described[keyword] = described.pop(name)
            return described

    return Generator


def explain(error: Any) -> Invalid:
    """pydantic's own text repeats the input and links to its site."""
    found = error.errors(include_url=False)
    problems = [(each["loc"], each["msg"].removeprefix("Value error, ")) for each in found[:MAX_PROBLEMS]]
    if len(found) > MAX_PROBLEMS:
        problems.append(((), f"it has {len(found) - MAX_PROBLEMS} more problems"))
    is_wrong_type = all(not each["loc"] and each["type"].endswith("_type") for each in found)
    return WrongType(*problems) if is_wrong_type else Invalid(*problems)


def convert(bare: Any, notes: list[Any], scope: Scope) -> Converter:
    import pydantic
    from pydantic.json_schema import GenerateJsonSchema

    try:
        adapter: Any = pydantic.TypeAdapter(typing.Annotated[bare, *notes] if notes else bare)
        mode = "serialization" if scope.is_output else "validation"
        described = adapter.json_schema(mode=mode, schema_generator=schema_generator(GenerateJsonSchema))
    except pydantic.PydanticUserError as error:
        reason = re.split(r"\n|(?<=\.) ", error.message)[0]
        raise TypeError(f"{bare!r} has no JSON Schema: {reason}") from None
    except ValueError as error:
        raise TypeError(f"{bare!r} has no JSON Schema: {error}") from None
    refuse_lost_constraints(bare, [])
    schema = schema_walks.merge_definitions(described, scope.definitions)
    validation_error = pydantic.ValidationError

    def read(value: Any) -> Any:
        # Only in its JSON mode does a strict model take a string for a date, or an array for a tuple.
        text = dumps(value)
        if LONG_NUMBER.search(text):
            schema_walks.refuse_rounded_integers(value, [schema], scope.definitions)
        try:
            return adapter.validate_json(text)
        except validation_error as error:
            raise explain(error) from None

    def write(value: Any) -> Any:
        return dump_with_pydantic(adapter.serializer, value)

    # A type such as `AwareDatetime` only stands for the class of its values.
    kind = datetime.datetime if schema.get("format") == "date-time" else bare
    return Converter(schema, read, (kind,) if isinstance(kind, type) else (), write=write)
