"""One row of the benchmark's table."""

from collections.abc import Callable
from dataclasses import dataclass

Measure = Callable[[], float]


@dataclass
class Row:
    name: str
    ours: Measure
    # The first is the one that the target is a ratio to. With none, the target is Toolbay's own figure.
    peers: dict[str, Measure]
    at_most: float | None = None
    at_least: float | None = None
    rounds: int = 5
