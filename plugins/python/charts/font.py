"""Reads the outlines of Roboto's characters from its TrueType file."""

import bisect
import functools
import itertools
import struct
from typing import Any

import font_roboto

Point = tuple[float, float]
Contour = list[Point]

# The bits of a point's flags, and of a component's.
ON_CURVE, X_IS_BYTE, Y_IS_BYTE, REPEATS, X_IS_SAME, Y_IS_SAME = 1, 2, 4, 8, 16, 32
OFFSETS_ARE_WORDS, HAS_SCALE, MORE_COMPONENTS, HAS_TWO_SCALES, HAS_MATRIX = 1, 8, 32, 64, 128
CURVE_STEPS = (0.25, 0.5, 0.75, 1.0)


def flatten(points: list[tuple[float, float, bool]]) -> Contour:
    """Turns curves into short lines. Between two control points there is an implied point on the curve."""
    contour = []
    for index, (x, y, is_on_curve) in enumerate(points):
        if is_on_curve:
            contour.append((x, y))
            continue
        neighbours = points[index - 1], points[(index + 1) % len(points)]
        start, end = ((nx, ny) if is_on else ((nx + x) / 2, (ny + y) / 2) for nx, ny, is_on in neighbours)
        for t in CURVE_STEPS:
            a, b, c = (1 - t) ** 2, 2 * t * (1 - t), t**2
            contour.append((a * start[0] + b * x + c * end[0], a * start[1] + b * y + c * end[1]))
    return contour


class Font:
    def __init__(self) -> None:
        with open(font_roboto.font_files["Roboto"], "rb") as file:
            self.data = file.read()
        self.position = 4
        [table_count, *_] = self.read("4H")
        self.tables = {tag: offset for tag, _, offset, _ in (self.read("4s3I") for _ in range(table_count))}
        self.units_per_em: int = self.read("H", self.tables[b"head"] + 18)[0]
        [self.advance_count] = self.read("H", self.tables[b"hhea"] + 34)

        # The map for all of Unicode has ranges of characters, each with its first glyph.
        [_, map_count] = self.read("2H", self.tables[b"cmap"])
        maps = {(platform, encoding): at for platform, encoding, at in (self.read("2HI") for _ in range(map_count))}
        [range_count] = self.read("I", self.tables[b"cmap"] + maps[3, 10] + 12)
        self.ranges = [self.read("3I") for _ in range(range_count)]

    def read(self, layout: str, position: int | None = None) -> tuple[Any, ...]:
        start = self.position if position is None else position
        self.position = start + struct.calcsize(f">{layout}")
        return struct.unpack_from(f">{layout}", self.data, start)

    def glyph(self, character: str) -> int:
        """It is 0 for a character that the font lacks."""
        first, last, glyph = self.ranges[bisect.bisect(self.ranges, ord(character), key=lambda each: each[0]) - 1]
        return glyph + ord(character) - first if first <= ord(character) <= last else 0

    def advance(self, glyph: int) -> int:
        return int(self.read("H", self.tables[b"hmtx"] + 4 * min(glyph, self.advance_count - 1))[0])

    def outline(self, glyph: int) -> list[Contour]:
        start, end = self.read("2I", self.tables[b"loca"] + 4 * glyph)
        if start == end:
            return []
        [contour_count, *_] = self.read("5h", self.tables[b"glyf"] + start)
        return self.read_components() if contour_count < 0 else self.read_contours(contour_count)

    def read_contours(self, count: int) -> list[Contour]:
        ends = [last + 1 for last in self.read(f"{count}H")]
        [instruction_bytes] = self.read("H")
        self.position += instruction_bytes
        flags: list[int] = []
        while len(flags) < ends[-1]:
            [flag] = self.read("B")
            flags += [flag] * (1 + self.read("B")[0] if flag & REPEATS else 1)
        xs = self.read_coordinates(flags, X_IS_BYTE, X_IS_SAME)
        ys = self.read_coordinates(flags, Y_IS_BYTE, Y_IS_SAME)
        points = [(x, y, bool(flag & ON_CURVE)) for x, y, flag in zip(xs, ys, flags, strict=True)]
        return [flatten(points[start:end]) for start, end in itertools.pairwise([0, *ends])]

    def read_coordinates(self, flags: list[int], is_byte: int, is_same: int) -> list[float]:
        steps = []
        for flag in flags:
            if flag & is_byte:
                # For a byte, the second bit is its sign.
                steps.append(self.read("B")[0] * (1 if flag & is_same else -1))
            else:
                steps.append(0 if flag & is_same else self.read("h")[0])
        return list(itertools.accumulate(steps))

    def read_components(self) -> list[Contour]:
        """A letter with an accent is two other glyphs, each moved into place."""
        components = []
        flags = MORE_COMPONENTS
        while flags & MORE_COMPONENTS:
            flags, glyph = self.read("2H")
            offset = self.read("2h" if flags & OFFSETS_ARE_WORDS else "2b")
            matrix = [1.0, 0.0, 0.0, 1.0]
            if flags & HAS_SCALE:
                matrix[0] = matrix[3] = self.read("h")[0] / 2**14
            elif flags & HAS_TWO_SCALES:
                matrix[0], matrix[3] = (scale / 2**14 for scale in self.read("2h"))
            elif flags & HAS_MATRIX:
                matrix = [scale / 2**14 for scale in self.read("4h")]
            components.append((glyph, offset, matrix))
        return [
            [(a * x + c * y + dx, b * x + d * y + dy) for x, y in contour]
            for glyph, (dx, dy), (a, b, c, d) in components
            for contour in self.outline(glyph)
        ]


@functools.cache
def font() -> Font:
    return Font()
