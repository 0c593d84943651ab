import datetime
from typing import Annotated, Any

from annotated_types import MaxLen
from pydantic import AfterValidator, BaseModel, Field, HttpUrl, field_validator
from toolbay import tool


@tool
def take(n: Annotated[int, Field(ge=1, le=5, description="How many")] = 3) -> str:
    return str(n)


@tool
def search(
    words: Annotated[str, AfterValidator(str.lower), MaxLen(9)],
    limit: int = Field(3, ge=1, description="At most"),
    tags: list[str] = Field(default_factory=list),  # noqa: B008
    within: datetime.timedelta | None = None,
) -> list:
    return [words, limit, tags, within]


class Line(BaseModel):
    code: str = Field(pattern=r"^[A-Z]\d+$")
    unit_price: float = Field(alias="unitPrice")

    @field_validator("code")
    @classmethod
    def is_sold(cls, code: str) -> str:
        if code == "A0":
            raise ValueError("that is sold out")
        return code


class Order(BaseModel):
    lines: list[Line]
    shop: HttpUrl
    number: int = 0


@tool
def place(order: Order) -> Order:
    return order.model_copy(update={"number": order.number + 1})


class Node(BaseModel):
    name: str
    children: list["Node"] = []


@tool
def mirror(tree: Node) -> Node:
    return Node(name=tree.name, children=[mirror(child) for child in reversed(tree.children)])


class Anything(BaseModel):
    value: Any


@tool
def nest(depth: int) -> int:
    """Has pydantic parse JSON that nests this deeply."""
    return len(Anything.model_validate_json('{"value":' + "[" * depth + "]" * depth + "}").model_dump_json())
