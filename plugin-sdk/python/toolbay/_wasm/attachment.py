"""The plugin's own files. They are in attachments, and take no memory until one of them is read."""

import functools
import marshal
import types
import zlib

from toolbay_archive import LIBRARY, PACKAGES, PROJECT, SDK, Archive
from wit_world.imports import attachments

# The folders that each attachment holds.
ROOTS = {"project": (PROJECT,), "packages": (PACKAGES,), "library": (LIBRARY, SDK)}

# The archive of each of those folders. There are none while the runtime is being built, or is packing.
archives: dict[str, Archive] = {}
# The names in each folder, at any depth.
folders: dict[str, list[str]] = {}


def is_plugin() -> bool:
    return attachments.size("project") is not None


def mount(name: str, archive: Archive) -> None:
    for root in ROOTS[name]:
        archives[root] = archive
        folders[root] = []
    folders.update(archive.folders)


def reader(name: str) -> functools.partial[bytes]:
    return functools.partial(attachments.read, name)


def mount_all() -> None:
    for name in ROOTS:
        mount(name, Archive(reader(name), attachments.size(name)))


def archive_of(path: str) -> Archive | None:
    """The archive that has the file at an absolute path, if it exists."""
    end = path.find("/", 1)
    return archives.get(path if end < 0 else path[:end])


def size(path: str) -> int | None:
    archive = archive_of(path)
    return archive.entry(path).size if archive and path in archive.files else None


def read(path: str) -> bytes | None:
    archive = archive_of(path)
    return zlib.decompress(archive.compressed_contents(path)) if archive and path in archive.files else None


def read_code(path: str) -> types.CodeType | None:
    archive = archive_of(path)
    compressed = archive.compressed_code(path) if archive and path in archive.files else b""
    return marshal.loads(zlib.decompress(compressed)) if compressed else None
