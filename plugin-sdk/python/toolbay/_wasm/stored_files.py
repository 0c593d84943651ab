"""What `stat`, `open` and their like do with one of the plugin's own files. Each takes the path as it is stored."""

import errno
import importlib.util
import io
import os
import stat
from collections.abc import Iterator
from typing import Any

from . import attachment

# Every file has this date, 2 January 1980. A zip archive cannot hold an earlier year.
FILE_TIME = 315_619_200


def failure(number: int, path: Any) -> OSError:
    return OSError(number, os.strerror(number), path)


def read_only(path: str) -> OSError:
    return OSError(errno.EROFS, "a plugin's own files are read-only", path)


def exists(path: str) -> bool:
    return path in attachment.folders or attachment.size(path) is not None


def stored_stat(path: str, **_: Any) -> os.stat_result:
    if not exists(path):
        raise failure(errno.ENOENT, path)
    mode = stat.S_IFDIR | 0o555 if path in attachment.folders else stat.S_IFREG | 0o444
    # `os.path.samefile` compares this number.
    inode = int.from_bytes(importlib.util.source_hash(os.fsencode(path)))
    fields = (mode, inode, 0, 1, 0, 0, attachment.size(path) or 0, FILE_TIME, FILE_TIME, FILE_TIME)
    nanoseconds = dict.fromkeys(["st_atime_ns", "st_mtime_ns", "st_ctime_ns"], FILE_TIME * 10**9)
    return os.stat_result(fields, nanoseconds)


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
    opened: Any = stream if "b" in mode else io.TextIOWrapper(stream, encoding, errors, newline)
    opened.mode = mode
    return opened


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
