"""Wraps the functions that take a path, to map /tmp, to explain a refusal, and to learn which files were written."""

import builtins
import contextlib
import errno
import functools
import io
import os
import stat
import tarfile
import tokenize
import weakref
from collections.abc import Callable
from typing import Any

from toolbay._wasm import archive

from . import cells, folders, notes, printing

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
READERS = ("stat", "lstat", "readlink", "access", "listdir", "scandir", "chdir")
WRITERS = ("mkdir", "rmdir", "remove", "unlink", "truncate", "utime", "makedirs")
TAKE_A_FOLDER = ("listdir", "scandir", "chdir", "mkdir", "makedirs")
# These answer a refusal with False or with nothing, as if the file did not exist.
QUIET_MODULES = ("genericpath", "posixpath", "os", "glob", "pathlib", __name__)
STANDARD_OUTPUTS = ("/dev/stdout", "/dev/stderr", 1, 2)

# The absolute paths that the call in progress has opened for writing, in order.
written: dict[str, None] = {}
# Those of them that did not exist before.
created: set[str] = set()
# Each file object that can write, with its absolute path.
writers: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
# The first refusal that the code may have taken for a missing file.
quiet_refusal = ""


def as_text(path: Any) -> str | None:
    """Gives nothing for a file descriptor, or for a wrong type, which the real function will report."""
    return os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else None


def located(path: Any) -> Any:
    text = as_text(path)
    if text is None or (place := folders.locate(text)) == text:
        return path
    return os.fsencode(place) if isinstance(path, bytes) else place


def explain(error: OSError, given: Any, verb: str, is_folder: bool = False) -> OSError:
    global quiet_refusal
    text = as_text(given)
    if not text or archive.within(text) or not isinstance(error, FileNotFoundError | PermissionError):
        return error
    path = os.path.abspath(text)
    parent = path if is_folder else os.path.dirname(path)
    folder = folders.innermost(os.path.abspath(folders.locate(text)))

    if folder is None or (verb == "write" and not folder.is_writable):
        advice = folders.denial(verb, path, parent)
        error = PermissionError(advice)
        error.errno = errno.EACCES
    elif isinstance(error, PermissionError):
        return error
    elif folders.is_within(path, folders.TMP) and folders.is_temporary(folders.locate(path)):
        error.filename = text
        advice = f"/tmp is private here, and has only what the code put there. {folders.list_granted()}"
        if parent != folders.TMP:
            advice += (
                f"\nIf the user has {notes.excerpt(parent)}, it needs a grant. {folders.how_to_grant(verb, parent)}"
            )
        error.add_note(advice)
        if parent == folders.TMP:
            return error
    else:
        if not os.path.isabs(text):
            error.add_note(f"The working directory is {os.getcwd()}. {folders.list_granted()}")
        return error

    # Libraries look for many files that they can do without, such as ~/.netrc.
    is_worth_a_note = (
        verb == "read" and not folders.leads_to_a_grant(path) and cells.is_asked_by_the_model(QUIET_MODULES)
    )
    if is_worth_a_note and not quiet_refusal:
        quiet_refusal = advice
    return error


def is_there(path: Any, status: Any = os.lstat) -> bool:
    """Unlike `os.path.lexists`, it has no refusal to note."""
    with contextlib.suppress(OSError):
        return as_text(path) is None or bool(status(path))
    return False


def note_written(path: Any) -> None:
    if text := as_text(path):
        written[os.path.abspath(text)] = None


def wrap(real: Callable[..., Any], verb: str, is_folder: bool) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        if "path" in options and not arguments:
            arguments = (options.pop("path"),)
        if not arguments or options.get("dir_fd") is not None:
            return real(*arguments, **options)
        try:
            return real(located(arguments[0]), *arguments[1:], **options)
        except OSError as error:
            raise explain(error, arguments[0], verb, is_folder) from None

    return call


def wrap_status(real: Callable[..., Any]) -> Callable[..., Any]:
    """The folders above a granted one must seem to exist, or `os.makedirs` would try to make them."""

    def status(path: Any, **options: Any) -> Any:
        try:
            return real(path, **options)
        except OSError:
            text = as_text(path)
            if not text or options.get("dir_fd") is not None or not folders.leads_to_a_grant(os.path.abspath(text)):
                raise
        return os.stat_result((stat.S_IFDIR | 0o111, 0, 0, 1, 0, 0, 0, 0, 0, 0))

    return status


