"""Arranges the memory before it is copied, so that a call writes to few of its pages. Each such page has to be copied."""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

# The allocator is taken to have no gaps of a size left once it has given out this many bytes in a row.
BYTES_IN_A_ROW = 16 << 10
# The larger gaps are filled first, which takes fewer blocks. A size of 0 stands for the smallest block that there is.
BLOCK_SIZES = (2000, 400, 100, 20, 0)
# A block has this much more than its size, at most: the header of the object and that of the allocator.
MAX_OVERHEAD = 48

fillers: list[Any] = []


@contextlib.contextmanager
def collection_paused() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def fill_gaps() -> None:
    """Importing leaves small gaps all over the heap, and a call's objects would each be put into another of them."""
    for size in BLOCK_SIZES:
        row_start = last_address = 0
        while last_address - row_start < BYTES_IN_A_ROW:
            block = bytes(size) if size else object()
            fillers.append(block)
            address = id(block)
            if not 0 < address - last_address <= size + MAX_OVERHEAD:
                row_start = address
            last_address = address


def settle() -> None:
    """The collector would otherwise walk the objects that exist now in each copy."""
    gc.collect()
    gc.freeze()
    fill_gaps()
