"""The forms that a user is asked to fill in."""

from typing import Any

from .._content import Json
from .converter import Converter, Scope
from .hints import convert
from .members import without_null


def form_field(schema: Json) -> Json:
    """A form has no `null`. A field that may be empty is left out of the answer instead."""
    if schema.get("default", ...) is not None:
        return schema
    return {keyword: value for keyword, value in without_null(schema).items() if keyword != "default"}


def convert_form(form: Any) -> Converter:
    converter = convert(form, Scope(is_checked_by_host=False))
    if "properties" not in converter.schema:
        raise TypeError(f"a form is a dataclass, a TypedDict or a model, not {form!r}")
    fields = {name: form_field(schema) for name, schema in converter.schema["properties"].items()}
    # A form's schema has no place for any other keyword.
    schema: Json = {"type": "object", "properties": fields}
    if "required" in converter.schema:
        schema["required"] = converter.schema["required"]

    def read(answer: Json) -> Any:
        # A key that a client adds is nothing that the user filled in.
        return converter.read({name: value for name, value in answer.items() if name in fields})

    return Converter(schema, read)
