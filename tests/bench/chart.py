"""The README's chart."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

PANELS = {"stdio call, µs": "less is better", "HTTP calls a second": "more is better"}


def draw(results: dict[str, dict[str, float]], file: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "toolbay", "font.family": "sans-serif"})
    figure = Figure(figsize=(8, 2), layout="constrained")
    for axes, (name, direction) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        figures = results[name]
        colours = ["#0969da" if server == "Toolbay" else "#afb8c1" for server in figures]
        axes.bar_label(axes.barh(list(figures), list(figures.values()), color=colours), fmt="{:,.0f}", padding=3)
        axes.set_title(f"{name} ({direction})", loc="left", fontsize=10)
        axes.invert_yaxis()
        axes.margins(x=0.2)
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(file, metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    print(f"\nThe chart is {file}")