def wrap_move(real: Callable[..., Any]) -> Callable[..., Any]:
    def move(src: Any, dst: Any, **options: Any) -> None:
        try:
            real(located(src), located(dst), **options)
        except OSError as error:
            raise explain(error, src if folders.is_writable(os.fsdecode(dst)) else dst, "write") from None
        note_written(located(dst))

    return move


def open_path(real: Callable[..., Any], path: Any, is_writing: bool, *arguments: Any, **options: Any) -> Any:
    place = located(path)
    is_new = is_writing and not is_there(place)
    try:
        opened = real(place, *arguments, **options)
    except OSError as error:
        raise explain(error, path, "write" if is_writing else "read") from None
    if is_writing:
        note_written(place)
    if is_new:
        created.add(os.path.abspath(os.fsdecode(place)))
    return opened


def open_file(file: Any, mode: str = "r", *arguments: Any, real: Any = open, **options: Any) -> Any:
    is_writing = isinstance(mode, str) and not set(mode).isdisjoint("wax+")
    if file == os.devnull:
        stream = io.BufferedWriter(Discard()) if is_writing else io.BytesIO()
        return stream if "b" in mode else io.TextIOWrapper(stream, "utf-8")
    if is_writing and file in STANDARD_OUTPUTS:
        return printing.buffer if "b" in mode else printing.text_stream()
    opened = open_path(real, file, is_writing, mode, *arguments, **options)
    if is_writing:
        name = as_text(file)
        writers[opened] = os.path.abspath(folders.locate(name)) if name else ""
    return opened


def open_descriptor(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None, real: Any = os.open) -> Any:
    if dir_fd is not None:
        return real(path, flags, mode, dir_fd=dir_fd)
    # In WASI each access mode is a bit of its own, and O_RDWR has both.
    return open_path(real, path, bool(flags & WRITE_FLAGS & ~os.O_RDONLY), flags, mode)


def write_descriptor(descriptor: int, data: Any, /, real: Any = os.write) -> Any:
    return printing.buffer.write(data) if descriptor in STANDARD_OUTPUTS else real(descriptor, data)


class Discard(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return len(data)


def flush_writers() -> bool:
    """CPython does this as it exits, but a session ends with no warning. Says whether it succeeded."""
    has_succeeded = True
    still_open = []
    for writer, path in list(writers.items()):
        try:
            writer.flush()
        except ValueError:
            # It has been closed or detached.
            del writers[writer]
            continue
        except OSError as error:
            notes.add(f"What was written to {notes.excerpt(path) or 'an open file'} could not be saved: {error}")
            del writers[writer]
            has_succeeded = False
        if path in written and not folders.is_temporary(path):
            still_open.append(path)
    if still_open:
        notes.add(
            f"Still open: {notes.some_of(still_open)}. Writers such as gzip and zipfile finish a file only on close()."
        )
    return has_succeeded


def take_written() -> list[str]:
    """Those that are still there."""
    paths = [path for path in written if os.path.isfile(path)]
    written.clear()
    created.clear()
    return paths


def note_quiet_refusal(output: str) -> None:
    global quiet_refusal
    refusal, quiet_refusal = quiet_refusal, ""
    if refusal and "Granted folders: " not in output:
        notes.add(refusal)


def replace(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """As a static method it stays unbound in a class, like the built-in function that it replaces."""
    real = getattr(owner, name)
    functools.update_wrapper(replacement, getattr(real, "real", real))
    setattr(owner, name, staticmethod(replacement))


def install() -> None:
    for name in (*READERS, *WRITERS):
        replace(os, name, wrap(getattr(os, name), "write" if name in WRITERS else "read", name in TAKE_A_FOLDER))
    for name in ("rename", "replace", "link", "symlink"):
        replace(os, name, wrap_move(getattr(os, name)))
    for name in ("stat", "lstat"):
        replace(os, name, wrap_status(getattr(os, name)))
    replace(os, "open", open_descriptor)
    replace(os, "write", write_descriptor)
    replace(builtins, "open", open_file)
    # These modules keep the function under a name of their own.
    for module, name in [(io, "open"), (tarfile, "bltn_open"), (tokenize, "_builtin_open")]:
        vars(module)[name] = builtins.open
