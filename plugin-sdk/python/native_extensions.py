"""Builds the extension modules that are written in Rust for WASI, from their source on the package index.

PyPI has no WASI wheels of them. Each version is built once, and kept in the user's cache. Rust with the target
`wasm32-wasip2` is all that this takes: PyO3 needs no C headers, and the library leaves every function of libc and
libpython undefined, for componentize-py to link.
"""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# The module of each package that is known to work, by the name of its `.dist-info` folder.
MODULES = {
    "pydantic_core": "pydantic_core._pydantic_core",
    "jiter": "jiter.jiter",
    "rpds_py": "rpds.rpds",
}
# The PyO3 of an older one refuses CPython 3.14, or does not compile for WASI 0.2 with a stable Rust.
OLDEST_PYDANTIC_CORE = (2, 46)
TARGET = "wasm32-wasip2"
# The interpreter of the pinned componentize-py, and the names by which that finds a library.
INTERPRETER = """\
implementation=CPython
version=3.14
shared=true
abi3=false
pointer_width=32
build_flags=
suppress_build_script_link_lines=true
"""
SUFFIX = ".cpython-314-wasm32-wasi.so"
# The packages ask for link-time optimization, which takes several times as long.
PROFILE = {
    "CARGO_PROFILE_RELEASE_LTO": "off",
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "s",
    "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "4",
    "CARGO_PROFILE_RELEASE_STRIP": "debuginfo",
    "CARGO_INCREMENTAL": "0",
}
LINK_AS_SHARED_LIBRARY = [
    "-Clink-self-contained=no",
    "-Clink-arg=--skip-wit-component",
    "-Clink-arg=--shared",
    "-Clink-arg=--unresolved-symbols=import-dynamic",
    # Otherwise all of Rust's standard library is kept and exported, and two extensions would share it.
    "-Clink-arg=--no-export-dynamic",
    "-Clink-arg=-Bsymbolic",
]
EMPTY_ARCHIVE = b"!<arch>\n"
# A library that was built in another way has another place in the cache.
RECIPE = hashlib.sha256(repr((INTERPRETER, PROFILE, LINK_AS_SHARED_LIBRARY)).encode()).hexdigest()[:12]
QUOTED_LINES = 25


class Extension(NamedTuple):
    module: str
    # Where the library belongs among the packages.
    path: str
    # The library in the cache. Its path changes whenever its content would.
    library: Path


class Package(NamedTuple):
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name.replace('_', '-')} {self.version}"


