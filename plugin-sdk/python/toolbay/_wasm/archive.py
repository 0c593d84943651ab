"""Makes the functions that take a path find the plugin's own files.

With these, an import, a codec, package data and time zones all work as they do on a disk.
"""

import _io
import builtins
import errno
import functools
import importlib._bootstrap_external
import io
import os
import pathlib
import posix
import posixpath
import sys
import types
from collections.abc import Callable
from typing import Any

from toolbay_archive import PROJECT

from . import attachment, watch
from .stored_files import (
    Entries,
    failure,
    is_for_writing,
    stored_access,
    stored_mkdir,
    stored_names,
    stored_open,
    stored_stat,
)

real_chdir = posix.chdir
real_getcwd = posix.getcwd
real_lstat = posix.lstat

# A plugin starts in its project's folder, as its native tests do. This is `None` once it has gone to a granted one.
working_folder: str | None = PROJECT
# Whether the project's top level has looked in vain for a path that a grant could supply.
has_lacked_folder = False
# Whether `plugin.toml` asks for a folder.
is_folder_declared = False


def is_granted(path: str) -> bool:
    if watch.current:
        watch.assume_absent(path)
        return False
    try:
        real_lstat(path)
    except OSError:
        return False
    return True


def is_root_granted() -> bool:
    """In that case the working directory is the granted folder, though the project's files are still found from it."""
    return is_granted("/")


def within(path: Any) -> str | None:
    """The path as it is stored, if it is among the plugin's own files."""
    if not isinstance(path, str | os.PathLike) or not isinstance(text := os.fspath(path), str) or not text:
        return None
    text = os.path.normpath(text)
    if text.startswith("/"):
        return text if attachment.archive_of(text) else None
    if working_folder is None or not attachment.archives:
        return None
    if working_folder != PROJECT:
        return within(os.path.join(working_folder, text))
    if text == ".":
        return None if is_root_granted() else PROJECT
    first_name = text.partition("/")[0]
    if first_name not in attachment.folders[PROJECT]:
        return None
    # A project may have a sample of the very folder that it is granted. Only `data` always means the project's.
    if first_name != "data" and is_granted(f"/{first_name}"):
        return None
    return f"{PROJECT}/{text}"


def anchored(path: Any) -> Any:
    """A relative path that is not the project's starts at the root, where the granted folders are."""
    if working_folder != PROJECT or not isinstance(path, str | os.PathLike):
        return path
    text = os.fspath(path)
    if not isinstance(text, str) or not text or text.startswith("/"):
        return path
    if within(text):
        return f"{PROJECT}/{text}"
    # A name such as `config.yaml` is no folder's, so the file was meant to be the project's.
    return path if "." in os.path.normpath(text).partition("/")[0] else f"/{text}"


def anchoring(real: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that makes a path absolute, so that its result leads to the same file as its argument."""

    @functools.wraps(real)
    def anchored_function(path: Any, **options: Any) -> Any:
        return real(anchored(path), **options)

    return anchored_function


def absolute(path: pathlib.Path, real: Callable[[pathlib.Path], pathlib.Path] = pathlib.Path.absolute) -> pathlib.Path:
    return real(path.with_segments(anchored(path)))  # type: ignore[attr-defined,unused-ignore]


def is_meant_for_project(path: Any) -> bool:
    """Whether a path that was not found is one where no grant would put a file."""
    if not isinstance(path, str | os.PathLike):
        return False
    if within(path):
        return True
    if working_folder is None or os.path.isabs(path):
        return False
    return not (is_folder_declared and os.path.isabs(anchored(path)))


def note_missing(path: Any) -> None:
    global has_lacked_folder
    top_level = next(watch.running_top_levels(), None)
    if top_level is None or not watch.is_in_project(top_level) or is_meant_for_project(path):
        return
    # A search for a file such as `.env` ends at the root, whatever the plugin needs.
    if os.fsdecode(path) not in ("/", "/.env"):
        has_lacked_folder = True


class Overlay:
    """Not a function, so that it stays unbound as a class attribute, as the built-in that it replaces does."""

    def __init__(self, real: Callable[..., Any], stored: Callable[..., Any]) -> None:
        self.real = real
        self.stored = stored
        self.__name__ = real.__name__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if not arguments:
            # Only the functions that list a folder can do without a path.
            arguments = (options.pop("file" if self.stored is stored_open else "path", "."),)
        given, *rest = arguments
        if options.get("dir_fd") is None and (path := within(given)):
            if self.stored is Entries:
                return Entries(os.fspath(given), path)
            return self.stored(path, *rest, **options)
        if watch.current:
            return self.answer_without_looking(given, *rest, **options)
        try:
            return self.real(*arguments, **options)
        except FileNotFoundError:
            note_missing(given)
            raise

    def answer_without_looking(self, given: Any, *rest: Any, **options: Any) -> bool:
        """A plugin that is loaded for copying cannot see the granted folders, and takes it that they lack the file."""
        mode = rest[0] if rest else options.get("mode", "r")
        is_writing = self.stored is stored_mkdir or (self.stored is stored_open and is_for_writing(mode))
        if is_writing or isinstance(given, int):
            watch.require_call()
        watch.assume_absent(os.fsdecode(given))
        if self.stored is stored_access:
            return False
        raise failure(errno.ENOENT, os.fspath(given))


def getcwd() -> str:
    if working_folder is None or not attachment.archives or (working_folder == PROJECT and is_root_granted()):
        return real_getcwd()
    return working_folder


def chdir(path: Any) -> None:
    global working_folder
    if stored := within(path):
        stored_names(stored)
    else:
        watch.require_call()
        real_chdir(path)
    working_folder = stored


def install() -> None:
    replacements: dict[str, Any] = {"getcwd": staticmethod(getcwd), "chdir": staticmethod(chdir)}
    stored_functions: dict[str, Any] = {
        "stat": stored_stat,
        "lstat": stored_stat,
        "listdir": stored_names,
        "scandir": Entries,
        "access": stored_access,
        "mkdir": stored_mkdir,
    }
    for name, stored in stored_functions.items():
        replacements[name] = Overlay(getattr(posix, name), stored)
    for name, replacement in replacements.items():
        setattr(os, name, replacement)
        setattr(posix, name, replacement)

    for name in ("abspath", "realpath"):
        setattr(posixpath, name, anchoring(getattr(posixpath, name)))
    pathlib.Path.absolute = absolute  # type: ignore[method-assign,assignment]

    opener = Overlay(open, stored_open)
    for module, name in [(builtins, "open"), (io, "open"), (sys.modules["tokenize"], "_builtin_open")]:
        setattr(module, name, opener)

    def read_code(path: str, *_: Any) -> Any:
        return opener(path, "rb")

    vars(importlib._bootstrap_external)["_io"] = types.SimpleNamespace(
        **{**vars(_io), "open_code": read_code, "FileIO": read_code}
    )
    vars(io)["open_code"] = read_code
