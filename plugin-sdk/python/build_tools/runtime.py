"""Makes the runtime: CPython with the SDK and the common standard modules imported, and nothing of any project."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from native_extensions import Extension

from . import places
from .dependencies import COMPONENTIZE, pip_install

KEY_LENGTH = 24


def key(extensions: list[Extension]) -> str:
    """Two projects have the same key if the same runtime would be made for them."""
    digest = hashlib.sha256(repr([COMPONENTIZE, *(each.library.name for each in extensions)]).encode())
    for folder, pattern in [(places.SDK, "*.py"), (places.WIT, "*.wit")]:
        for file in sorted(folder.rglob(pattern)):
            contents = file.read_bytes()
            digest.update(f"{file.relative_to(folder).as_posix()} {len(contents)}\n".encode())
            digest.update(contents)
    return digest.hexdigest()[:KEY_LENGTH]


def install_tool() -> None:
    pip_install(COMPONENTIZE, failure=f"cannot install {COMPONENTIZE}")


def componentize(module: str, folders: list[Path], output: Path) -> None:
    """Imports a module in CPython, which sees the folders as /0, /1 and so on. What is then in memory is the component."""
    command: list[str | Path] = [places.PROGRAMS / "componentize-py", "--quiet", "--wit-path", places.WIT]
    command += ["--world", "toolbay:plugin/python-sdk", "componentize", module, "--output", output]
    for folder in folders:
        command += ["--python-path", folder]
    # The tool links every WebAssembly library that it finds in the virtual environment, or in pipenv's.
    variables = os.environ | {"VIRTUAL_ENV": str(places.VENV), "RUST_BACKTRACE": "0"}
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=variables)
    if done.returncode:
        sys.exit(f"componentize-py failed:\n{done.stderr.rstrip()}")


def build(extensions: list[Extension], folder: Path) -> None:
    """Leaves `runtime.wasm` and `library.sources` in the folder."""
    print("Making the Python runtime. Other projects will share it", file=sys.stderr)
    install_tool()
    written = folder / "written"
    linked = folder / "linked"
    written.mkdir()
    linked.mkdir()
    for extension in extensions:
        (linked / extension.path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(extension.library, linked / extension.path)
    componentize("toolbay._wasm.app", [written, linked, places.SDK], folder / "runtime.wasm")
    (written / "library.sources").replace(folder / "library.sources")
    shutil.rmtree(written)
    shutil.rmtree(linked)
