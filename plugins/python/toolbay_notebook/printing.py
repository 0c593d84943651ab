"""The standard streams. Whatever is written to stdout or stderr is gathered in order, and fitted to the budget."""

import contextlib
import io
import sys
from typing import Any

from .budget import DEFAULT_BYTES, Budget, decode

# Of a longer output, only this much and the end are kept.
KEPT_BYTES = 8 << 20
# What a page of `show_output` leaves for the line that follows it.
FOOTER_BYTES = 200


class Recorder(io.RawIOBase):
    """What the call in progress has printed."""

    name = "<stdout>"

    def __init__(self) -> None:
        self.begin(Budget(DEFAULT_BYTES))

    def begin(self, budget: Budget) -> None:
        self.budget = budget
        self.start = bytearray()
        self.end = bytearray()
        self.size = 0

    def fileno(self) -> int:
        """`os.write` leads this descriptor here too."""
        return 1

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        room = max(KEPT_BYTES, self.budget.size) - len(self.start)
        self.start += data[:room]
        if len(data) > room:
            self.end += data[-self.budget.size :]
            del self.end[: -self.budget.size]
        self.size += len(data)
        return len(data)


class SharedBuffer(io.BufferedWriter):
    """Code often wraps `sys.stdout.buffer` in a stream of its own, which would close it for good when it is dropped."""

    def close(self) -> None:
        self.flush()


recorder = Recorder()
buffer = SharedBuffer(recorder)
# The last output that was too long for its result.
long_output = bytearray()


def text_stream() -> io.TextIOWrapper:
    return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", write_through=True)


def begin(budget: Budget) -> None:
    recorder.begin(budget)
    streams = {"stdin": io.TextIOWrapper(io.BytesIO(), "utf-8"), "stdout": text_stream(), "stderr": text_stream()}
    for name, stream in streams.items():
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def write_line(text: str) -> None:
    """Writes on a line of its own, whatever the code has done to `sys.stdout`."""
    flush()
    if recorder.size and not (recorder.end or recorder.start).endswith(b"\n"):
        buffer.write(b"\n")
    buffer.write(text.encode(errors="backslashreplace"))
    buffer.write(b"\n")


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        # The code may have put anything there.
        with contextlib.suppress(Exception):
            stream.flush()
    buffer.flush()


def take() -> str:
    """The call's output. A long one loses its middle, since the last value or the error is at the end."""
    global long_output
    flush()
    budget = recorder.budget
    if not recorder.end and budget.holds(recorder.start):
        return decode(recorder.start).removesuffix("\n")

    long_output = recorder.start
    ending = recorder.end
    if recorder.size - len(long_output) <= budget.size:
        ending = long_output[-budget.size :]
        if recorder.end:
            ending += recorder.end[len(long_output) - recorder.size :]
    first_end = Budget(budget.size * 3 // 4).end_of_part(long_output, 0)
    last_part = ending[Budget(budget.size // 4).start_of_last_part(ending) :]

    note = f"{recorder.size - first_end - len(last_part)} bytes are left out here. show_output({first_end}) prints them"
    if recorder.end:
        note += f", but only the first {len(long_output)} bytes were kept. For more, write to a file"
    first_part = decode(long_output[:first_end]).removesuffix("\n")
    return f"{first_part}\n[{note}.]\n{decode(last_part)}".removesuffix("\n")


def show_output(offset: int = 0) -> None:
    """Prints a page of the last output that was cut, from this byte on."""
    if not 0 <= offset < len(long_output):
        raise ValueError(f"the last output that was cut has {len(long_output)} bytes, so {offset} is no offset in it")
    end = Budget(recorder.budget.size - FOOTER_BYTES).end_of_part(long_output, offset)
    buffer.write(long_output[offset:end])
    if end < len(long_output):
        write_line(f"[{len(long_output) - end} bytes are left. show_output({end}) prints the next page.]")