def output_of(command: list[str | Path], failure: str, folder: Path, **variables: str) -> str:
    """Ends the build if the command fails, with the last of what it said."""
    # Flags that the author has set for native programs would not suit this target.
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("RUSTFLAGS")}
    done = subprocess.run(
        command, cwd=folder, env=inherited | variables, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        sys.exit("\n".join([f"{failure}:", *done.stderr.strip().splitlines()[-QUOTED_LINES:]]))
    return done.stdout


def require_supported_version(package: Package) -> None:
    numbers = tuple(int(number) for number in re.findall(r"\d+", package.version))
    if package.name == "pydantic_core" and numbers < OLDEST_PYDANTIC_CORE:
        sys.exit(f"{package} is too old to be built for a plugin; depend on `pydantic>=2.13`")


def require_rust(package: Package, work: Path) -> None:
    need = f"{package} is written in Rust, and has to be built for WebAssembly once"
    add_target = f"run `rustup target add {TARGET}`"
    for program in ("cargo", "rustc"):
        if not shutil.which(program):
            sys.exit(f"{need}, but `{program}` is not on PATH; install Rust from https://rustup.rs, and {add_target}")
    question: list[str | Path] = ["rustc", "--print", "target-libdir", "--target", TARGET]
    libraries = output_of(question, f"{need}, but `rustc` cannot build for {TARGET}; run `rustup update`", work)
    if not any(Path(libraries.strip()).glob("libstd-*.rlib")):
        sys.exit(f"{need}, but Rust lacks the target {TARGET}; {add_target}")


def download_source(package: Package, work: Path) -> Path:
    """Returns the folder that it is unpacked in. pip fetches it, so the author's index and certificates apply."""
    source, download = work / "source", work / "download"
    if source.exists():
        return source
    shutil.rmtree(download, ignore_errors=True)
    output_of([sys.executable, "-m", "venv", download / "venv"], "cannot make a virtual environment", work)
    python = download / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    pip: list[str | Path] = [python, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
    output_of(
        [*pip, "--no-binary", package.name, "--dest", download / "archive", f"{package.name}=={package.version}"],
        f"pip cannot get the source distribution of {package}, or maturin and the crates, which it needs to read that",
        work,
    )
    [archive] = (download / "archive").iterdir()
    with tarfile.open(archive) as files:
        # Python has had the filter since 3.11.4.
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(download / "unpacked")
    [unpacked] = (download / "unpacked").iterdir()
    return unpacked.rename(source)


def compile_library(package: Package, source: Path, work: Path) -> Path:
    maturin = tomllib.loads((source / "pyproject.toml").read_text("utf-8")).get("tool", {}).get("maturin", {})
    manifest = source / "Cargo.toml"
    # Otherwise Cargo would take the crate for a stray member of any workspace that the cache happens to be in.
    if "workspace" not in tomllib.loads(manifest.read_text("utf-8")):
        with manifest.open("a") as file:
            file.write("\n[workspace]\n")
    options: list[str | Path] = ["--manifest-path", source / maturin.get("manifest-path", manifest), "--target", TARGET]
    # Cargo runs outside the source, so that a `rust-toolchain` file there starts no download.
    output_of(["cargo", "fetch", *options], f"cargo cannot get the crates that {package} needs", work)

    (work / "interpreter.txt").write_text(INTERPRETER)
    # Rust always links to libc. The plugin has its own, and a second would bring a second heap.
    (work / "libc.a").write_bytes(EMPTY_ARCHIVE)
    options += ["--lib", "--crate-type", "cdylib", "--release", "--target-dir", work / "target"]
    options += ["--features", ",".join(maturin.get("features", []))]
    output_of(
        ["cargo", "rustc", "--quiet", *options, "--", "-L", work, *LINK_AS_SHARED_LIBRARY],
        f"cargo cannot build {package} for {TARGET}",
        work,
        PYO3_CONFIG_FILE=str(work / "interpreter.txt"),
        CARGO_ENCODED_RUSTFLAGS="",
        **PROFILE,
    )
    [library] = (work / "target" / TARGET / "release").glob("*.wasm")
    return library


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits until no other build holds the file. The system lets go of it when a process is ended."""
    with path.open("wb") as file:
        if sys.platform == "win32":
            import msvcrt

            while True:
                # Each attempt gives up after ten seconds.
                with contextlib.suppress(OSError):
                    msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
                    break
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def build(package: Package, library: Path) -> None:
    """The work is kept until it has succeeded, so a build that a new save has ended goes on where it was."""
    require_supported_version(package)
    library.parent.mkdir(parents=True, exist_ok=True)
    require_rust(package, library.parent)
    print(f"Building {package} for WebAssembly. This is done once, and can take a few minutes", file=sys.stderr)
    with locked(library.with_suffix(".lock")):
        if library.exists():
            return
        work = library.with_suffix(".work")
        work.mkdir(exist_ok=True)
        compile_library(package, download_source(package, work), work).replace(library)
        shutil.rmtree(work, ignore_errors=True)


def build_all(packages: Path, cache: Path) -> list[Extension]:
    """The extensions of the packages that pip has installed in a folder. It builds those that the cache lacks."""
    extensions = []
    for record in sorted(packages.glob("*.dist-info")):
        name, _, version = record.stem.partition("-")
        if module := MODULES.get(name):
            library = cache.absolute() / "python-extensions" / f"{name}-{version}-{RECIPE}.so"
            if not library.exists():
                build(Package(name, version), library)
            extensions.append(Extension(module, module.replace(".", "/") + SUFFIX, library))
    return extensions
