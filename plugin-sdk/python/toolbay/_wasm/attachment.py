"""Holds the files of the build in an attachment, which takes no memory until one of them is read.

The build writes the attachment into the project's folder, and `build.py` appends it to the component.
"""

import _io
import zlib
from collections.abc import Iterable

from wit_world.imports import attachments

NAME = "python-files"

# The offset and the length of each file's compressed bytes.
places: dict[str, tuple[int, int]] = {}


def read(path: str) -> bytes:
    if path in places:
        return zlib.decompress(attachments.read(NAME, *places[path]))
    # The build is still running, so the file itself is there.
    with _io.FileIO(path) as file:
        return file.readall()


def write(output: str, paths: Iterable[str]) -> None:
    """It is the build's last step, since the files cannot be read again until the plugin runs."""
    with _io.open(output, "wb") as file:
        written = {path: (file.tell(), file.write(zlib.compress(read(path)))) for path in paths}
    places.update(written)
