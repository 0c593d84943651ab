"""Writes Python values as JSON."""

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import math
import pathlib
import sys
import uuid
from typing import Any


def refuse_lost_numbers(written: Any, original: Any) -> None:
    if written is None and isinstance(original, float) and not math.isfinite(original):
        raise ValueError(f"Out of range float values are not JSON compliant: {original}")
    if isinstance(written, dict) and isinstance(original, dict):
        written, original = list(written.values()), list(original.values())
    if isinstance(written, list) and isinstance(original, list | tuple | set | frozenset):
        for pair in zip(written, original, strict=False):
            refuse_lost_numbers(*pair)


def dump_with_pydantic(serializer: Any, value: Any) -> Any:
    # The host checks a result against its schema, which a warning here would only repeat.
    written = serializer.to_python(value, mode="json", by_alias=True, warnings=False)
    # pydantic writes `null` for NaN or infinity in an untyped field.
    if "null" in encode(written):
        refuse_lost_numbers(written, serializer.to_python(value, by_alias=True, warnings=False))
    return written


def plain(value: Any) -> Any:
    """Stands in for a value that `json` does not know."""
    if serializer := getattr(type(value), "__pydantic_serializer__", None):
        return dump_with_pydantic(serializer, value)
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
    if isinstance(value, decimal.Decimal | pathlib.Path | uuid.UUID):
        return str(value)
    if pydantic_core := sys.modules.get("pydantic_core"):
        return pydantic_core.to_jsonable_python(value, fallback=plain_by_pydantic)
    raise TypeError(f"a {type(value).__name__} has no form in JSON")


def plain_by_pydantic(value: Any) -> Any:
    """For what pydantic-core does not know itself, but pydantic may, such as a URL."""
    if hasattr(value, "__get_pydantic_core_schema__"):
        return sys.modules["pydantic"].TypeAdapter(type(value)).dump_python(value, mode="json")
    raise TypeError(f"a {type(value).__name__} has no form in JSON")


def simplified(value: Any) -> Any:
    """In the types that `json` knows, keys too."""
    if isinstance(value, dict):
        return {simplified(key): simplified(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [simplified(item) for item in value]
    return value if isinstance(value, str | int | float | None) else simplified(plain(value))


encode = json.JSONEncoder(default=plain, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def dumps(value: Any) -> str:
    try:
        return encode(value)
    except TypeError:
        # The encoder does not ask `plain` about keys, and this way is far slower.
        return encode(simplified(value))


def as_json(value: Any) -> Any:
    """The value as a client would read it."""
    return json.loads(dumps(value))
