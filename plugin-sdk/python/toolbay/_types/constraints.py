"""Bounds, lengths and other conditions: each is put into the schema, and checked as a value is read."""

import datetime
import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from .._content import Json
from .converter import Converter

NUMBERS = (int, float, Decimal)
TIMES = (datetime.datetime, datetime.time)
COLLECTIONS = (list, set, frozenset, tuple)


class Constraint(NamedTuple):
    # A key of `RULES`.
    name: str
    limit: Any


class Rule(NamedTuple):
    holds: Callable[[Any, Any], Any]
    # It follows the word "must", and the limit goes between the braces.
    wording: str
    # The kinds of value that it applies to, each with JSON Schema's keyword if there is one. `None` stands for all.
    keywords: dict[Any, str | None] | None


def is_multiple(value: Any, factor: Any) -> bool:
    """It goes by the digits as they are written, so that 0.3 is a multiple of 0.1."""
    numerator, denominator = Decimal(str(value)).as_integer_ratio()
    factor_numerator, factor_denominator = Decimal(str(factor)).as_integer_ratio()
    return (numerator * factor_denominator) % (denominator * factor_numerator) == 0


def has_no_repeats(items: Any, _: Any) -> bool:
    try:
        return len(set(items)) == len(items)
    except TypeError:
        return all(item not in items[:index] for index, item in enumerate(items))


def is_in_zone(value: Any, zone: Any) -> bool:
    return bool(value.utcoffset() == value.replace(tzinfo=zone).utcoffset())


def bound(holds: Callable[[Any, Any], Any], wording: str, keyword: str) -> Rule:
    return Rule(holds, wording, dict.fromkeys([Decimal, datetime.date, *TIMES]) | {int: keyword, float: keyword})


def length(holds: Callable[[int, int], bool], wording: str, prefix: str) -> Rule:
    keywords: dict[Any, str | None] = {str: f"{prefix}Length", dict: f"{prefix}Properties", bytes: None}
    keywords |= dict.fromkeys(COLLECTIONS, f"{prefix}Items")
    return Rule(lambda value, limit: holds(len(value), limit), wording, keywords)


RULES = {
    "gt": bound(operator.gt, "be more than {}", "exclusiveMinimum"),
    "ge": bound(operator.ge, "be at least {}", "minimum"),
    "lt": bound(operator.lt, "be less than {}", "exclusiveMaximum"),
    "le": bound(operator.le, "be at most {}", "maximum"),
    "multiple_of": Rule(is_multiple, "be a multiple of {}", {int: "multipleOf", float: "multipleOf", Decimal: None}),
    "min_length": length(operator.ge, "have a length of at least {}", "min"),
    "max_length": length(operator.le, "have a length of at most {}", "max"),
    "pattern": Rule(lambda text, pattern: re.search(pattern, text), "match {}", {str: "pattern"}),
    "unique_items": Rule(has_no_repeats, "have no item twice", dict.fromkeys(COLLECTIONS, "uniqueItems")),
    "finite": Rule(lambda number, _: Decimal(number).is_finite(), "be finite", dict.fromkeys(NUMBERS)),
    "aware": Rule(lambda value, _: value.tzinfo is not None, "have a time zone", dict.fromkeys(TIMES)),
    "naive": Rule(lambda value, _: value.tzinfo is None, "have no time zone", dict.fromkeys(TIMES)),
    "zone": Rule(is_in_zone, "be in the time zone {}", dict.fromkeys(TIMES)),
    "predicate": Rule(lambda value, check: check(value), "pass the check {}", None),
}
RULE_OF_KEYWORD = {
    keyword: name for name, rule in RULES.items() for keyword in (rule.keywords or {}).values() if keyword
}


def applies(rule: Rule, converter: Converter) -> bool:
    if rule.keywords is None:
        return True
    kinds = set(converter.kinds) - {type(None)}
    return bool(kinds) and kinds <= rule.keywords.keys()


def constraints_in(keywords: Json, converter: Converter) -> list[Constraint]:
    """Those of an author's own keywords that the SDK can check without the host."""
    found = [
        Constraint(RULE_OF_KEYWORD[keyword], limit)
        for keyword, limit in keywords.items()
        if keyword in RULE_OF_KEYWORD and limit is not False
    ]
    return [constraint for constraint in found if applies(RULES[constraint.name], converter)]


def fits_in_schema(limit: Any) -> bool:
    return math.isfinite(limit) if isinstance(limit, float) else isinstance(limit, int | str)


def name_of(limit: Any) -> str:
    if not callable(limit):
        return str(limit)
    # `annotated_types.Not` wraps another check.
    if type(limit).__name__ == "Not":
        return f"not {name_of(limit.func)}"
    return str(getattr(limit, "__name__", type(limit).__name__))


def constrain(converter: Converter, constraint: Constraint) -> Converter:
    rule, limit = RULES[constraint.name], constraint.limit
    demand = rule.wording.format(name_of(limit))
    if not applies(rule, converter):
        kinds = " | ".join(kind.__name__ for kind in converter.kinds) or "any type"
        raise TypeError(f"the constraint that it must {demand} does not apply to {kinds}")

    schema, remarks = dict(converter.schema), converter.remarks
    keywords = {(rule.keywords or {}).get(kind) for kind in converter.kinds or [Any] if kind is not type(None)}
    if fits_in_schema(limit):
        schema |= {keyword: limit for keyword in sorted(filter(None, keywords))}
    if None in keywords or not fits_in_schema(limit):
        remarks += (f"It must {demand}.",)

    read_unchecked, holds = converter.read, rule.holds

    def read(given: Any) -> Any:
        value = read_unchecked(given)
        try:
            if value is None or holds(value, limit):
                return value
        except (TypeError, ArithmeticError) as error:
            # A time with a zone cannot be compared with one that has none, nor NaN with a number.
            raise ValueError(f"it must {demand}, but {error}") from None
        raise ValueError(f"it must {demand}")

    return converter._replace(schema=schema, read=read, remarks=remarks)
