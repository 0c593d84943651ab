"""The format in which a plugin's files travel. The build writes it on the author's machine, and the plugin reads it.

An archive is the compressed bytes of each file, then an index in JSON, and then the length of that index. The build
leaves out the bytecode, since the author's Python is of another version. The runtime's `pack` tool adds it.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, NamedTuple

# Where a plugin sees its files. componentize-py gives these numbers to the folders that the build names, in order.
PROJECT = "/0"
PACKAGES = "/1"
SDK = "/2"
LIBRARY = "/python"
# What the build found out about the project. It is one of the project's files.
SETTINGS = f"{PROJECT}/.build.json"

# Raise this with any change to the format, so that the archives in a project are made again.
VERSION = 1
LENGTH_BYTES = 4
# A higher level takes much longer, and saves little.
COMPRESSION_LEVEL = 3

# It takes an offset and a length.
ReadBytes = Callable[[int, int], bytes]


class Entry(NamedTuple):
    """Where one file is in its archive. A file that has no bytecode has a `code_length` of 0."""

    size: int
    offset: int
    length: int
    code_offset: int
    code_length: int


class Archive:
    def __init__(self, read: ReadBytes, size: int) -> None:
        self.read = read
        index_end = size - LENGTH_BYTES
        index_length = int.from_bytes(read(index_end, LENGTH_BYTES))
        index = json.loads(read(index_end - index_length, index_length))
        # The fields of each file's `Entry`, by its absolute path.
        self.files: dict[str, list[int]] = index["files"]
        # The names in each folder.
        self.folders: dict[str, list[str]] = index["folders"]
        # Which format and which Python the bytecode is for.
        self.compiler: str = index["compiler"]

    @classmethod
    def in_file(cls, file: BinaryIO) -> "Archive":
        def read(offset: int, length: int) -> bytes:
            file.seek(offset)
            return file.read(length)

        return cls(read, file.seek(0, os.SEEK_END))

    def entry(self, path: str) -> Entry:
        return Entry(*self.files[path])

    def compressed_contents(self, path: str) -> bytes:
        entry = self.entry(path)
        return self.read(entry.offset, entry.length)

    def compressed_code(self, path: str) -> bytes:
        entry = self.entry(path)
        return self.read(entry.code_offset, entry.code_length)


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.offset = 0
        self.files: dict[str, Entry] = {}

    def add(self, path: str, contents: bytes) -> None:
        self.add_compressed(path, len(contents), compress(contents), code=b"")

    def add_compressed(self, path: str, size: int, contents: bytes, code: bytes) -> None:
        self.files[path] = Entry(size, self.offset, len(contents), self.offset + len(contents), len(code))
        self.offset += self.file.write(contents) + self.file.write(code)

    def finish(self, compiler: str = "") -> None:
        index: dict[str, Any] = {"files": self.files, "folders": folders_of(self.files), "compiler": compiler}
        length = self.file.write(json.dumps(index, separators=(",", ":")).encode())
        self.file.write(length.to_bytes(LENGTH_BYTES))


def compress(contents: bytes) -> bytes:
    return zlib.compress(contents, COMPRESSION_LEVEL)


def folders_of(paths: Iterable[str]) -> dict[str, list[str]]:
    folders: dict[str, set[str]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        while folder:
            folders.setdefault(folder, set()).add(name)
            folder, _, name = folder.rpartition("/")
    return {folder: sorted(names) for folder, names in folders.items()}
