"""How the Python SDK turns hints into schemas and reads arguments. It runs natively, with no host to check them first."""

import datetime
import enum
import json
import math
import random
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, NewType

import annotated_types as at
import jsonschema
import pydantic
import pydantic.v1
import pytest
from harness import ROOT
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

SDK = ROOT / "plugin-sdk/python"
sys.path.append(str(SDK))

from toolbay import Context  # noqa: E402
from toolbay._errors import InvalidArguments, NeedsInput  # noqa: E402
from toolbay._function import Function  # noqa: E402
from toolbay._json import as_json, dumps  # noqa: E402


def taking(hint, *default, is_tool=True):
    """A function that returns its one parameter, `x`."""

    def function(x):
        return x

    function.__annotations__ = {"x": hint}
    function.__defaults__ = default
    return Function(function, is_tool=is_tool)


def schema_of(function):
    return function.describe("tools")["inputSchema"]


def call(function, **arguments):
    return function.call_with_json(Context(), json.dumps(arguments))


def refusal(function, **arguments):
    with pytest.raises(InvalidArguments) as caught:
        call(function, **arguments)
    return str(caught.value)


def returning(hint, value):
    """The output schema, and the result as JSON."""

    def function():
        return value

    function.__annotations__ = {"return": hint}
    served = Function(function)
    return served.describe("tools")["outputSchema"], as_json(call(served))


# A hint, what it adds to the schema, a value that it takes and one that it refuses.
CONSTRAINED = [
    (Annotated[int, at.Gt(1)], {"exclusiveMinimum": 1}, 2, 1),
    (Annotated[int, at.Ge(1)], {"minimum": 1}, 1, 0),
    (Annotated[float, at.Lt(1.5)], {"exclusiveMaximum": 1.5}, 1.25, 1.5),
    (Annotated[int, at.Interval(ge=1, le=5)], {"minimum": 1, "maximum": 5}, 5, 6),
    (Annotated[float, at.MultipleOf(0.1)], {"multipleOf": 0.1}, 0.3, 0.35),
    (Annotated[str, at.Len(1, 2)], {"minLength": 1, "maxLength": 2}, "é😀", "abc"),
    (Annotated[list[int], at.MinLen(1)], {"minItems": 1}, [1], []),
    (Annotated[dict[str, int], at.MaxLen(1)], {"maxProperties": 1}, {"a": 1}, {"a": 1, "b": 2}),
    (Annotated[int | None, at.Ge(1)], {"minimum": 1}, None, 0),
    (Annotated[NewType("Count", int), at.Le(2**53)], {"maximum": 2**53}, 2**53, 2**53 + 1),
    (at.LowerCase[str], {"description": "It must pass the check islower."}, "a", "A"),
    (Annotated[int, Field(ge=1, le=5, description="How many")], {"minimum": 1, "description": "How many"}, 1, -19),
    (Annotated[str, Field(pattern="^a+$")], {"pattern": "^a+$"}, "aa", "ab"),
    (Annotated[int, AfterValidator(int), Field(ge=1)], {"minimum": 1}, 1, 0),
    (pydantic.PositiveInt, {"exclusiveMinimum": 0}, 1, 0),
    (pydantic.conint(le=3), {"maximum": 3}, 3, 4),
    (pydantic.constr(min_length=2), {"minLength": 2}, "ab", "a"),
    (pydantic.conlist(int, max_length=1), {"maxItems": 1}, [1], [1, 2]),
    (Annotated[int, pydantic.v1.Field(ge=1, description="Old")], {"minimum": 1, "description": "Old"}, 1, -19),
    (Annotated[str, pydantic.v1.Field(regex="a|b")], {"pattern": "^(?:a|b)"}, "bc", "cb"),
    (Annotated[list[int], pydantic.v1.Field(unique_items=True)], {"uniqueItems": True}, [1, 2], [1, 1]),
    (Annotated[list[int], pydantic.v1.Field(max_items=1)], {"maxItems": 1}, [1], [1, 2]),
]


@pytest.mark.parametrize(("hint", "keywords", "good", "bad"), CONSTRAINED)
def test_a_constraint_is_in_the_schema_and_enforced(hint, keywords, good, bad):
    function = taking(hint)
    assert keywords.items() <= schema_of(function)["properties"]["x"].items()
    assert call(function, x=good) == good
    assert refusal(function, x=bad).startswith("`x`: ")
    assert refusal(taking(list[hint]), x=[good, bad]).startswith("`x.1`: ")


