"""Turns an exception into the text that the model or the author reads."""

import os
import re
import traceback

from toolbay_archive import PACKAGES, PROJECT, SDK
from wit_world.imports import preopens

from . import archive

# The frames between an `import` and the module that it runs.
IMPORT_FRAMES = re.compile(
    rf'^  File "(<frozen importlib|{SDK}/toolbay/_wasm/(loader|archive|stored_files|guards|variables)\.py).*\n(    .*\n)*',
    re.MULTILINE,
)
OWN_FILES = (
    "A plugin has its project's modules and packages, the folder data/, and the files beside them that its code names, "
    "unless they are hidden, secret or ignored by Git. To bundle any other, move it into data/. "
    "These files are read-only, so write to a granted folder, or use tempfile or storage."
)


def granted_folders() -> list[str]:
    return [path for _, path in preopens.get_directories() if path != os.environ.get("TMPDIR")]


def describe_granted_folders() -> str:
    """`toolbay build` takes "none" to mean that a grant may mend the failure."""
    return f"Granted folders: {', '.join(granted_folders()) or 'none'}"


def advice_for_missing_file(error: FileNotFoundError) -> list[str]:
    if not archive.is_meant_for_project(error.filename):
        return [describe_granted_folders()]
    return [OWN_FILES, describe_granted_folders()] if granted_folders() else [OWN_FILES]


def explain(error: BaseException) -> str:
    """The traceback from the author's first frame on."""
    frames = error.__traceback__
    while frames and not frames.tb_frame.f_code.co_filename.startswith(f"{PROJECT}/"):
        frames = frames.tb_next
    text = IMPORT_FRAMES.sub("", "".join(traceback.format_exception(type(error), error, frames)))
    lines = [re.sub(f'File "({PROJECT}|{PACKAGES})/', 'File "', text).rstrip()]
    if isinstance(error, FileNotFoundError):
        lines += advice_for_missing_file(error)
    return "\n".join(lines)
