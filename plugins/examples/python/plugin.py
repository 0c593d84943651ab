"""Runs the model's Python. It can reach only what this plugin was granted."""

import ast
import asyncio
import contextlib
import importlib
import inspect
import io
import linecache
import traceback

from toolbay import ToolError, tool

FILE = "<code>"
MAX_OUTPUT = 1 << 20

# Any module can be imported, and these common ones are then already loaded.
for module in ("csv", "decimal", "fractions", "hashlib", "random", "statistics", "textwrap", "zoneinfo"):
    importlib.import_module(module)


class Printed(io.StringIO):
    cut = False

    def write(self, text: str) -> int:
        room = max(MAX_OUTPUT - self.tell(), 0)
        self.cut |= len(text) > room
        super().write(text[:room])
        return len(text)

    def text(self) -> str:
        return self.getvalue() + (f"\n[cut after {MAX_OUTPUT} characters]\n" if self.cut else "")


def execute(code: str) -> None:
    linecache.cache[FILE] = len(code), None, code.splitlines(keepends=True), FILE
    statements, names = ast.parse(code, FILE).body, {"__name__": "__main__"}
    # As at a prompt, a last expression shows its value.
    last = [statements.pop()] if statements and isinstance(statements[-1], ast.Expr) else []
    for compiled in (
        compile(ast.Module(statements, []), FILE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT),
        compile(ast.Interactive(last), FILE, "single", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT),
    ):
        if inspect.iscoroutine(outcome := eval(compiled, names)):
            asyncio.run(outcome)


@tool
def python(code: str) -> str:
    """Run Python 3 code with the standard library, and get what it printed.

    Nothing lasts from one call to the next. There are no threads, processes or sockets, and no files or network unless they were granted.

    Args:
        code: The program. If it ends in an expression, that value is printed too.
    """
    printed = Printed()
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            execute(code)
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return printed.text()
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != FILE:
            frames = frames.tb_next
        raise ToolError(printed.text() + "".join(traceback.format_exception(type(error), error, frames))) from None
    return printed.text()
