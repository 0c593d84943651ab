"""Objects with fixed members: the parameters of a function, and the fields of a dataclass or a TypedDict."""

import contextlib
import copy
import dataclasses
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from .._content import Json
from .._json import as_json
from .converter import Converter, Invalid, NeedsPydantic, Read, Scope, inside, wrong_type
from .notes import is_field, parts, peel, qualifier

MISSING: Any = dataclasses.MISSING
# It gets the members that have been read so far.
MakeDefault = Callable[[Json], Any]


class Member(NamedTuple):
    name: str
    hint: Any
    is_required: bool
    default: Any = MISSING
    description: str = ""


class Slot(NamedTuple):
    """What reading one member takes."""

    # Its name in JSON, which an alias makes differ from its name in Python.
    key: str
    name: str
    read: Read
    is_required: bool
    # Python applies an ordinary default itself, but not one that is inside a `Field`.
    make_default: MakeDefault | None


def is_required_key(of: Any, name: str, hint: Any) -> bool:
    """Where annotations are strings, the class itself cannot see `Required` and `NotRequired`."""
    while qualifier(hint) or parts(hint)[0] is typing.Annotated:
        if qualifier(hint) in ("Required", "NotRequired"):
            return qualifier(hint) == "Required"
        hint = parts(hint)[1][0]
    return name in of.__required_keys__


def members_of(of: Any, is_output: bool = False) -> list[Member] | None:
    """The fields of a dataclass or a TypedDict."""
    if not (dataclasses.is_dataclass(of) or hasattr(of, "__required_keys__")):
        return None
    hints = typing.get_type_hints(of, include_extras=True)
    if not dataclasses.is_dataclass(of):
        return [Member(name, hint, is_required_key(of, name, hint)) for name, hint in hints.items()]
    return [
        Member(each.name, hints[each.name], each.default is MISSING and each.default_factory is MISSING, each.default)
        for each in dataclasses.fields(of)
        if is_output or each.init
    ]


def with_plain_default(member: Member) -> Member:
    """`x: int = Field(3)` means what `x: Annotated[int, Field(3)]` does. A docstring has the last word."""
    if is_field(member.default):
        member = member._replace(hint=typing.Annotated[member.hint, member.default], is_required=True, default=MISSING)
    if member.description:
        member = member._replace(hint=typing.Annotated[member.hint, member.description])
    return member


def default_of_field(field: Any) -> Any:
    has_none = field.default is ... or type(field.default).__name__.endswith("UndefinedType")
    return MISSING if has_none else field.default


def default_maker(field: Any) -> MakeDefault | None:
    if field.default_factory is not None:
        if getattr(field, "default_factory_takes_validated_data", False):
            return lambda earlier: field.default_factory(earlier)
        return lambda _: field.default_factory()
    if default_of_field(field) is MISSING:
        return None
    return lambda _: copy.deepcopy(field.default)


def validating(make_default: MakeDefault, read: Read) -> MakeDefault:
    return lambda earlier: read(as_json(make_default(earlier)))


def key_of(member: Member, fields: list[Any], scope: Scope) -> str:
    key = member.name
    for field in fields:
        if scope.is_output:
            if any(getattr(field, option, None) for option in ("serialization_alias", "exclude", "exclude_if")):
                raise NeedsPydantic(f"renaming or excluding the field `{member.name}` of a result needs pydantic 2")
            continue
        alias = getattr(field, "validation_alias", None) or field.alias or key
        # Of several choices, the schema offers the first.
        key = getattr(alias, "choices", [alias])[0]
        if not isinstance(key, str):
            raise TypeError(f"the alias of `{member.name}` is a path, which a schema cannot describe; use a name")
    return key


def without_null(schema: Json) -> Json:
    """For input that is `None` by default. The host drops a `null` that the schema does not allow."""
    choices = [choice for choice in schema.get("anyOf", []) if choice != {"type": "null"}]
    if len(choices) != 1:
        return schema
    return dict(choices[0]) | {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}


def prepare_member(member: Member, converter: Converter, scope: Scope) -> tuple[Slot, Json]:
    fields = [note for note in peel(member.hint)[1] if is_field(note)]
    default, make_default = member.default, None
    if member.is_required:
        for field in fields:
            if maker := default_maker(field):
                default, make_default = default_of_field(field), maker
    if any(getattr(field, "validate_default", None) for field in fields):
        if make_default is None and default is not MISSING:
            make_default = lambda _: member.default  # noqa: E731
        if make_default is not None:
            make_default = validating(make_default, converter.read)

    schema = converter.described()
    if not scope.is_output and default is None:
        schema = without_null(schema)
    elif not scope.is_output and default is not MISSING:
        # A default that JSON cannot hold, such as infinity, applies all the same.
        with contextlib.suppress(TypeError, ValueError):
            schema["default"] = as_json(default)
    is_required = member.is_required and make_default is None
    return Slot(key_of(member, fields, scope), member.name, converter.read, is_required, make_default), schema


def prepare_members(
    members: list[Member], convert: Callable[[Any, Scope], Converter], scope: Scope
) -> tuple[list[Slot], Json]:
    """The slots, and the schema of the object."""
    slots, properties = [], {}
    for member in map(with_plain_default, members):
        slot, schema = prepare_member(member, convert(member.hint, scope), scope)
        if slot.key in properties:
            raise TypeError(f"two members have the name `{slot.key}`")
        slots.append(slot)
        properties[slot.key] = schema
    described: Json = {"type": "object", "properties": properties}
    if required := [slot.key for slot in slots if slot.is_required]:
        described["required"] = required
    if not scope.is_output:
        described["additionalProperties"] = False
    return slots, described


def read_members(slots: list[Slot], given: Json) -> Json:
    """The values by their names in Python. It passes over the keys that it has no slot for."""
    values = {}
    for key, name, read, is_required, make_default in slots:
        try:
            if key in given:
                values[name] = read(given[key])
            elif make_default:
                values[name] = make_default(values)
        except ValueError as error:
            raise inside(key, error) from None
        if is_required and name not in values:
            raise ValueError(f"`{key}` is missing")
    return values


def object_reader(of: Any, slots: list[Slot]) -> Read:
    """The host refuses unknown keys too, but it does not say which choice of a union has them all."""
    keys = {slot.key for slot in slots}

    def read(given: Any) -> Any:
        if type(given) is not dict:
            raise wrong_type(of.__name__, given)
        for key, value in given.items():
            if key not in keys and value is not None:
                raise Invalid(((key,), f"{of.__name__} has no such field"))
        return of(**read_members(slots, given))

    return read
