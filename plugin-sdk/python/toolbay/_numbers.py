"""Reads JSON numbers, and refuses one that a `float` would round."""

import json
import math
from decimal import Decimal
from typing import Any

from ._errors import excerpt

# A float holds every number that is written in this many characters, with no exponent.
ALWAYS_HELD_LENGTH = 15
MAX_DIGITS = 100
OTHERWISE = "or a string if the tool takes one"


class Rounded(ValueError):
    """A `float` cannot hold a number. The message says what to send instead."""


def prints_back(literal: str, nearest: float) -> bool:
    digits = literal.lower().partition("e")[0].replace(".", "").strip("-0")
    if nearest == 0:
        return not digits
    if Decimal(repr(nearest)) == Decimal(literal):
        return True
    # A whole number may be an identifier, so it must come back the same when it is printed in the usual way.
    if literal.lstrip("-").isdigit() or len(digits) > MAX_DIGITS:
        return False
    return Decimal(f"{nearest:.{len(digits) - 1}e}") == Decimal(literal)


def exact_float(literal: str) -> float:
    nearest = float(literal)
    if len(literal) <= ALWAYS_HELD_LENGTH and "e" not in literal and "E" not in literal:
        return nearest
    if repr(nearest) == literal:
        return nearest
    if math.isinf(nearest):
        raise Rounded(f"{excerpt(literal)} is too large; send a smaller number, {OTHERWISE}")
    if not prints_back(literal, nearest):
        shortest = repr(nearest).removesuffix(".0")
        raise Rounded(f"{excerpt(literal)} would be rounded to {shortest}; send that number, {OTHERWISE}")
    return nearest


def float_or_problem(literal: str) -> float | Rounded:
    try:
        return exact_float(literal)
    except Rounded as problem:
        return problem


def raise_first_problem(value: Any, path: tuple[str, ...]) -> None:
    if isinstance(value, Rounded):
        raise Rounded(f"`{excerpt('.'.join(path))}`: {value}" if path else str(value))
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            raise_first_problem(member, (*path, str(key)))


DECODER = json.JSONDecoder(parse_float=exact_float)


def loads(text: str) -> Any:
    """Like `json.loads`, but raises `Rounded` for a decimal that has more digits than a `float`."""
    try:
        return DECODER.decode(text)
    except Rounded:
        # The decoder does not say where the number is, so a second reading finds it.
        raise_first_problem(json.loads(text, parse_float=float_or_problem), ())
        raise
