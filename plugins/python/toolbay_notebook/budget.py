"""The size of a result, as `plugin-libs/budget` sets it for the standard plugins in Rust."""

import os
from dataclasses import dataclass

from toolbay import ToolError

from .notes import excerpt

SETTING = "MAX_RESULT_BYTES"
DEFAULT_BYTES = 36_000
MIN_BYTES = 1_000
BYTES_PER_LINE = 20
MAX_CHARACTER_BYTES = 4


def decode(data: bytes | bytearray) -> str:
    """A byte that is not UTF-8 shows as an escape, so nothing is lost."""
    return data.decode(errors="backslashreplace")


def is_within_character(data: bytearray, position: int) -> bool:
    return 0 < position < len(data) and data[position] & 0xC0 == 0x80


@dataclass(frozen=True)
class Budget:
    size: int

    @classmethod
    def for_result(cls) -> "Budget":
        setting = os.environ.get(SETTING, str(DEFAULT_BYTES)).strip()
        if not setting.isdecimal() or int(setting) < MIN_BYTES:
            raise ToolError(
                f'this plugin\'s {SETTING} is "{excerpt(setting)}", and must be a whole number of at least {MIN_BYTES}'
            )
        return cls(int(setting))

    def holds(self, data: bytearray) -> bool:
        if len(data) > self.size or data.count(b"\n") > self.size // BYTES_PER_LINE:
            return False
        return len(decode(data).encode()) <= self.size

    def end_of_part(self, data: bytearray, start: int) -> int:
        """Where a part that begins at `start` must end. That is after a whole line, if that wastes little."""
        length = min(self.size, len(data) - start)
        while not self.holds(data[start : start + length]):
            length = length * 7 // 8
        end = start + length
        if end < len(data) and (line_end := data.rfind(b"\n", end - length // 8, end)) >= 0:
            return line_end + 1
        for _ in range(MAX_CHARACTER_BYTES - 1):
            if is_within_character(data, end):
                end -= 1
        return end

    def start_of_last_part(self, data: bytearray) -> int:
        length = min(self.size, len(data))
        while not self.holds(data[len(data) - length :]):
            length = length * 7 // 8
        start = len(data) - length
        if (line_end := data.find(b"\n", start, start + length // 8)) >= 0:
            return line_end + 1
        for _ in range(MAX_CHARACTER_BYTES - 1):
            if is_within_character(data, start):
                start += 1
        return start
