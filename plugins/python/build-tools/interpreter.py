"""Changes the CPython of the built component, so that deep recursion is an error in Python and not a trap.

A trap would end the session, and freeing a long linked list is enough to cause one. componentize-py ships CPython
already compiled, with no setting for its stack, so the bytes are changed. Other Python plugins keep them as they are.

WebAssembly has two stacks. CPython watches the one in its own memory, which has 1 MiB, but a call takes more of the
host's, which has 2 MiB and would run out first. So two things are changed:

- The limit on the first stack is lowered.
- The functions that take too little of it get larger frames. A function takes its frame by lowering a global, the stack
  pointer, and gives it back at each exit. The added bytes are never used, so nothing else in the function changes.

The changes keep every length, by using the linker's padding. They are made for the pinned componentize-py, and the build
stops at a function of any other shape.
"""

import struct
import sys
from collections.abc import Iterator

STACK_TOP = 1 << 20
# A call from Python through C and back takes under four times as much of the host's stack.
USABLE_STACK = 496 << 10
# The main thread's state has the stack's top, the limit that raises RecursionError, and the one that is fatal.
LIMITS = struct.pack("<4I", STACK_TOP, 0x4000, 0x2000, 0)
LOWER_LIMITS = struct.pack("<4I", STACK_TOP, STACK_TOP - USABLE_STACK, 0x2000, 0)

# They free, compare, print, parse and write nested data. The first works in stages once the stack runs low.
RECURSIVE_FUNCTIONS = (
    "_Py_Dealloc",
    "PyObject_RichCompare",
    "PyObject_Repr",
    "scan_once_unicode",
    "encoder_listencode_obj",
)
LIBRARY_NAME = b"\x04name\x00\x11\x10libpython3.14.so"
MODULE_SECTION, CODE_SECTION = 1, 10
HEADER_BYTES = 8

# The stack pointer is global 0. The linker pads that number to five bytes.
GET_POINTER, PADDED_GET_POINTER = b"\x23\x00", b"\x23\x80\x80\x80\x80\x00"
SET_POINTER, PADDED_SET_POINTER = b"\x24\x00", b"\x24\x80\x80\x80\x80\x00"
NOTHING, SET_LOCAL, TEE_LOCAL, CONSTANT, ADD, SUBTRACT = b"\x01", b"\x21", b"\x22", b"\x41", b"\x6a", b"\x6b"
# The constant 256.
FRAME = CONSTANT + b"\x80\x02"


def read_number(data: bytes, position: int) -> tuple[int, int]:
    """A number in LEB128, and the position after it."""
    number = shift = 0
    while True:
        byte = data[position]
        position += 1
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number, position


def read_span(data: bytes, position: int) -> slice:
    """The bytes that follow their length."""
    length, start = read_number(data, position)
    return slice(start, start + length)


def sections(data: bytes, whole: slice) -> Iterator[tuple[int, slice]]:
    position = whole.start + HEADER_BYTES
    while position < whole.stop:
        span = read_span(data, position + 1)
        yield data[position], span
        position = span.stop


def library_functions(component: bytes) -> dict[str, slice]:
    """Where the code of each function of libpython is."""
    names_start = component.index(LIBRARY_NAME)
    everything = sections(component, slice(0, len(component)))
    [module] = [span for kind, span in everything if kind == MODULE_SECTION and span.start < names_start < span.stop]

    count, position = read_number(component, dict(sections(component, module))[CODE_SECTION].start)
    bodies = []
    for _ in range(count):
        bodies.append(read_span(component, position))
        position = bodies[-1].stop

    count, position = read_number(component, read_span(component, names_start + len(LIBRARY_NAME) + 1).start)
    names = []
    for _ in range(count):
        _, position = read_number(component, position)
        name = read_span(component, position)
        names.append(component[name].decode())
        position = name.stop
    # The first names are those of imports, which have no code.
    return dict(zip(names[-len(bodies) :], bodies, strict=True))


def require(condition: object) -> None:
    if not condition:
        sys.exit("plugins/python/build-tools/interpreter.py does not fit this build of CPython")


def with_larger_frame(body: bytes) -> bytes:
    require(body.count(PADDED_GET_POINTER) == 1)
    start = body.index(PADDED_GET_POINTER)
    after = body[start + len(PADDED_GET_POINTER) :]

    if after.startswith(SET_LOCAL):
        # The function has no frame, but saves the pointer in a local, from which each exit restores it.
        local = after[1:2]
        require(local < b"\x80" and PADDED_SET_POINTER in body)
        # The new entry is two bytes longer, which one exit gives up.
        body = body.replace(PADDED_SET_POINTER, SET_POINTER + NOTHING * 2, 1)
        entry = GET_POINTER + TEE_LOCAL + local + FRAME + SUBTRACT + SET_POINTER
        return body.replace(PADDED_GET_POINTER + SET_LOCAL + local, entry)

    # The function lowers the pointer by a constant of one byte, and raises it again at each exit.
    small_frame = after[:2]
    old_exit = small_frame + ADD + PADDED_SET_POINTER
    require(small_frame.startswith(CONSTANT) and after.startswith(small_frame + SUBTRACT))
    # An exit of another shape would give back too little. The one other place that sets the pointer is the entry.
    require(body.count(PADDED_SET_POINTER) == body.count(old_exit) + 1)
    padding = NOTHING * 3
    body = body.replace(PADDED_GET_POINTER + small_frame + SUBTRACT, GET_POINTER + FRAME + SUBTRACT + padding)
    return body.replace(old_exit, FRAME + ADD + SET_POINTER + padding)


def fit_to_stack(component: bytes) -> bytes:
    require(component.count(LIMITS) == 1)
    changed = bytearray(component.replace(LIMITS, LOWER_LIMITS))
    functions = library_functions(component)
    for name in RECURSIVE_FUNCTIONS:
        changed[functions[name]] = with_larger_frame(component[functions[name]])
        require(len(changed) == len(component))
    return bytes(changed)
