"""Chooses the range of an axis, and the places and labels of its ticks."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

TICKS = 6
DAY = 86400
TIME_STEPS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, DAY, 2 * DAY, 7 * DAY, 14 * DAY)
EPOCH = datetime.datetime(1970, 1, 1)


@dataclass
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def fraction(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


def as_number(value: Any) -> float:
    """A missing value is NaN."""
    if value is None:
        return math.nan
    if isinstance(value, str | bytes):
        raise TypeError(f"a chart needs a number, not the text {value[:50]!r}. Convert it with float()")
    number = float(value)
    if math.isinf(number):
        raise ValueError("a chart cannot show infinity. Use None for a gap")
    return number


def round_step(span: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that gives few enough ticks."""
    power = 10.0 ** math.floor(math.log10(span / TICKS))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * TICKS >= span)


def number_axis(values: Sequence[float]) -> Axis:
    known = [value for value in values if not math.isnan(value)]
    if not known:
        raise ValueError("there are no values to draw")
    low, high = min(known), max(known)
    largest = max(abs(low), abs(high))
    if high - low <= largest * 1e-12:
        margin = largest / 10 or 1
        low, high = low - margin, high + margin
    step = round_step(high - low)
    places = [count * step for count in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]

    exponent = math.floor(math.log10(step) + 1e-9)
    if not -7 < exponent < 12:
        layout = ".13g"
    else:
        # Years look wrong with a comma.
        layout = f"{',' if largest >= 10_000 else ''}.{max(-exponent, 0)}f"
    return Axis(places[0], places[-1], [(place, format(place, layout)) for place in places])


def category_axis(labels: Sequence[Any]) -> Axis:
    return Axis(-0.5, len(labels) - 0.5, [(index, str(label)) for index, label in enumerate(labels)])


def as_seconds(moment: datetime.date, zone: datetime.tzinfo | None) -> float:
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    if moment.tzinfo:
        moment = moment.astimezone(zone).replace(tzinfo=None)
    return (moment - EPOCH).total_seconds()


def time_axis(seconds: Sequence[float], least_step: int) -> Axis:
    low, high = min(seconds), max(seconds)
    if low == high:
        low, high = low - DAY, high + DAY
    step = next((step for step in TIME_STEPS if step >= least_step and step * TICKS >= high - low), None)
    if step:
        counts = range(math.ceil(low / step), math.floor(high / step) + 1)
        moments = [EPOCH + datetime.timedelta(seconds=count * step) for count in counts]
        layout = "%Y-%m-%d" if step >= DAY else "%m-%d %H:%M" if step >= 60 else "%H:%M:%S"
    else:
        start, end = (EPOCH + datetime.timedelta(seconds=place) for place in (low, high))
        months = range(12 * start.year + start.month - 1, 12 * end.year + end.month)
        step = next((step for step in (1, 2, 3, 6, 12) if step * TICKS >= len(months)), None)
        step = step or 12 * round(round_step(len(months) / 12))
        moments = [datetime.datetime(month // 12, month % 12 + 1, 1) for month in months if month % step == 0]
        layout = "%Y" if step >= 12 else "%Y-%m"
    ticks = [(as_seconds(moment, None), moment.strftime(layout)) for moment in moments]
    return Axis(
        low,
        high,
        [tick for tick in ticks if low <= tick[0] <= high] or [(low, str(EPOCH + datetime.timedelta(seconds=low)))],
    )


def axis_for(values: Sequence[Any]) -> tuple[Axis, list[float]]:
    """The axis for numbers, dates or texts, and each value's place on it."""
    if not values:
        raise ValueError("there are no values to draw")
    if all(isinstance(value, str) for value in values):
        indexes = {label: index for index, label in enumerate(dict.fromkeys(values))}
        return category_axis(list(indexes)), [indexes[value] for value in values]
    if all(isinstance(value, datetime.date) for value in values):
        zone = getattr(values[0], "tzinfo", None)
        seconds = [as_seconds(value, zone) for value in values]
        return time_axis(seconds, 1 if isinstance(values[0], datetime.datetime) else DAY), seconds
    numbers = [as_number(value) for value in values]
    return number_axis(numbers), numbers
