"""Tells whether a model can be given an image, by the limits of `plugin-libs/images`.

A model's service may reject a whole conversation for one image that it cannot take.
"""

import struct
import zlib

MAX_BYTES = 1 << 20
MAX_PIXELS_A_SIDE = 8000
SIGNATURE_BYTES = 16

Size = tuple[int, int]


def media_type(start: bytes) -> str | None:
    if start.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if start.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    # A text could begin with these letters, but it has no NUL.
    if start.startswith((b"GIF87a", b"GIF89a")) and 0 in start[:SIGNATURE_BYTES]:
        return "image/gif"
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "image/webp"
    return None


def size_of_png(image: bytes) -> Size | None:
    """Code often writes a PNG by hand, so the checksums and the amount of pixel data are checked too."""
    position = 8
    pixels = bytearray()
    while True:
        length, name = struct.unpack_from(">I4s", image, position)
        end = position + 8 + length
        if struct.unpack_from(">I", image, end)[0] != zlib.crc32(image[position + 4 : end]):
            return None
        if name == b"IDAT":
            pixels += image[position + 8 : end]
        if name == b"IEND":
            break
        position = end + 4

    width, height, depth, colour_type = struct.unpack_from(">IIBB", image, 16)
    channels = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour_type]
    if max(width, height) > MAX_PIXELS_A_SIDE:
        return width, height
    # Each row has one more byte, which names its filter. An interlaced image has more rows.
    bytes_left = height * (1 + (width * channels * depth + 7) // 8)
    decompressor = zlib.decompressobj()
    piece = decompressor.decompress(pixels, MAX_BYTES)
    while piece and bytes_left > 0:
        bytes_left -= len(piece)
        piece = decompressor.decompress(decompressor.unconsumed_tail, MAX_BYTES)
    return (width, height) if bytes_left <= 0 else None


def size_of_jpeg(image: bytes) -> Size | None:
    start_of_pixels = 0xDA
    frame_headers = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
    position = 2
    size = None
    while True:
        mark, kind, length = struct.unpack_from(">BBH", image, position)
        if mark != 0xFF:
            return None
        if kind in frame_headers:
            height, width = struct.unpack_from(">HH", image, position + 5)
            size = width, height
        position += 2 + length
        if kind == start_of_pixels:
            return size if image.find(b"\xff\xd9", position) >= 0 else None


def size_of_gif(image: bytes) -> Size | None:
    width, height = struct.unpack_from("<HH", image, 6)
    # The last frame ends with an empty piece of data, and most programs add a `;`.
    return (width, height) if image.endswith((b"\0;", b"\0")) and b"," in image else None


def size_of_webp(image: bytes) -> Size | None:
    if struct.unpack_from("<I", image, 4)[0] + 8 > len(image):
        return None
    kind = image[12:16]
    if kind == b"VP8X":
        return int.from_bytes(image[24:27], "little") + 1, int.from_bytes(image[27:30], "little") + 1
    if kind == b"VP8L":
        [bits] = struct.unpack_from("<I", image, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", image, 26)
    return width & 0x3FFF, height & 0x3FFF


MEASURES = {"image/png": size_of_png, "image/jpeg": size_of_jpeg, "image/gif": size_of_gif, "image/webp": size_of_webp}


def flaw(image: bytes) -> str | None:
    """Why a model cannot be given these bytes, if it cannot."""
    kind = media_type(image)
    if kind is None:
        return "it is no PNG, JPEG, GIF or WebP image"
    if len(image) > MAX_BYTES:
        return f"it is larger than {MAX_BYTES >> 20} MiB"
    try:
        size = MEASURES[kind](image)
    except (struct.error, zlib.error, KeyError):
        size = None
    if size is None or min(size) == 0:
        return "it is damaged or incomplete. If its file is still open, close it and pass its path to display()"
    if max(size) > MAX_PIXELS_A_SIDE:
        return f"it has {size[0]} by {size[1]} pixels, and the limit is {MAX_PIXELS_A_SIDE} a side"
    return None
