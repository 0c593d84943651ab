"""Chooses the project's files that go into the plugin. Whoever has the plugin can read them, so no secret may.

The plugin gets the modules, the packages and `data/`. It gets any other file or folder only if the code names it.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from .path_names import PathNames

DATA = "data"
IMPORT_OF_SKILLS = re.compile(rb"""^\s*(from|import)\s+skills\b|import_module\(\s*f?["']skills\b""", re.MULTILINE)
# A file of these kinds is never bundled.
SECRET_FILE = re.compile(r".*\.(env|p12|pfx|jks|keystore|kdbx|ppk|tfstate)", re.IGNORECASE)
PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s\w:,+/=-]|\\[nr]){60}")
# These names have other uses too, so such a file is bundled from a package or from `data/`.
LIKELY_SECRET_NAME = re.compile(
    r"(.*[-_.])?(secrets?|credentials?|creds|passwords?|tokens?|api[-_]?keys?|service[-_]?account|keys?)"
    r"(([-_.].*)?\.(json|ya?ml|toml|ini|cfg|conf|txt|pickle))?|env\..*|id_(rsa|dsa|ecdsa|ed25519)",
    re.IGNORECASE,
)
# Git may ignore a package's file because a tool generates it. One of these is more likely to be the author's own.
LOCAL_FILE = re.compile(
    r"(.*[-_.])?(config|settings|local|private|auth|cookies?|session)([-_.].*)?|.*\.(ya?ml|toml|ini|cfg|conf|log)",
    re.IGNORECASE,
)

USE_A_GRANT = "Give a plugin a secret with `toolbay grant --secret`, and a setting with `--env`"
MOVE_TO_DATA = f"To bundle it, move it into {DATA}/"


def is_environment(folder: Path) -> bool:
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").exists()


def files_in(path: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The file itself, or those below a folder that are not hidden. A link to a folder above it is not followed."""
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in parents and not is_environment(path):
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and child.name != "__pycache__":
                yield from files_in(child, (*parents, real))


def is_code(path: Path) -> bool:
    """Whether an entry of the project's folder is a module or a package."""
    if not path.is_dir():
        return path.suffix == ".py"
    # The scripts of a skill are for the client to run.
    if path.name == "skills" and any(path.rglob("SKILL.md")) and not (path / "__init__.py").exists():
        return False
    return path.name.isidentifier() and any(file.suffix == ".py" for file in files_in(path))


def is_never_bundled(path: Path) -> bool:
    is_test = path.name == "tests" or (path.name.startswith("test_") and path.suffix == ".py")
    return is_test or path.name == "__pycache__" or path.suffix == ".wasm"


class Bundle:
    """The files of the project in a folder. `is_ignored` says of a path from there whether Git would ignore it."""

    def __init__(self, folder: Path, is_ignored: Callable[[str], bool]) -> None:
        self.folder = folder
        self.is_ignored = is_ignored
        # The contents of each chosen file, by its path from the folder.
        self.files: dict[str, bytes] = {}
        # The files and folders that were chosen because the code names them.
        self.named: list[str] = []
        # The data of packages that was chosen although Git ignores it.
        self.ignored: list[str] = []
        # The reason for each file that the author may expect, and that was not chosen.
        self.left_out: dict[str, str] = {}

        entries = [entry for entry in sorted(folder.iterdir()) if not is_never_bundled(entry)]
        others = []
        for entry in entries:
            if not entry.name.startswith(".") and (entry.name == DATA or is_code(entry)):
                self.add(entry, is_only_named=False)
            else:
                others.append(entry)
        # A folder of skills can be a package of the code as well.
        skills = folder / "skills"
        if skills in others and any(map(IMPORT_OF_SKILLS.search, self.modules().values())):
            others.remove(skills)
            self.add(skills, is_only_named=False)
        self.sources = self.modules()
        self.add_named(others)

    def modules(self) -> dict[str, bytes]:
        return {path: contents for path, contents in self.files.items() if path.endswith(".py")}

    def add_named(self, entries: list[Path]) -> None:
        names = PathNames(self.sources.values(), [entry.name for entry in entries])
        for entry in entries:
            if entry.name.startswith("."):
                if entry.name in names.paths and entry.is_file():
                    self.left_out[entry.name] = f"it is hidden. {USE_A_GRANT}"
            elif entry.name in names.paths:
                count_before = len(self.files)
                self.add(entry, is_only_named=True)
                if len(self.files) > count_before:
                    self.named.append(f"{entry.name}/" if entry.is_dir() else entry.name)
            elif entry.name in names.words and not is_environment(entry):
                advice = f'To bundle it, write "./{entry.name}"'
                self.left_out[entry.name] = f"the code does not plainly use its name as a path. {advice}"

    def add(self, entry: Path, is_only_named: bool) -> None:
        for file in files_in(entry):
            path = file.relative_to(self.folder).as_posix()
            is_module = file.suffix == ".py" and not is_only_named
            if not is_module and (reason := self.reason_against_name(path, is_only_named)):
                # A folder that is ignored as a whole gets one note.
                is_whole_folder = is_only_named and self.is_ignored(entry.name)
                self.left_out[entry.name if is_whole_folder else path] = reason
                continue
            contents = file.read_bytes()
            if not is_module and PRIVATE_KEY.search(contents):
                self.left_out[path] = f"it holds a private key. {USE_A_GRANT}"
            else:
                self.files[path] = contents
                if not is_module and entry.name != DATA and self.is_ignored(path):
                    self.ignored.append(path)

    def reason_against_name(self, path: str, is_only_named: bool) -> str | None:
        parts = path.split("/")
        if SECRET_FILE.fullmatch(parts[-1]):
            return f"such a file holds secrets. {USE_A_GRANT}"
        has_secret_name = any(LIKELY_SECRET_NAME.fullmatch(part) for part in parts)
        is_ignored = parts[0] != DATA and self.is_ignored(path)
        if is_ignored and (is_only_named or has_secret_name or not self.may_be_generated(path)):
            return f"Git ignores it. {MOVE_TO_DATA}"
        if is_only_named and has_secret_name:
            return f"its name suggests a secret. {MOVE_TO_DATA}"
        if is_only_named and not (self.folder / path).resolve().is_relative_to(self.folder.resolve()):
            return f"a link leads from it out of the project. {MOVE_TO_DATA}"
        return None

    def may_be_generated(self, path: str) -> bool:
        """Whether a file is a package's data of the kind that a tool makes, such as a compiled translation."""
        is_in_package = any((self.folder / parent / "__init__.py").exists() for parent in Path(path).parents[:-1])
        return is_in_package and not LOCAL_FILE.fullmatch(Path(path).name)
