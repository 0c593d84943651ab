from __future__ import annotations

import asyncio
import enum
import math
import os
import random
import time
import urllib.request
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict, Unpack

import nearby
from space.inner.deep import DEPTH
from toolbay import Content, Context, NotFound, ToolError, complete, listing, prompt, resource, storage, tool

TOP = {"random": random.random(), "now": time.time(), "env": os.environ["COLOR"]}


@dataclass
class Stats:
    count: int
    mean: float


@dataclass
class Person:
    name: str


@tool(read_only=True)
def greet(name: str, excited: bool | None = None) -> str:
    """Greet someone.

    Args:
        name: Whom to
            greet.
    """
    return f"Hello, {name}{'!' if excited else '.'}"


@tool
async def stats(values: list[float]) -> Stats:
    if not values:
        raise ToolError("no values")
    _, total = await asyncio.gather(asyncio.sleep(0.01), asyncio.to_thread(sum, values))
    return Stats(len(values), total / len(values))


@tool
def crash() -> None:
    raise ValueError("out of cheese")


@tool
def fresh() -> dict:
    return {"random": random.random(), "now": time.time(), "env": os.environ["COLOR"], "top": TOP}


@tool
def report(context: Context) -> Content:
    print("printed")
    context.progress(1, 2, "half")
    context.log("warning", "careful")
    return Content.image("image/png", b"\1\2\3")


@tool
async def interview(context: Context) -> str:
    return f"{context.ask('who', 'Who are you?', Person).name}: {context.sample('poem', 'Write a poem', 50)}"


@tool(task=True)
def slow() -> str:
    return "done"


@tool
def post(url: str, body: str, client: str = "requests") -> str:
    import httpx
    import requests

    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}
    if client == "urllib":
        with urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)) as response:
            return response.read().decode()
    if client == "requests":
        return requests.post(url, body.encode(), headers=headers, timeout=20).content.decode()
    if client == "httpx":
        return httpx.post(url, content=body, headers=headers, follow_redirects=True).text
    return asyncio.run(httpx.AsyncClient(follow_redirects=True).post(url, content=body, headers=headers)).text


@tool
def copy(source: str, target: str) -> str:
    text = Path(source).read_text()
    Path(target).write_text(text)
    return text


@tool
def save(context: Context, name: str, text: str) -> str:
    storage.set(name, text)
    context.changed("resources")
    return str(storage.increment("#"))


@listing
def notes():
    return [{"uri": f"note://{name}", "name": name} for name in storage.keys() if name != "#"]


@resource("note://{name}", mime_type="text/plain")
def note(name: str) -> str:
    if (text := storage.get(name)) is None:
        raise NotFound
    return text


@resource("suite://logo", mime_type="image/png")
def logo() -> bytes:
    return b"\1\2\3"


@prompt
def hello(name: str) -> str:
    return f"Say hello to {name}."


@complete("hello", "name")
def names(typed: str) -> list[str]:
    return [f"{typed}da"]


class Size(enum.Enum):
    SMALL = "small"


class Order(TypedDict):
    size: Size
    due: datetime
    note: NotRequired[str]


@tool
def typed(
    order: Order,
    pair: tuple[int, str],
    mode: Literal["a", "b"] = "a",
    limit: Annotated[int, "At most.", {"minimum": 1}] = 3,
) -> str:
    return f"{order['size'].name} {order['due'].year} {pair} {mode} {limit}"


@dataclass
class Square:
    side: int
    area: int = field(init=False)

    def __post_init__(self):
        self.area = self.side**2


@tool
def corners(square: Square, limit: int | None = 10, context: Context | None = None) -> dict[date, list]:
    """Try the corners.

    Args:
        square: Any.

    Never call this twice.
    """
    return {date(2026, 1, 2): [square, limit, context.tenant, DEPTH]}


@prompt
def twice(number: int) -> str:
    return str(2 * number)


@tool
def dependency() -> list:
    return [nearby.GENERATOR.random(), nearby.SEEDED.random(), nearby.MODE, nearby.VERSION]


@tool
def evaluate(code: str) -> str:
    """Runs code whose imports the build cannot have seen."""
    names = {"__file__": __file__}
    exec(code, names)
    return str(names["result"])


def add_template(name: str, uri: str) -> None:
    @resource(uri, name=name)
    def matched(a: str = "-", b: str = "-") -> str:
        return f"{name} {a} {b}"


# The resources of tests/e2e/test_uri_templates.py.
add_template("rest", "match://{+a}")
add_template("one", "match://{a}")
add_template("file", "match://file/{a*}{.b}")
add_template("segments", "match://tree{/a,b}")
add_template("query", "match://find{?a}{&b}")
add_template("fragment", "match://page/{+a}{#b}")
add_template("shadow", "suite://{a}")


@resource("pick://{+rest}")
def wide(rest: str) -> str:
    return "wide"


@resource("pick://{a}/{b}/end")
def narrow(a: str, b: str) -> str:
    return "narrow"


class Point(TypedDict):
    x: float


@tool
def hold(
    double: float | None = None, whole: int | None = None, anything: Any = None, point: Point | None = None
) -> dict:
    return {name: value for name, value in locals().items() if value is not None}


@tool
def divide(a: float, b: float) -> dict:
    return {"quotients": [a / b if b else a * math.inf]}


@tool
def take_any(**others: int) -> dict:
    return others


@tool
def schedule(when: datetime) -> None:
    pass


@tool
def price(amount: Decimal, **options: Unpack[Point]) -> dict:
    return {"amount": amount, "big": 10**40 + 1, **options}
