"""Runs one call's code in the session's namespace, and words its errors."""

import ast
import asyncio
import builtins
import functools
import inspect
import io
import itertools
import linecache
import sys
import traceback
import types
from typing import Any

from . import loop_checks, stopping

# Formatting the frames of a recursion with a raised limit would outlast the call.
MAX_FRAMES = 1100
FILE_PREFIX = "<call "
# The plugin's own frames would only distract from the model's. The second folder is the SDK's.
HIDDEN_FOLDERS = (stopping.OWN_FOLDER, "/2/")

main = types.ModuleType("__main__")
call_numbers = itertools.count(1)


@functools.cache
def event_loop() -> asyncio.AbstractEventLoop:
    """It lasts as the variables do, so a task that one call starts can be awaited in the next."""
    return asyncio.new_event_loop()


async def evaluate_awaiting(parts: list[types.CodeType]) -> Any:
    for part in parts:
        value = eval(part, vars(main))
        if part.co_flags & inspect.CO_COROUTINE:
            value = await value
    return value


def evaluate(statements: types.CodeType, expression: types.CodeType) -> Any:
    """The loop runs only for code that awaits, so that other code can call `asyncio.run`."""
    if not (statements.co_flags | expression.co_flags) & inspect.CO_COROUTINE:
        exec(statements, vars(main))
        return eval(expression, vars(main))
    task = event_loop().create_task(evaluate_awaiting([statements, expression]))
    try:
        return event_loop().run_until_complete(task)
    finally:
        # If the wait was stopped, the rest of this code must not run during a later call.
        task.cancel()


def execute(source: str) -> Any:
    """Gives the value of the last statement, if that is an expression with no semicolon after it."""
    file = f"{FILE_PREFIX}{next(call_numbers)}>"
    lines = io.StringIO(source, newline=None).readlines()
    linecache.cache[file] = len(source), None, lines, file
    # A warning is shown once for each line number, which each call uses anew.
    vars(main).pop("__warningregistry__", None)

    module = ast.parse(source, file)
    if any(keyword in source for keyword in ("for", "while", "def")):
        loop_checks.add(module)
    last = ast.Expression(ast.Constant(None, lineno=1, col_offset=0))
    if module.body and isinstance(statement := module.body[-1], ast.Expr):
        rest_of_line = lines[(statement.end_lineno or 1) - 1].encode()[statement.end_col_offset :]
        if not rest_of_line.lstrip().startswith(b";"):
            last = ast.Expression(statement.value)
            module.body.pop()

    statements = compile(module, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    expression = compile(last, file, "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    value = evaluate(statements, expression)
    if value is not None:
        vars(builtins)["_"] = value
    return value


def is_asked_by_the_model(go_betweens: tuple[str, ...]) -> bool:
    """Whether the model's own code made the call in progress, through no modules but these."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith(go_betweens):
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename.startswith(FILE_PREFIX)


def format_error(error: BaseException) -> str:
    """The traceback from the model's first line on."""
    frames = error.__traceback__
    while frames and not frames.tb_frame.f_code.co_filename.startswith(FILE_PREFIX):
        frames = frames.tb_next
    extra_frames = sum(1 for _ in traceback.walk_tb(frames)) - MAX_FRAMES
    for _ in range(extra_frames):
        frames = frames and frames.tb_next
    report = traceback.TracebackException(type(error), error, frames, limit=MAX_FRAMES, compact=True)
    pending = [report]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(HIDDEN_FOLDERS)]
        pending += filter(None, [part.__cause__, part.__context__, *(part.exceptions or [])])
    heading = f"[The outer {extra_frames} frames are left out.]\n" if extra_frames > 0 else ""
    return heading + "".join(report.format()).rstrip("\n")


def install() -> None:
    # `pickle` and `dataclasses` look for a class in the module that it names.
    sys.modules["__main__"] = main
    # A module in the working directory can be imported, but cannot hide one that the plugin needs.
    sys.path.append("")
