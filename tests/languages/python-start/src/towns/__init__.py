"""A package in the layout that `uv init --package` makes."""

CAPITAL = "Oslo"
