"""Draws simple charts as PNG images.

    display(charts.line(dates, {"Oslo": [3, 5, 4], "Rome": [12, 15, 14]}, title="Temperature", y_label="°C"))
    charts.bar(["tea", "coffee"], [4, 9]).save("drinks.png")

`y` is one series of numbers, or a dict of named series. None or NaN leaves a gap. `x` holds numbers, dates or texts.
Each function takes the options title, x_label, y_label, width and height.
"""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from . import axes
from .canvas import text_width
from .chart import GAP, TEXT_SIZE, Chart, colour_of
from .font import Point

__all__ = ["Chart", "bar", "histogram", "line", "scatter"]

Values = Iterable[Any] | Mapping[Any, Iterable[Any]]

BAR_SHARE = 0.8
MAX_BINS = 1000
# A line of few points has a dot on each.
MAX_DOTTED_POINTS = 40


def _read_series(y: Values, length: int) -> tuple[list[str], list[list[float]]]:
    named = y if isinstance(y, Mapping) else {"": y}
    series = [[axes.as_number(value) for value in values] for values in named.values()]
    for values in series:
        if len(values) != length:
            raise ValueError(f"x has {length} values, and a series has {len(values)}")
    return [str(name) for name in named], series


def _plot(x: Iterable[Any], y: Values, options: dict[str, Any]) -> tuple[Chart, list[list[Point]]]:
    x_axis, places = axes.axis_for(list(x))
    names, series = _read_series(y, len(places))
    chart = Chart(x_axis, axes.number_axis(list(itertools.chain(*series))), names, **options)
    return chart, [list(map(chart.place, places, values)) for values in series]


def _is_known(point: Point) -> bool:
    return not math.isnan(point[0] + point[1])


def _thinned(points: list[Point]) -> list[Point]:
    """Of the points in one column of pixels, only the first, the last and the two extremes change the picture."""
    kept = []
    for _, group in itertools.groupby(points, key=lambda point: int(point[0])):
        column = list(group)
        if len(column) > 4:
            by_height = sorted(column, key=lambda point: point[1])
            column = [column[0], by_height[0], by_height[-1], column[-1]]
        kept += column
    return kept


def line(x: Iterable[Any], y: Values, **options: Any) -> Chart:
    """Joins the points of each series, in the order given."""
    chart, series = _plot(x, y, options)
    for index, points in enumerate(series):
        for is_known, group in itertools.groupby(points, key=_is_known):
            if is_known:
                stretch = _thinned(list(group))
                chart.canvas.line(stretch, colour_of(index))
                if len(points) <= MAX_DOTTED_POINTS or len(stretch) == 1:
                    chart.canvas.dots(stretch, 3, colour_of(index))
    return chart


def scatter(x: Iterable[Any], y: Values, **options: Any) -> Chart:
    """Draws a dot for each point."""
    chart, series = _plot(x, y, options)
    for index, points in enumerate(series):
        chart.canvas.dots(filter(_is_known, points), 3.5 if len(points) < 1000 else 1.5, colour_of(index))
    return chart


def bar(x: Iterable[Any], y: Values, **options: Any) -> Chart:
    """Draws a bar for each label in `x`, from zero. The bars lie down if their labels do not fit side by side."""
    labels = [str(label) for label in x]
    names, series = _read_series(y, len(labels))
    if not labels:
        raise ValueError("there are no values to draw")
    label_axis = axes.category_axis(labels)
    value_axis = axes.number_axis([0, *itertools.chain(*series)])

    needed = len(labels) * (max(text_width(label, TEXT_SIZE) for label in labels) + GAP)
    lies_down = needed > options.get("width", 900) - 150 and len(labels) <= 60
    if lies_down:
        label_axis.low, label_axis.high = label_axis.high, label_axis.low
        options["x_label"], options["y_label"] = options.get("y_label", ""), options.get("x_label", "")
        options.setdefault("height", max(540, 220 + 20 * len(labels)))
        chart = Chart(value_axis, label_axis, names, **options)
    else:
        chart = Chart(label_axis, value_axis, names, **options)

    thickness = BAR_SHARE / len(series)
    for index, values in enumerate(series):
        for position, value in enumerate(values):
            if value and not math.isnan(value):
                start = position - BAR_SHARE / 2 + index * thickness
                corners = [(start, 0.0), (start + thickness, value)]
                foot, head = (chart.place(*(corner[::-1] if lies_down else corner)) for corner in corners)
                chart.canvas.box(foot, head, colour_of(index))
    return chart


def histogram(values: Iterable[Any], bins: int = 20, **options: Any) -> Chart:
    """Counts the values in `bins` equal ranges, from the least to the greatest."""
    if not 1 <= bins <= MAX_BINS:
        raise ValueError(f"bins must be from 1 to {MAX_BINS}")
    numbers = [number for number in map(axes.as_number, values) if not math.isnan(number)]
    x_axis = axes.number_axis(numbers)
    low, high = min(numbers), max(numbers)
    if low == high:
        low, high = x_axis.low, x_axis.high
    counts = [0] * bins
    for number in numbers:
        counts[min(int((number - low) * bins / (high - low)), bins - 1)] += 1

    chart = Chart(x_axis, axes.number_axis([0, *counts]), [], **options)
    for index, count in enumerate(counts):
        if count:
            left, bottom = chart.place(low + (high - low) * index / bins, 0)
            right, top = chart.place(low + (high - low) * (index + 1) / bins, count)
            chart.canvas.box((left, bottom), (max(right - 1, left), top), colour_of(0))
    return chart
