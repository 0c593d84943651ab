"""Compiles modules ahead, for a project that sets `precompile`, so that importing one in a call is quick.

Compiling leaves much garbage in memory, so it has a run of the build to itself. The next run takes the results
for files of the project.
"""

import _io
import contextlib
import marshal
import sys
import types

from . import archive, attachment

FOLDER = f"{archive.PROJECT}/.bytecode"


def place_of(path: str) -> str:
    return f"{FOLDER}/{path.replace('/', '%')}c"


def write_all() -> None:
    modules = list(sys.modules.values())
    loaded = {getattr(module, "__dict__", {}).get("__file__") for module in modules}
    for path in archive.files:
        if path.endswith(".py") and path not in loaded:
            # An import of the module will report the mistake.
            with contextlib.suppress(SyntaxError):
                code = compile(attachment.read(path), path, "exec", dont_inherit=True)
                with _io.open(place_of(path), "wb") as file:
                    file.write(marshal.dumps(code))


def read(path: str) -> types.CodeType | None:
    place = place_of(path)
    return marshal.loads(attachment.read(place)) if place in archive.files else None
