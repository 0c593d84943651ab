"""Runs made-up calls before the plugin is copied. None of the author's code runs.

The first run of any code is the slowest: it imports modules, compiles patterns and has its bytecode specialized. Every
call would be such a first run, since it starts from the same memory.
"""

import inspect

from .. import _registry
from . import instance
from .adapters import rehearsal
from .exports import Tools

# The interpreter specializes an instruction once it has run a few times.
ROUNDS = 4
ARGUMENTS = '{"text": "a", "count": 1, "is_on": true, "ratio": 0.5}'


def give_text(text: str, count: int, ratio: float, is_on: bool = False, absent: str | None = None) -> str:
    return text


def give_structure(text: str, count: int, ratio: float, is_on: bool = False) -> dict[str, object]:
    return {"text": text, "numbers": [count, ratio], "is_on": is_on}


async def give_text_later(text: str, count: int, ratio: float, is_on: bool = False) -> str:
    return text


def call_made_up_tools() -> None:
    tools = _registry.items["tools"]
    made_up = [_registry.Function(give_structure), _registry.Function(give_text)]
    if not tools or any(inspect.iscoroutinefunction(tool.function) for tool in tools.values()):
        made_up.insert(0, _registry.Function(give_text_later))
    _registry.items["tools"] = {function.name: function for function in made_up}
    try:
        for _ in range(ROUNDS):
            for function in made_up:
                Tools().call_tool(function.name, ARGUMENTS)
    finally:
        _registry.items["tools"] = tools


def run() -> None:
    instance.is_ready = True
    rehearsal.run(ROUNDS)
    call_made_up_tools()
    for _ in range(ROUNDS):
        instance.seed_generators()
    instance.is_ready = False
