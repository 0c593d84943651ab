"""What a type hint is turned into, and the ways in which reading a value fails."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from .._content import Json
from .._errors import excerpt

Read = Callable[[Any], Any]
Path = tuple[str | int, ...]


class Converter(NamedTuple):
    """It is made once for each hint, so that a call only runs `read`."""

    schema: Json
    # Takes parsed JSON, and raises `ValueError` if that is not of the type.
    read: Read
    # The classes that a value can have. They decide what a constraint means.
    kinds: tuple[Any, ...] = ()
    # Sentences about the constraints that JSON Schema has no keyword for.
    remarks: tuple[str, ...] = ()
    # Puts a result into the form that the schema describes, where `dumps` alone would not.
    write: Callable[[Any], Any] | None = None

    def described(self) -> Json:
        """The schema, with the remarks after its description."""
        if not self.remarks:
            return dict(self.schema)
        sentences = [self.schema.get("description", ""), *self.remarks]
        return self.schema | {"description": " ".join(sentences).strip()}


@dataclasses.dataclass
class Scope:
    """What the hints of one schema have in common."""

    is_output: bool = False
    # The host checks a tool's arguments against their schema. Those of a prompt or a resource have none.
    is_checked_by_host: bool = True
    # The schema's `$defs`.
    definitions: Json = dataclasses.field(default_factory=dict)
    # The types that are being converted, each with a reader that works once that is done.
    enclosing: dict[Any, Read] = dataclasses.field(default_factory=dict)

    def whole_schema(self, root: Json) -> Json:
        return root | {"$defs": self.definitions} if self.definitions else root


class NeedsPydantic(TypeError):
    """The SDK does not know a part of a hint, and pydantic may. The message is for a project that lacks pydantic."""


class Invalid(ValueError):
    """Holds each problem with the path of the value that has it."""

    def __init__(self, *problems: tuple[Path, str]) -> None:
        self.problems = problems

    def __str__(self) -> str:
        lines = []
        for path, message in self.problems:
            place = excerpt(".".join(map(str, path)))
            lines.append(f"`{place}`: {excerpt(message)}" if path else excerpt(message))
        return "\n".join(lines)


class WrongType(Invalid):
    """The value is of another type altogether, so it may be meant for another choice of a union."""


def wrong_type(expected: str, value: Any) -> WrongType:
    return WrongType(((), f"expected {expected}, not {type(value).__name__}"))


def inside(key: str | int, error: ValueError) -> Invalid:
    """The error of a member, as one of the object or the list that holds it."""
    problems = error.problems if isinstance(error, Invalid) else [((), str(error))]
    return Invalid(*(((key, *path), message) for path, message in problems))


def unchanged(value: Any) -> Any:
    return value
