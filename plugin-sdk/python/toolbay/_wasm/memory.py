"""Arranges the memory before it is copied, so that a call writes to few of its pages. Each such page has to be copied."""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

# The allocator is taken to have no gaps left once it has given out this many blocks in a row.
BLOCKS_IN_A_ROW = 64
# The larger gaps are filled first, which takes fewer blocks.
BLOCK_SIZES = (2000, 400, 100, 40, 8)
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
        in_a_row = 0
        last_address = 0
        while in_a_row < BLOCKS_IN_A_ROW:
            block = bytes(size)
            fillers.append(block)
            address = id(block)
            in_a_row = in_a_row + 1 if 0 < address - last_address <= size + MAX_OVERHEAD else 0
            last_address = address


def settle() -> None:
    """The collector would otherwise walk the objects that exist now in each copy."""
    gc.collect()
    gc.freeze()
    fill_gaps()
