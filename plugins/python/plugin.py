"""Runs the model's Python. It can reach only what this plugin was granted."""

from toolbay import Output, tool
from toolbay_notebook import session
from wit_world.imports import cancellation

session.install()


@tool
def python(code: str) -> Output:
    """Run Python 3.14, and get what it printed, its last expression's value, and any image that it wrote or passed to display().

    Variables last between calls, as in a notebook, and top-level await works. Besides the standard library there are openpyxl, requests, bs4, dateutil, yaml, tabulate, pypdf, png, and charts, which draws: display(charts.line(x, {"name": y}, title="...")), and likewise bar, scatter and histogram. There is no numpy, pandas, matplotlib or pip, and no threads or processes. Only granted folders and hosts can be reached. /tmp is private, and the user cannot see it.

    Args:
        code: The statements to run.
    """
    return session.run(code)


@tool(idempotent=True, open_world=False)
def reset() -> str:
    """Start Python afresh. Variables, imports and the files in its private /tmp go, and their memory is freed."""
    cancellation.end_instance()
    return "The next call starts a new session."