@pytest.mark.parametrize(
    ("hint", "demand", "good", "bad"),
    [
        (Annotated[Decimal, Field(gt=0)], "be more than 0", "0.1", "0"),
        (Annotated[Decimal, at.Ge(0)], "be at least 0", "0", "NaN"),
        (
            Annotated[datetime.date, at.Ge(datetime.date(2026, 1, 2))],
            "be at least 2026-01-02",
            "2026-01-02",
            "2026-01-01",
        ),
        (Annotated[datetime.datetime, at.Timezone(...)], "have a time zone", "2026-01-02T03:04Z", "2026-01-02T03:04"),
        (Annotated[datetime.time, at.Timezone(datetime.UTC)], "be in the time zone UTC", "03:04Z", "03:04+01:00"),
        (
            Annotated[pydantic.AwareDatetime, at.Timezone(datetime.UTC)],
            "be in the time zone UTC",
            "2026-01-02T03:04Z",
            "2026-01-02T03:04+01:00",
        ),
        (Annotated[bytes, at.MaxLen(2)], "have a length of at most 2", "YWI=", "YWJj"),
    ],
)
def test_a_constraint_without_a_keyword_is_described_and_enforced(hint, demand, good, bad):
    function = taking(Annotated[hint, "Mine."])
    assert schema_of(function)["properties"]["x"]["description"] == f"Mine. It must {demand}."
    assert call(function, x=good) is not None
    assert refusal(function, x=bad).startswith(f"`x`: it must {demand}")


def test_the_schema_and_the_reader_agree_on_random_bounds():
    generator = random.Random(17)
    for _ in range(200):
        notes = [
            kind(generator.randint(1, 9)) for kind in generator.sample([at.Gt, at.Ge, at.Lt, at.Le, at.MultipleOf], 2)
        ]
        function = taking(Annotated[int, *notes])
        validator = jsonschema.Draft202012Validator(schema_of(function))
        for number in range(11):
            if validator.is_valid({"x": number}):
                assert call(function, x=number) == number
            else:
                assert "it must" in refusal(function, x=number)


class OldModel(pydantic.v1.BaseModel):
    name: str


class Reaching(BaseModel):
    name: str = Field("", validation_alias=pydantic.AliasPath("names", 0))


@dataclass
class Mixed:
    site: pydantic.HttpUrl
    count: Annotated[int, {"minimum": 1}]


class Zoned(BaseModel):
    when: Annotated[datetime.datetime, at.Timezone(...)]


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        (Annotated[str, at.Ge(1)], "be at least 1 does not apply to str"),
        (Annotated[Any, at.MinLen(1)], "does not apply to any type"),
        (Annotated[int, range(3)], "the note range(0, 3) cannot be enforced"),
        (Annotated[Decimal, pydantic.v1.Field(max_digits=3)], "Field(max_digits=...) needs pydantic 2"),
        (list[Mixed], "pydantic would pass over the note {'minimum': 1}"),
        (Zoned | None, "pydantic would pass over the note Timezone"),
        (OldModel, "is a model of pydantic 1"),
        (Reaching, "is a path, which a schema cannot describe"),
        (random.Random, "has no JSON Schema"),
    ],
)
def test_what_cannot_be_enforced_is_refused(hint, message):
    with pytest.raises(TypeError, match="in the signature of function") as caught:
        schema_of(taking(hint))
    assert message in str(caught.value)


@pytest.mark.parametrize("field", [Field, pydantic.v1.Field])
def test_a_field_as_a_default(field):
    function = taking(int, field(3, ge=1, description="How many"))
    described = {"type": "integer", "description": "How many", "minimum": 1, "default": 3}
    assert schema_of(function) == {"type": "object", "properties": {"x": described}, "additionalProperties": False}
    assert (call(function), call(function, x=5)) == (3, 5)
    assert refusal(function, x=0) == "`x`: it must be at least 1"

    for required in (field(...), field(description="Any")):
        assert refusal(taking(int, required)) == "`x` is missing"
    for fresh in (taking(list[int], field(default_factory=list)), taking(list[int], field([]))):
        call(fresh).append(1)
        assert call(fresh) == []
    aliased = taking(int, field(alias="from"))
    assert (schema_of(aliased)["required"], call(aliased, **{"from": 2})) == (["from"], 2)
    assert schema_of(taking(int | None, field(None, ge=1)))["properties"]["x"] == {"type": "integer", "minimum": 1}


def test_a_default_is_validated_if_it_asks_to_be_and_need_not_fit_in_json():
    assert call(taking(Annotated[str, AfterValidator(str.upper)], Field("a", validate_default=True))) == "A"
    assert call(taking(float, math.inf)) == math.inf


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    weight: float = 1


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    chip: int = 0


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str = ""


def test_a_model_refuses_unknown_keys_unless_it_says_otherwise():
    @pydantic.dataclasses.dataclass
    class Pen:
        cat: Cat

    pen = schema_of(taking(Pen))["properties"]["x"]
    assert pen["additionalProperties"] is pen["properties"]["cat"]["additionalProperties"] is False
    assert schema_of(taking(Open))["properties"]["x"]["additionalProperties"] is True
    assert call(taking(Open), x={"more": 1}).more == 1


