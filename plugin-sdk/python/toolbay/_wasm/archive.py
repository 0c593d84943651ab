"""Makes the functions that take a path find the plugin's own files.

With these, an import, a codec, package data and time zones all work as they do on a disk.
"""

import _io
import builtins
import errno
import importlib._bootstrap_external
import io
import os
import posix
import stat
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from toolbay_archive import PROJECT

from . import attachment, watch

real_chdir = posix.chdir
real_getcwd = posix.getcwd
real_lstat = posix.lstat

# A plugin starts in its project's folder, as its native tests do. This is `None` once it has gone to a granted one.
working_folder: str | None = PROJECT
# Whether the project's top level has looked in vain for a path that a grant could supply.
has_lacked_folder = False


def is_root_granted() -> bool:
    """In that case the working directory is the granted folder, though the project's files are still found from it."""
    return os.path.exists("/")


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
    return f"{PROJECT}/{text}" if text.partition("/")[0] in attachment.folders[PROJECT] else None


def is_meant_for_project(path: Any) -> bool:
    """Whether a path that was not found is one where no grant would put a file."""
    if not isinstance(path, str | os.PathLike):
        return False
    return within(path) is not None or (working_folder is not None and not os.path.isabs(path))


def note_missing(path: Any) -> None:
    global has_lacked_folder
    top_level = next(watch.running_top_levels(), None)
    if top_level is None or not watch.is_in_project(top_level) or is_meant_for_project(path):
        return
    # A search for a file such as `.env` ends at the root, whatever the plugin needs.
    if os.fsdecode(path) not in ("/", "/.env"):
        has_lacked_folder = True


def failure(number: int, path: Any) -> OSError:
    return OSError(number, os.strerror(number), path)


def read_only(path: str) -> OSError:
    return OSError(errno.EROFS, "a plugin's own files are read-only", path)


def exists(path: str) -> bool:
    return path in attachment.folders or attachment.size(path) is not None


def stored_stat(path: str, **_: Any) -> os.stat_result:
    if path in attachment.folders:
        return os.stat_result((stat.S_IFDIR | 0o555, 0, 0, 1, 0, 0, 0, 0, 0, 0))
    if (size := attachment.size(path)) is None:
        raise failure(errno.ENOENT, path)
    return os.stat_result((stat.S_IFREG | 0o444, 0, 0, 1, 0, 0, size, 0, 0, 0))


def stored_names(path: str) -> list[str]:
    if path not in attachment.folders:
        raise failure(errno.ENOTDIR if exists(path) else errno.ENOENT, path)
    return list(attachment.folders[path])


def stored_access(path: str, mode: int, **_: Any) -> bool:
    return exists(path) and not mode & os.W_OK


def stored_mkdir(path: str, *_: Any, **__: Any) -> None:
    raise failure(errno.EEXIST, path) if exists(path) else read_only(path)


def is_for_writing(mode: str) -> bool:
    return not set(mode).isdisjoint("wax+")


def stored_open(
    path: str,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    *_: Any,
    **__: Any,
) -> Any:
    if is_for_writing(mode):
        raise read_only(path)
    if (contents := attachment.read(path)) is None:
        raise failure(errno.EISDIR if exists(path) else errno.ENOENT, path)
    stream = io.BytesIO(contents)
    stream.name = path
    return stream if "b" in mode else io.TextIOWrapper(stream, encoding, errors, newline)


class Entry:
    """As with a real one, its `path` begins as the folder was written."""

    def __init__(self, given: str, folder: str, name: str) -> None:
        self.name = name
        self.path = os.path.join(given, name)
        self.stored_path = f"{folder}/{name}"

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, **_: Any) -> bool:
        return self.stored_path in attachment.folders

    def is_file(self, **_: Any) -> bool:
        return not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, **_: Any) -> os.stat_result:
        return stored_stat(self.stored_path)


class Entries:
    def __init__(self, given: str, folder: str) -> None:
        self.entries = iter([Entry(given, folder, name) for name in stored_names(folder)])

    def __iter__(self) -> Iterator[Entry]:
        return self

    def __next__(self) -> Entry:
        return next(self.entries)

    def __enter__(self) -> "Entries":
        return self

    def __exit__(self, *_: Any) -> None:
        pass

    close = __exit__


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

    opener = Overlay(open, stored_open)
    for module, name in [(builtins, "open"), (io, "open"), (sys.modules["tokenize"], "_builtin_open")]:
        setattr(module, name, opener)

    def read_code(path: str, *_: Any) -> Any:
        return opener(path, "rb")

    vars(importlib._bootstrap_external)["_io"] = types.SimpleNamespace(
        **{**vars(_io), "open_code": read_code, "FileIO": read_code}
    )
    vars(io)["open_code"] = read_code
