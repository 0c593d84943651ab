"""Shows values, and gathers the images that a call has made."""

import base64
import contextlib
import io
import os
from typing import Any

from toolbay import Content

from . import folders, image_formats, notes, printing

# Together they stay well within the host's default `limits.output`.
MAX_IMAGES = 5
NO_SVG = "clients do not take SVG as an image. Draw a PNG with `charts` or `png`"

images: list[bytes] = []
# The names of the images that were not shown, for each reason.
left_out: dict[str, list[str]] = {}


def leave_out(name: str, reason: str) -> None:
    left_out.setdefault(reason, []).append(name)


def add(name: str, image: bytes) -> None:
    if image in images:
        return
    if len(images) == MAX_IMAGES:
        leave_out(name, f"a result holds {MAX_IMAGES} images. Pass the others to display() in another call")
    elif reason := image_formats.flaw(image):
        leave_out(name, reason)
    else:
        images.append(image)


def add_file(path: str) -> bool:
    """Says whether the file is an image."""
    name = folders.as_shown(path)
    with open(path, "rb") as file:
        start = file.read(image_formats.SIGNATURE_BYTES)
        if image_formats.media_type(start):
            add(name, start + file.read(image_formats.MAX_BYTES))
            return True
    if path.lower().endswith(".svg"):
        leave_out(name, NO_SVG)
        return True
    return False


def add_written(paths: list[str]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            add_file(path)


def own_image(value: Any) -> bytes | None:
    """The image that a value offers by Jupyter's conventions, which let it come with metadata, or in base64."""
    offers = []
    if hasattr(type(value), "_repr_mimebundle_"):
        bundle = value._repr_mimebundle_(include=None, exclude=None)
        bundle = (bundle[0] if isinstance(bundle, tuple) else bundle) or {}
        offers = [bundle.get(kind) for kind in image_formats.MEASURES]
    for method in ("_repr_png_", "_repr_jpeg_"):
        if not any(offers) and hasattr(type(value), method):
            offer = getattr(value, method)()
            offers.append(offer[0] if isinstance(offer, tuple) else offer)
    for offer in offers:
        if offer:
            return base64.b64decode(offer) if isinstance(offer, str) else bytes(offer)
    return None


def show(value: Any) -> None:
    name = f"a value of type {type(value).__name__}"
    if image := own_image(value):
        return add(name, image)
    if hasattr(type(value), "_repr_svg_"):
        leave_out(name, NO_SVG)
    printing.write_line(repr(value))


def display(*values: Any) -> None:
    """Shows each value. An image can be given as its path, as its bytes, or as an object with `_repr_png_`."""
    for value in values:
        data = value.getvalue() if isinstance(value, io.BytesIO) else value
        if isinstance(data, bytes | bytearray) and image_formats.media_type(bytes(data)):
            add(f"an image of {len(data)} bytes", bytes(data))
        elif not (isinstance(value, str | os.PathLike) and os.path.isfile(value) and add_file(os.fsdecode(value))):
            show(value)


def take() -> list[Content]:
    for reason, names in left_out.items():
        notes.add(f"Not shown: {notes.some_of(names)}, since {reason}.")
    blocks = [Content.image(image_formats.media_type(image) or "", image) for image in images]
    left_out.clear()
    images.clear()
    return blocks
