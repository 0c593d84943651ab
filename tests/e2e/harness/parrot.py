"""Helps to drive the guest `parrot`, which gives whatever result a file holds."""

import json
import os

from .bay import wasm


def text_block(text):
    return {"type": "text", "text": text}


def record(folder, name, *content, structured=None, **more):
    """Writes a result into a folder that the parrot may read, and gives the arguments that ask for it."""
    blocks = [text_block(block) if isinstance(block, str) else block for block in content]
    if structured is not None:
        more["structured"] = json.dumps(structured)
    file = folder / f"{name}.json"
    file.write_text(json.dumps({"content": blocks, **more}))
    return {"path": str(file)}


def slow_to_compile():
    """The bytes of a parrot with one more core module, which is never run and keeps the compiler busy for minutes."""
    # The function takes two integers, and divides the first by the second many times. It ends in a tail call, which
    # the quick compiler lacks.
    body = b"\x00" + b"\x20\x00" + b"\x20\x01\x6d" * 4000 + b"\x20\x01\x12\x00" + b"\x0b"
    count = 2000
    types = section(1, vector([b"\x60\x02\x7f\x7f\x01\x7f"]))
    functions = section(3, vector([b"\x00"] * count))
    code = section(10, vector([leb128(len(body)) + body] * count))
    module = section(1, b"\0asm\x01\0\0\0" + types + functions + code)
    # The tests share a cache, which must not have this code even if an earlier run finished compiling it.
    unique = section(0, b"\x06unique" + os.urandom(16))
    return wasm("parrot").read_bytes() + module + unique


def section(kind, contents):
    return bytes([kind]) + leb128(len(contents)) + contents


def vector(items):
    return leb128(len(items)) + b"".join(items)


def leb128(number):
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + leb128(number >> 7)
