"""Serves the files of the build, at the paths that they had.

Those paths are gone at run time. With them here, a later import, a codec, package data and time
zones all work as they do on a disk.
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

from . import attachment

# componentize-py numbers the folders that `build.py` gives it.
PROJECT, PACKAGES, LIBRARY = "/0", "/1", "/python"
UNUSABLE = {"curses", "ensurepip", "idlelib", "site-packages", "tkinter", "turtledemo", "venv"}

# The size of each file, and the names in each folder.
files: dict[str, int] = {}
folders: dict[str, list[str]] = {}


def add(folder: str) -> None:
    folders[folder] = []
    for entry in os.scandir(folder):
        if entry.name == "__pycache__" or (
            folder == LIBRARY and (entry.name in UNUSABLE or entry.name.startswith("config-"))
        ):
            continue
        folders[folder].append(entry.name)
        if entry.is_dir():
            add(entry.path)
        else:
            files[entry.path] = entry.stat().st_size


def within(path: Any) -> str | None:
    """The path as it is stored, if it is one of the build's."""
    if isinstance(path, str | os.PathLike) and isinstance(text := os.fspath(path), str):
        text = os.path.normpath(text)
        # As in a native test, which runs in the project's folder.
        if text.split("/")[0] == "data" and f"{PROJECT}/data" in folders:
            return f"{PROJECT}/{text}"
        return text if "/".join(text.split("/")[:2]) in (PROJECT, PACKAGES, LIBRARY) else None
    return None


def absent(path: str) -> OSError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


def stored_stat(path: str, **_: Any) -> os.stat_result:
    if path not in files and path not in folders:
        raise absent(path)
    mode, size = (stat.S_IFREG | 0o444, files[path]) if path in files else (stat.S_IFDIR | 0o555, 0)
    return os.stat_result((mode, 0, 0, 1, 0, 0, size, 0, 0, 0))


def stored_names(path: str) -> list[str]:
    if path not in folders:
        raise absent(path)
    return list(folders[path])


def stored_open(
    path: str,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> Any:
    if set(mode) & set("wax+"):
        raise OSError(errno.EROFS, "a plugin's own files are read-only", path)
    if path not in files:
        raise absent(path)
    stream = io.BytesIO(attachment.read(path))
    stream.name = path
    return stream if "b" in mode else io.TextIOWrapper(stream, encoding, errors, newline)


class Entry:
    def __init__(self, folder: str, name: str) -> None:
        self.name, self.path = name, f"{folder}/{name}"

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, **_: Any) -> bool:
        return self.path in folders

    def is_file(self, **_: Any) -> bool:
        return self.path in files

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, **_: Any) -> os.stat_result:
        return stored_stat(self.path)


class Entries:
    def __init__(self, path: str) -> None:
        self.entries = iter([Entry(path, name) for name in stored_names(path)])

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
        self.real, self.stored = real, stored

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if arguments and (path := within(arguments[0])):
            return self.stored(path, *arguments[1:], **options)
        return self.real(*arguments, **options)


def install() -> None:
    for root in (PROJECT, PACKAGES, LIBRARY):
        add(root)
    sys.dont_write_bytecode = True
    sys.path[:] = [PROJECT, LIBRARY, PACKAGES]
    replaced: dict[str, Any] = {"stat": stored_stat, "lstat": stored_stat, "listdir": stored_names, "scandir": Entries}
    for name, stored in replaced.items():
        overlay = Overlay(getattr(posix, name), stored)
        setattr(os, name, overlay)
        setattr(posix, name, overlay)
    opener = Overlay(open, stored_open)
    for module, name in [(builtins, "open"), (io, "open"), (sys.modules["tokenize"], "_builtin_open")]:
        setattr(module, name, opener)

    def read_code(path: str, *_: Any) -> Any:
        return opener(path, "rb")

    vars(importlib._bootstrap_external)["_io"] = types.SimpleNamespace(
        **{**vars(_io), "open_code": read_code, "FileIO": read_code}
    )
    vars(io)["open_code"] = read_code
