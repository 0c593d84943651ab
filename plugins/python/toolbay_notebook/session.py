"""Takes one call from its code to its result."""

import builtins
import functools
import gc
import importlib
import io
import os
import traceback

from toolbay import Output

from . import (
    cells,
    databases,
    file_calls,
    folders,
    local_time,
    missing,
    modes,
    notes,
    printing,
    showing,
    sockets,
    stopping,
)
from .budget import Budget

# Any module can be imported, and these common ones are then already loaded.
COMMON_MODULES = ("csv", "decimal", "fractions", "glob", "pathlib", "pprint", "statistics", "textwrap", "zoneinfo")
RESERVE_BYTES = 4 << 20
NEEDED_BETWEEN_CALLS = 256 << 10

# It is given up when memory runs out, so that there is room to report that, and to take the next call.
reserve = bytes(RESERVE_BYTES)
reported_temporary_files: set[str] = set()


@functools.cache
def start() -> Budget:
    """Runs before the first call's code, which may then change the environment and the working directory."""
    budget = Budget.for_result()
    os.chdir(folders.first_working_directory())
    local_time.tzset()
    return budget


def release_reserve() -> None:
    global reserve
    reserve = b""


def release_reserve_if_needed() -> None:
    """The code may have caught a MemoryError, and left the memory full."""
    try:
        # Unlike `bytes`, a buffer is allocated without being filled, so this touches no page.
        io.BufferedReader(io.BytesIO(), NEEDED_BETWEEN_CALLS)
    except MemoryError:
        release_reserve()


def renew_reserve() -> None:
    """It takes at most half of what is free, so that code which frees memory can still run."""
    global reserve
    size = RESERVE_BYTES
    while len(reserve) < size:
        try:
            bytes(2 * size)
            reserve = bytes(size)
        except MemoryError:
            size //= 2


def report(error: BaseException) -> None:
    if isinstance(error, MemoryError):
        release_reserve()
        traceback.clear_frames(error.__traceback__)
        gc.collect()
    printing.write_line(cells.format_error(error))
    causes = [error, error.__cause__ or error.__context__]
    for cause in filter(None, causes):
        if advice := missing.advice(cause) or databases.advice(cause):
            return printing.write_line(advice)


def run_code(code: str) -> bool:
    """Says whether it succeeded."""
    try:
        try:
            stopping.begin()
            if (value := cells.execute(code)) is not None:
                showing.show(value)
        except MemoryError:
            release_reserve()
            raise
        finally:
            stopping.end()
    except BaseException as error:
        if isinstance(error, SystemExit) and error.code in (None, 0):
            return True
        report(error)
        return False
    return True


def note_temporary_files(written: list[str]) -> None:
    paths = [path for path in written if folders.is_temporary(path) and path not in reported_temporary_files]
    if not paths:
        return
    reported_temporary_files.update(paths)
    writable = [folder.path for folder in folders.granted() if folder.is_writable]
    if writable:
        advice = f"To keep a file, write it in {notes.some_of(writable)}."
    else:
        advice = f"Keeping a file needs a writable folder. {folders.how_to_grant('write', 'DIR')}"
    names = notes.some_of(map(folders.as_shown, paths))
    notes.add(f"Only temporary, hidden from the user, and gone when the session ends: {names}. {advice}".rstrip())


def run(code: str) -> Output:
    printing.begin(start())
    renew_reserve()
    databases.begin()

    has_succeeded = run_code(code)
    release_reserve_if_needed()
    text = printing.take()
    is_saved = file_calls.flush_writers()
    is_sound = databases.end()
    written = file_calls.take_written()
    showing.add_written(written)
    images = showing.take()
    note_temporary_files(written)
    file_calls.note_quiet_refusal(text)
    if not text and not images:
        text = "[The code ran, and printed nothing.]"
    blocks = [text] if text else []
    return Output(*blocks, *images, *notes.take(), is_error=not (has_succeeded and is_saved and is_sound))


def install() -> None:
    """Runs during the build, so an instance starts with all of this done."""
    for name in COMMON_MODULES:
        importlib.import_module(name)
    for module in (cells, stopping, sockets, file_calls, databases, local_time, modes, missing):
        module.install()
    vars(builtins).update(display=showing.display, show_output=printing.show_output)
