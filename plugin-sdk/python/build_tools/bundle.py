"""Chooses the project's files that go into the plugin. Whoever has the plugin can read them, so no secret may.

The plugin gets the modules, the packages and `data/`. It gets any other file or folder only if the code names it.
"""

import fnmatch
import re
from collections.abc import Callable, Iterator
from pathlib import Path

DATA = "data"
# The start of a path in the code: "NAME, "./NAME, "../NAME, f"{folder}/NAME, or folder + "/NAME.
PATH_START = r"""(?:["'](?:\.\.?/)*|\}/|\+ *["']/)"""
FIRST_NAMES = re.compile(PATH_START + r"""(?=([^"'/\\\n]+)["'/\\])""")
FILE_PATTERN = re.compile(r"[^*]*\*[^*]*\.\w+")
# A file of these kinds is never bundled.
SECRET_FILE = re.compile(r".*\.(env|p12|pfx|jks|keystore|kdbx|ppk|tfstate)", re.IGNORECASE)
PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s\w:,+/=-]|\\[nr]){60}")
# These names have other uses too, so such a file is bundled from a package or from `data/`.
LIKELY_SECRET_NAME = re.compile(
    r"(.*[-_.])?(secrets?|credentials?|creds|passwords?|tokens?|api[-_]?keys?|service[-_]?account|keys?)"
    r"(([-_.].*)?\.(json|ya?ml|toml|ini|cfg|conf|txt|pickle))?|env\..*|id_(rsa|dsa|ecdsa|ed25519)",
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
        # The reason for each file that the author may expect, and that was not chosen.
        self.left_out: dict[str, str] = {}

        entries = [entry for entry in sorted(folder.iterdir()) if not is_never_bundled(entry)]
        others = []
        for entry in entries:
            if not entry.name.startswith(".") and (entry.name == DATA or is_code(entry)):
                self.add(entry, is_only_named=False)
            else:
                others.append(entry)
        self.sources = {path: contents for path, contents in self.files.items() if path.endswith(".py")}
        self.add_named(others)

    def add_named(self, entries: list[Path]) -> None:
        names: set[str] = set()
        patterns: set[str] = set()
        for source in self.sources.values():
            text = source.decode(errors="replace")
            found = FIRST_NAMES.findall(text)
            names.update(found)
            # Elsewhere a pattern such as "*.json" is likely to be meant for a granted folder.
            if "__file__" in text:
                patterns.update(filter(FILE_PATTERN.fullmatch, found))
            if "dotenv" in text:
                names.add(".env")

        for entry in entries:
            is_hidden = entry.name.startswith(".")
            matches_pattern = any(fnmatch.fnmatchcase(entry.name, pattern) for pattern in patterns)
            if is_hidden and entry.name in names and entry.is_file():
                self.left_out[entry.name] = f"it is hidden. {USE_A_GRANT}"
            elif not is_hidden and (entry.name in names or matches_pattern):
                count_before = len(self.files)
                self.add(entry, is_only_named=True)
                if len(self.files) > count_before:
                    self.named.append(f"{entry.name}/" if entry.is_dir() else entry.name)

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

    def reason_against_name(self, path: str, is_only_named: bool) -> str | None:
        parts = path.split("/")
        if SECRET_FILE.fullmatch(parts[-1]):
            return f"such a file holds secrets. {USE_A_GRANT}"
        if parts[0] != DATA and self.is_ignored(path):
            return f"Git ignores it. {MOVE_TO_DATA}"
        if is_only_named and any(LIKELY_SECRET_NAME.fullmatch(part) for part in parts):
            return f"its name suggests a secret. {MOVE_TO_DATA}"
        return None