def test_a_union_picks_the_choice_that_loses_nothing():
    @dataclass
    class Point:
        x: int

    @dataclass
    class Place:
        x: int
        name: str

    assert call(taking(Point | Place), x={"x": 1, "name": "a"}) == Place(1, "a")
    assert call(taking(list[Cat] | list[Dog]), x=[{"chip": 7}]) == [Dog(chip=7)]
    tagged = taking(Cat | Dog, Field(discriminator="kind"))
    assert call(tagged, x={"kind": "dog"}) == Dog()
    assert "$defs" not in json.dumps(schema_of(tagged))


def test_a_model_never_rounds_a_whole_number():
    function = taking(dict[str, list[Cat | Dog]])
    assert call(function, x={"a": [{"chip": 2**53 + 1}]})["a"][0].chip == 2**53 + 1
    assert call(function, x={"a": [{"weight": 2**53}]})["a"][0].weight == 2**53
    message = refusal(function, x={"a": [{}, {"weight": 2**53 + 1}]})
    assert message.startswith("`x.a.1.weight`: 9007199254740993 would be rounded")


def test_recursive_models_of_one_name_keep_their_own_definitions():
    def tree_of(kind):
        class Node(BaseModel):
            value: kind
            children: list["Node"] = []

        return Node

    def function(a: tree_of(int), b: tree_of(str)): ...

    validator = jsonschema.Draft202012Validator(schema_of(Function(function)))
    numbers, words = ({"value": value, "children": [{"value": value}]} for value in (1, "a"))
    assert validator.is_valid({"a": numbers, "b": words})
    assert not validator.is_valid({"a": numbers, "b": {"value": "a", "children": [numbers]}})


def test_a_result_takes_the_form_that_its_schema_describes():
    class Report(BaseModel):
        took: datetime.timedelta = Field(serialization_alias="timeTaken")
        site: pydantic.HttpUrl
        secret: str = Field("hidden", exclude=True)

        @pydantic.computed_field
        def is_slow(self) -> bool:
            return self.took.seconds > 1

    report = Report(took=2, site="https://example.com")
    expected = {"timeTaken": "PT2S", "site": "https://example.com/", "is_slow": True}
    schema, result = returning(list[Report], [report])
    assert result == [expected] and schema["items"]["properties"].keys() == expected.keys()
    assert returning(dict, {"a": report, "b": report.site})[1] == {"a": expected, "b": expected["site"]}
    schema, result = returning(Annotated[str, pydantic.PlainSerializer(len, return_type=int)], "abc")
    assert (schema, result) == ({"type": "integer"}, 3)


def test_nan_in_a_model_is_not_turned_into_null():
    class Loose(BaseModel):
        value: Any

    for value in (Cat(weight=math.nan), Loose(value=[math.inf])):
        with pytest.raises(ValueError, match="not JSON compliant"):
            dumps(value)
        with pytest.raises(ValueError, match="not JSON compliant"):
            returning(type(value), value)


def test_the_arguments_of_a_prompt_are_checked_too():
    class Size(enum.IntEnum):
        ONE = 1

    for hint in (Annotated[int, Field(ge=1)], Annotated[int, {"minimum": 1}], pydantic.conint(strict=True, ge=1), Size):
        function = taking(hint, is_tool=False)
        assert call(function, x="1") == 1
        assert refusal(function, x="0").startswith("`x`: ")
    assert "length of at least 3" in refusal(taking(Annotated[str, at.MinLen(3)], is_tool=False), x="12")


def test_a_model_can_be_a_form():
    class Person(BaseModel):
        age: int = Field(ge=0)
        name: str | None = None

    context = Context({"who": {"action": "accept", "content": {"age": -1}}})
    with pytest.raises(NeedsInput):
        context.ask("who", "Who?", Person)
    fields = {"age": {"type": "integer", "minimum": 0}, "name": {"type": "string"}}
    assert context._questions["who"][1]["requestedSchema"] == {
        "type": "object",
        "properties": fields,
        "required": ["age"],
    }
    assert Context({"who": {"action": "accept", "content": {"age": 3}}}).ask("who", "Who?", Person) == Person(age=3)


def test_a_project_without_pydantic_does_not_import_it():
    program = """
import datetime, sys, typing, annotated_types
from toolbay._function import Function
def bounded(n: typing.Annotated[int, annotated_types.Ge(1)]) -> dict: ...
def unknown(wait: datetime.timedelta): ...
print(Function(bounded).describe("tools")["inputSchema"]["properties"])
try:
    Function(unknown).describe("tools")
except TypeError as error:
    print(error)
print([name for name in sys.modules if name.startswith("pydantic")])
"""
    done = subprocess.run([sys.executable, "-B", "-c", program], cwd=SDK, capture_output=True, text=True, check=True)
    schema, error, imported = done.stdout.splitlines()
    assert (schema, imported) == ("{'n': {'type': 'integer', 'minimum': 1}}", "[]")
    assert "or import pydantic 2" in error
