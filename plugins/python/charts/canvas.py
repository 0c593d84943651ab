"""Draws boxes, smooth lines, dots and text on a white image."""

import collections
import functools
import io
import itertools
import math
import warnings
from collections.abc import Iterable

import png

from .font import Contour, Point, font

Colour = tuple[int, int, int]
# How much of each pixel a shape covers, from 0 to 1.
Coverage = dict[tuple[int, int], float]

SCANS_PER_PIXEL = 5
LINE_WIDTH = 2.0


def fill(contours: list[Contour]) -> Coverage:
    """Scans each row of pixels several times, and adds up the stretches that are inside the outline."""
    crossings = collections.defaultdict(list)
    for contour in contours:
        for (x0, y0), (x1, y1) in itertools.pairwise([contour[-1], *contour]):
            first, last = sorted(math.ceil(y * SCANS_PER_PIXEL - 0.5) for y in (y0, y1))
            for scan in range(first, last):
                x = x0 + (x1 - x0) * ((scan + 0.5) / SCANS_PER_PIXEL - y0) / (y1 - y0)
                crossings[scan].append((x, 1 if y1 > y0 else -1))

    coverage: Coverage = collections.defaultdict(float)
    for scan, found in crossings.items():
        winding = 0
        for (left, direction), (right, _) in itertools.pairwise(sorted(found)):
            winding += direction
            if winding:
                for x in range(math.floor(left), math.ceil(right)):
                    coverage[x, scan // SCANS_PER_PIXEL] += (min(right, x + 1) - max(left, x)) / SCANS_PER_PIXEL
    return coverage


@functools.cache
def glyph_coverage(glyph: int, size: int, shift: float) -> Coverage:
    scale = size / font().units_per_em
    return fill([[(x * scale + shift, -y * scale) for x, y in contour] for contour in font().outline(glyph)])


@functools.cache
def dot_coverage(radius: float) -> Coverage:
    angles = (step * math.tau / 24 for step in range(24))
    return fill([[(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]])


def text_width(text: str, size: int) -> float:
    return sum(font().advance(font().glyph(character)) for character in text) * size / font().units_per_em


def shortened(text: str, size: int, width: float) -> str:
    if text_width(text, size) <= width:
        return text
    text = text[: int(width)]
    while text and text_width(f"{text}…", size) > width:
        text = text[:-1]
    return f"{text}…"


def cover_segment(coverage: Coverage, start: Point, end: Point) -> None:
    """Walks along the segment's longer direction, and covers a few pixels across it at each step."""
    is_steep = abs(end[1] - start[1]) > abs(end[0] - start[0])
    (along0, across0), (along1, across1) = sorted(point[::-1] if is_steep else point for point in (start, end))
    slope = (across1 - across0) / (along1 - along0) if along1 > along0 else 0
    half = LINE_WIDTH / 2 * math.hypot(1, slope)
    for along in range(math.floor(along0), math.floor(along1) + 1):
        middle = across0 + slope * (along + 0.5 - along0)
        for across in range(math.floor(middle - half), math.ceil(middle + half)):
            pixel = (across, along) if is_steep else (along, across)
            amount = min(middle + half, across + 1) - max(middle - half, across)
            if amount > coverage.get(pixel, 0):
                coverage[pixel] = amount


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width = width
        self.height = height
        self.rows = [bytearray(b"\xff" * 3 * width) for _ in range(height)]

    def blend(self, coverage: Coverage, colour: Colour, left: int = 0, top: int = 0) -> None:
        red, green, blue = colour
        for (x, y), amount in coverage.items():
            if 0 <= x + left < self.width and 0 <= y + top < self.height:
                row = self.rows[y + top]
                at = 3 * (x + left)
                row[at] += int((red - row[at]) * amount)
                row[at + 1] += int((green - row[at + 1]) * amount)
                row[at + 2] += int((blue - row[at + 2]) * amount)

    def box(self, corner: Point, opposite: Point, colour: Colour) -> None:
        """It is at least a pixel wide and high, so it can serve as a straight line."""
        left, right = sorted(min(max(round(x), 0), self.width - 1) for x in (corner[0], opposite[0]))
        top, bottom = sorted(min(max(round(y), 0), self.height - 1) for y in (corner[1], opposite[1]))
        stretch = bytes(colour) * max(right - left, 1)
        for row in self.rows[top : max(bottom, top + 1)]:
            row[3 * left : 3 * left + len(stretch)] = stretch

    def line(self, points: list[Point], colour: Colour) -> None:
        coverage: Coverage = {}
        for start, end in itertools.pairwise(points):
            cover_segment(coverage, start, end)
        self.blend(coverage, colour)

    def dots(self, points: Iterable[Point], radius: float, colour: Colour) -> None:
        for x, y in {(round(x), round(y)) for x, y in points}:
            self.blend(dot_coverage(radius), colour, x, y)

    def text(self, text: str, place: Point, size: int, colour: Colour, anchor: float = 0) -> None:
        """`place` is at half of the text's height. `anchor` is 0 if the text starts there, and 1 if it ends there."""
        x = place[0] - anchor * text_width(text, size)
        baseline = round(place[1] + 0.35 * size)
        for character in text:
            glyph = font().glyph(character)
            if glyph == 0:
                warnings.warn("the font of charts has only Latin, Greek and Cyrillic letters", stacklevel=1)
            left, shift = divmod(round(x * 4) / 4, 1)
            self.blend(glyph_coverage(glyph, size, shift), colour, int(left), baseline)
            x += font().advance(glyph) * size / font().units_per_em

    def as_png(self) -> bytes:
        file = io.BytesIO()
        png.Writer(self.width, self.height, greyscale=False).write_packed(file, self.rows)
        return file.getvalue()
