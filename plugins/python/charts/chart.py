"""Lays out what all charts have: a title, a legend, two axes and a grid."""

import colorsys
import math
import os
from collections.abc import Sequence

from .axes import Axis
from .canvas import Canvas, Colour, shortened, text_width
from .font import Point

INK: Colour = (40, 40, 40)
GRID: Colour = (228, 228, 228)
TITLE_SIZE = 20
TEXT_SIZE = 14
ROW = 24
MARGIN = 20
GAP = 8
MIN_SIDE, MAX_SIDE = 200, 4000
# Steps of the golden ratio round the colour wheel keep each hue far from the ones before it.
FIRST_HUE, HUE_STEP = 0.58, 0.382


def colour_of(series: int) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb((FIRST_HUE + series * HUE_STEP) % 1, 0.78, 0.78 - 0.2 * (series // 5 % 2))
    return round(255 * red), round(255 * green), round(255 * blue)


class Chart:
    """A drawn chart. display() shows it, and save() writes it as a PNG file."""

    def __init__(
        self,
        x_axis: Axis,
        y_axis: Axis,
        names: Sequence[str],
        *,
        title: str = "",
        x_label: str = "",
        y_label: str = "",
        width: int = 900,
        height: int = 540,
    ) -> None:
        if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
            raise ValueError(f"a chart's width and height must be from {MIN_SIDE} to {MAX_SIDE} pixels")
        self.canvas = Canvas(width, height)
        self.x_axis = x_axis
        self.y_axis = y_axis

        self.top: float = MARGIN
        if title:
            title = shortened(title, TITLE_SIZE, width - 2 * MARGIN)
            self.canvas.text(title, (width / 2, self.top + GAP), TITLE_SIZE, INK, anchor=0.5)
            self.top += ROW + GAP
        if any(names):
            self._draw_legend(names)
        if y_label:
            self.canvas.text(y_label, (MARGIN, self.top + GAP), TEXT_SIZE, INK)
            self.top += ROW
        self.top += GAP

        widest = max(text_width(label, TEXT_SIZE) for _, label in y_axis.ticks)
        self.left = MARGIN + min(widest, width / 3) + GAP
        self.right = width - 2 * MARGIN
        self.bottom = height - MARGIN - ROW * (2 if x_label else 1)
        if self.bottom - self.top < 2 * ROW:
            raise ValueError("the legend leaves no room for the chart. Draw fewer series, or pass a larger height")
        self.canvas.text(x_label, ((self.left + self.right) / 2, height - MARGIN - GAP), TEXT_SIZE, INK, anchor=0.5)
        self._draw_axes()

    def _draw_legend(self, names: Sequence[str]) -> None:
        x: float = MARGIN
        for index, name in enumerate(names):
            name = shortened(name, TEXT_SIZE, self.canvas.width / 2)
            needed = 2 * GAP + text_width(name, TEXT_SIZE) + MARGIN
            if x + needed > self.canvas.width:
                x = MARGIN
                self.top += ROW
            self.canvas.box((x, self.top + 2), (x + 12, self.top + 14), colour_of(index))
            self.canvas.text(name, (x + 2 * GAP, self.top + GAP), TEXT_SIZE, INK)
            x += needed
        self.top += ROW

    def _draw_axes(self) -> None:
        """Where the labels would overlap, only every so many is written."""
        ticks = self.y_axis.ticks
        for value, label in ticks[:: math.ceil(len(ticks) * (TEXT_SIZE + 2) / (self.bottom - self.top))]:
            _, y = self.place(self.x_axis.low, value)
            self.canvas.box((self.left, y), (self.right, y), GRID)
            label = shortened(label, TEXT_SIZE, self.canvas.width / 3)
            self.canvas.text(label, (self.left - GAP, y), TEXT_SIZE, INK, anchor=1)

        ticks = self.x_axis.ticks
        widest = min(max(text_width(label, TEXT_SIZE) for _, label in ticks[:1000]), self.canvas.width / 5)
        for value, label in ticks[:: math.ceil(len(ticks) * (widest + GAP) / (self.right - self.left))]:
            x, _ = self.place(value, self.y_axis.low)
            self.canvas.box((x, self.top), (x, self.bottom), GRID)
            label = shortened(label, TEXT_SIZE, self.canvas.width / 5)
            self.canvas.text(label, (x, self.bottom + 2 * GAP), TEXT_SIZE, INK, anchor=0.5)
        self.canvas.box((self.left, self.bottom), (self.right, self.bottom), INK)
        self.canvas.box((self.left, self.top), (self.left, self.bottom), INK)

    def place(self, x: float, y: float) -> Point:
        """The pixel for a pair of values."""
        return (
            self.left + self.x_axis.fraction(x) * (self.right - self.left),
            self.bottom - self.y_axis.fraction(y) * (self.bottom - self.top),
        )

    def _repr_png_(self) -> bytes:
        return self.canvas.as_png()

    def save(self, path: str | os.PathLike[str]) -> None:
        if not os.fspath(path).lower().endswith(".png"):
            raise ValueError("a chart is a PNG image, so its file's name must end in .png")
        with open(path, "wb") as file:
            file.write(self.canvas.as_png())
