"""Makes a tool's arguments from its schema. The same schema always gives the same arguments."""

import math
import re

from .answers import MOMENT
from .pins import Json

UUID = "3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b"
URL = "https://example.com/page"
# Text that a server must escape, whether it goes in a query, a path or a body.
PROSE = 'Grüße & "世界" +1/2'
FORMATS = {"uri": URL, "url": URL, "uuid": UUID, "email": "ann@example.com", "date-time": MOMENT, "date": MOMENT[:10]}
# Text for an argument whose name has this pattern. The first that fits is taken.
TEXT_BY_NAME = {
    r"ur[li]s?$": URL,
    r"email": FORMATS["email"],
    r"date|time$|since|until|(ed_?at|after|before)$": MOMENT,
    r"ids?$|number$": "17",
    r"query|search|text|title|body|content|message|description|comment|prompt|note": PROSE,
}
# The first of these that an argument's own pattern accepts is taken.
TEXT_FOR_PATTERNS = ["sample", "17", "12:34", UUID, MOMENT, MOMENT[:19], MOMENT[:10], URL, "en", "US", "a" * 32, "24h"]
# Below this depth only what is required is filled in, which also ends a schema that refers to itself.
DEEPEST_OPTION = 3


class ArgumentMaker:
    def __init__(self, root: Json, values: dict[str, Json], with_options: bool) -> None:
        self.root = root
        self.values = values
        self.with_options = with_options

    def make(self, schema: Json, name: str = "", depth: int = 0) -> Json:
        if name in self.values:
            return self.values[name]
        schema = self.resolve(schema)
        if "const" in schema:
            return schema["const"]
        if schema.get("default") not in (None, {}, []):
            return schema["default"]
        if schema.get("enum"):
            return schema["enum"][0]
        kind = kind_of(schema)
        if kind == "object":
            return self.make_object(schema, depth)
        if kind == "array":
            return self.make_array(schema, name, depth)
        if kind in ("integer", "number"):
            return make_number(schema)
        if kind == "boolean":
            return True
        if kind == "null":
            return None
        return make_text(schema, name)

    def resolve(self, schema: Json) -> dict[str, Json]:
        """Follows references, merges `allOf`, and takes the first choice that is not null."""
        if not isinstance(schema, dict):
            return {}
        own = dict(schema)
        parts = list(own.pop("allOf", []))
        if "$ref" in own:
            target = self.root
            for key in own.pop("$ref").split("/")[1:]:
                target = target[int(key)] if isinstance(target, list) else target.get(key, {})
            parts.append(target)
        choices = own.pop("anyOf", []) + own.pop("oneOf", [])
        useful = [choice for choice in choices if choice.get("type") != "null" and "not" not in choice]
        for part in map(self.resolve, parts + useful[:1]):
            properties = part.get("properties", {}) | own.get("properties", {})
            required = part.get("required", []) + own.get("required", [])
            own = part | own
            if properties:
                own |= {"properties": properties, "required": required}
        return own

    def make_object(self, schema: dict[str, Json], depth: int) -> dict[str, Json]:
        properties = schema.get("properties", {})
        names = schema.get("required", [])
        if self.with_options and depth < DEEPEST_OPTION:
            names = [*properties, *names]
        else:
            names = [*names, *(name for name in properties if name in self.values)]
        return {name: self.make(properties.get(name, {}), name, depth + 1) for name in names}

    def make_array(self, schema: dict[str, Json], name: str, depth: int) -> list[Json]:
        items = schema.get("prefixItems") or schema.get("items", {})
        if not isinstance(items, list):
            usual_length = 1 if depth < 2 * DEEPEST_OPTION else 0
            items = [items] * max(usual_length, schema.get("minItems", 0))
        return [self.make(item, name, depth + 1) for item in items]


def kind_of(schema: dict[str, Json]) -> str:
    kinds = schema.get("type", "object" if "properties" in schema else "string")
    if isinstance(kinds, str):
        return kinds
    return str(next((kind for kind in kinds if kind != "null"), "null"))


def make_number(schema: dict[str, Json]) -> float:
    lowest = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf) + 1)
    highest = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf) - 1)
    number: float = min(max(2, lowest), highest)
    return number


def make_text(schema: dict[str, Json], name: str) -> str:
    if schema.get("format") in FORMATS:
        return FORMATS[schema["format"]]
    by_name = [text for pattern, text in TEXT_BY_NAME.items() if re.search(pattern, name, re.IGNORECASE)]
    for text in by_name[:1] + TEXT_FOR_PATTERNS:
        text = text.ljust(schema.get("minLength", 0), "a")[: schema.get("maxLength")]
        if matches(schema.get("pattern", ""), text):
            return text
    return "sample"


def matches(pattern: str, text: str) -> bool:
    try:
        return re.search(pattern, text) is not None
    except re.error:
        # Python cannot read every pattern of JavaScript's, so the server will be the judge.
        return True


def make_arguments(schema: Json, values: dict[str, Json], with_options: bool) -> Json:
    return ArgumentMaker(schema, values, with_options).make({**schema, "type": "object", "default": None})
