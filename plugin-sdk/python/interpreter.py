"""Changes the CPython of a built component, so that deep recursion is an error in Python and not a trap.

WebAssembly has two stacks. CPython watches the one in its own memory, which has 1 MiB, but a call uses several times
as much of the host's, which has 2 MiB. Each change is made for the pinned componentize-py, and keeps every length.
"""

import struct
import sys

STACK_TOP = 1 << 20
# A call from Python through C and back takes under four times as much of the host's stack.
USABLE_STACK = 496 << 10

# The main thread's state has the stack's top, the limit that raises RecursionError, and the one that is fatal.
LIMITS = struct.pack("<4I", STACK_TOP, 0x4000, 0x2000, 0)
LOWER_LIMITS = struct.pack("<4I", STACK_TOP, STACK_TOP - USABLE_STACK, 0x2000, 0)

# `_Py_Dealloc` frees a long chain of objects in stages once the watched stack runs low, but takes none of that itself.
# It saves the stack pointer and restores it, so it need only lower it in between. The linker's padding leaves room.
SAVE_POINTER = bytes.fromhex("23 8080808000 2101")  # global.get 0, local.set 1
SAVE_AND_LOWER_POINTER = bytes.fromhex("2300 2201 418002 6b 2400 01")  # The same, and global 0 becomes 256 less.
READ_TYPE_FLAGS = bytes.fromhex("2000 4104 6a 280200 2202 41d400 6a 280200 41808001 71 2103")
READ_GLOBAL = bytes.fromhex("23 8a83808000")
READ_GLOBAL_UNPADDED = bytes.fromhex("23 8a03")

CHANGES = {
    LIMITS: LOWER_LIMITS,
    SAVE_POINTER + READ_TYPE_FLAGS + READ_GLOBAL: SAVE_AND_LOWER_POINTER + READ_TYPE_FLAGS + READ_GLOBAL_UNPADDED,
}


def fit_to_stack(component: bytes) -> bytes:
    for old, new in CHANGES.items():
        if component.count(old) != 1:
            sys.exit(f"interpreter.py does not fit this build of CPython, which should have {old.hex()} once")
        component = component.replace(old, new)
    return component
