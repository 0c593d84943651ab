"""The one tool of a runtime that has no project. A build calls it to add the bytecode to an archive."""

import contextlib
import importlib.util
import marshal
import warnings
import zlib

from toolbay_archive import PACKAGES, VERSION, Archive, Writer, compress

COMPILER = f"{VERSION} {importlib.util.MAGIC_NUMBER.hex()}"


def is_worth_compiling(path: str) -> bool:
    """A dependency's tests can be as large as its code. A file with no bytecode is compiled if it is imported."""
    return path.endswith(".py") and not (path.startswith(f"{PACKAGES}/") and "/tests/" in path)


def compressed_code(path: str, compressed_source: bytes) -> bytes:
    try:
        code = compile(zlib.decompress(compressed_source), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # An import of the module will report the mistake.
        return b""
    return compress(marshal.dumps(code))


def open_earlier(path: str, files: contextlib.ExitStack) -> Archive | None:
    """It only saves time, so one that is missing, damaged or of another version is passed over."""
    try:
        archive = Archive.in_file(files.enter_context(open(path, "rb")))
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return archive if archive.compiler == COMPILER else None


def pack(sources: str, earlier: str, output: str) -> str:
    """Writes an archive again, with bytecode. That of a file which has not changed comes from the earlier archive."""
    with contextlib.ExitStack() as files, warnings.catch_warnings(action="ignore"):
        archive = Archive.in_file(files.enter_context(open(sources, "rb")))
        earlier_archive = open_earlier(earlier, files)
        writer = Writer(files.enter_context(open(output, "wb")))
        for path in archive.files:
            contents = archive.compressed_contents(path)
            if not is_worth_compiling(path):
                code = b""
            elif (
                earlier_archive
                and path in earlier_archive.files
                and earlier_archive.compressed_contents(path) == contents
            ):
                code = earlier_archive.compressed_code(path)
            else:
                code = compressed_code(path, contents)
            writer.add_compressed(path, archive.entry(path).size, contents, code)
        writer.finish(COMPILER)
    return "Packed."
