"""WASI has no modes of files: it reports none, and `chmod` does nothing."""

import os
import stat
import tarfile
import zipfile
from typing import Any

from . import cells, notes

FILE_MODE, FOLDER_MODE = 0o644, 0o755
# A zip archive keeps a member's mode in the upper half of its attributes.
ZIP_MODE_SHIFT = 16


def tar_member(
    archive: tarfile.TarFile, *arguments: Any, real: Any = tarfile.TarFile.gettarinfo, **options: Any
) -> Any:
    """With no mode, a member would be unpacked as a file that nobody may read."""
    member = real(archive, *arguments, **options)
    if member and not stat.S_IMODE(member.mode):
        member.mode |= FOLDER_MODE if member.isdir() else FILE_MODE
    return member


def zip_member(cls: Any, /, *arguments: Any, real: Any = zipfile.ZipInfo.from_file, **options: Any) -> Any:
    member = real.__func__(cls, *arguments, **options)
    if not stat.S_IMODE(member.external_attr >> ZIP_MODE_SHIFT):
        member.external_attr |= (FOLDER_MODE if member.is_dir() else FILE_MODE) << ZIP_MODE_SHIFT
    return member


def chmod(path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    """Libraries call it in passing, as when they copy a file, so it cannot fail."""
    if cells.is_asked_by_the_model((__name__, "pathlib")):
        notes.add("chmod did nothing, since a file's mode cannot be changed here. The user must change it.")


def install() -> None:
    replacements: list[tuple[Any, str, Any]] = [
        (tarfile.TarFile, "gettarinfo", tar_member),
        (zipfile.ZipInfo, "from_file", classmethod(zip_member)),
        (os, "chmod", staticmethod(chmod)),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
