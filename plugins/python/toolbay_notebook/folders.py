"""The folders that the code can reach, and what it is told of the others."""

import functools
import os
import shlex
from dataclasses import dataclass

from wit_world.imports import preopens, wasi_filesystem_types

from .notes import excerpt, some_of

# Models write here by habit. Unless it is granted, it stands for the temporary folder.
TMP = "/tmp"
MAY_CHANGE = wasi_filesystem_types.DescriptorFlags.MUTATE_DIRECTORY
SYSTEM_FOLDERS = ("/proc", "/sys", "/dev")
HOST_FOLDERS = (".config/toolbay", ".local/share/toolbay", ".cache/toolbay")


@dataclass(frozen=True)
class Folder:
    path: str
    is_writable: bool


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@functools.cache
def temporary() -> str:
    """The host lists it last. TMPDIR may instead name a granted folder, which other programs can reach."""
    return reachable()[-1].path


@functools.cache
def reachable() -> list[Folder]:
    """An instance's grants never change, so the host is asked once."""
    folders = []
    opened = preopens.get_directories()
    for descriptor, path in opened:
        with descriptor:
            # The last is the temporary folder, which the host would have to make in order to give its flags.
            is_writable = descriptor is opened[-1][0] or MAY_CHANGE in descriptor.get_flags()
        folders.append(Folder(path, is_writable))
    return folders


def granted() -> list[Folder]:
    return [folder for folder in reachable() if folder.path != temporary()]


def innermost(path: str) -> Folder | None:
    """The folder through which an absolute path is opened."""
    around = [folder for folder in reachable() if is_within(path, folder.path)]
    return max(around, key=lambda folder: len(folder.path), default=None)


def is_writable(path: str) -> bool:
    folder = innermost(os.path.abspath(locate(path)))
    return folder is not None and folder.is_writable


def leads_to_a_grant(path: str) -> bool:
    return any(is_within(folder.path, path) for folder in reachable())


def is_temporary(path: str) -> bool:
    folder = innermost(path)
    return folder is not None and folder.path == temporary()


def first_working_directory() -> str:
    """A relative path leads to the temporary folder only if there is no other, so that a file is not lost there."""
    paths = [folder.path for folder in granted() if folder.is_writable] or [folder.path for folder in granted()]
    return paths[0] if paths else temporary()


def without_climbing(path: str) -> str:
    """WASI refuses a `..` that leaves a granted folder, even if it leads into another."""
    whole = os.path.join(os.getcwd(), path)
    start = innermost(whole)
    if start and not is_within(os.path.normpath(whole.removeprefix(start.path).lstrip("/")), os.pardir):
        return path
    return os.path.normpath(whole)


def locate(path: str) -> str:
    """Where a path really leads."""
    if os.pardir in path and os.pardir in path.split("/"):
        path = without_climbing(path)
    if not path.startswith(TMP):
        return path
    plain = os.path.normpath(path)
    if not is_within(plain, TMP) or innermost(plain):
        return path
    return temporary() + plain.removeprefix(TMP)


def as_shown(path: str) -> str:
    """The name by which the code most likely knows a temporary file."""
    short = TMP + path.removeprefix(temporary())
    return short if is_temporary(path) and locate(short) == path else path


def list_granted() -> str:
    names = [folder.path + ("" if folder.is_writable else " (read only)") for folder in granted()]
    return f"Granted folders: {some_of(names) or 'none'}"


def how_to_grant(verb: str, folder: str) -> str:
    """The host would refuse some grants, and advising one would send the user in a circle."""
    home = os.environ.get("HOME", "/")
    if is_within(home, folder):
        return "The home folder, and those above it, cannot be granted. Use a folder inside it."
    for system in SYSTEM_FOLDERS:
        if is_within(folder, system):
            return f"Nothing in {system} can be granted, since it has the system's processes and devices."
    for name in HOST_FOLDERS:
        own = os.path.join(home, name)
        if is_within(folder, own) or is_within(own, folder):
            return f"{excerpt(folder)} cannot be granted, since Toolbay's own files are in {own}."
    printable = "".join(character if character.isprintable() else "?" for character in excerpt(folder))
    return os.environ.get("TOOLBAY_GRANT", "").replace("{}", f"--{verb} {shlex.quote(printable)}", 1)


def denial(verb: str, path: str, folder: str) -> str:
    return f"python may not {verb} {excerpt(path)}\n{list_granted()}\n{how_to_grant(verb, folder)}".rstrip()
