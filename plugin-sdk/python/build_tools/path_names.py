"""Finds the names in a project's code that may be those of files and folders beside it."""

import fnmatch
import re
from collections.abc import Iterable

# The start of a path in the code: "NAME, "./NAME, "../NAME, f"{folder}/NAME, or folder + "/NAME.
FIRST_NAME = re.compile(r"""(?:["'](?:\.\.?/)*|\}/|\+ *["']/)(?=([^"'/\\\n]+)["'/\\])""")
FILE_PATTERN = re.compile(r"[^*]*\*[^*]*\.\w+")

# Each of these is the code that comes just before a name, if that name is meant as a path.
BEFORE_A_PATH = re.compile(
    r"""
    (?: \.\.?/                                                          # "./NAME"
      | \s/\s*[fr]?["'] | [\w)]/[fr]?["']                               # folder / "NAME"
      | (?i:dir|folder|path|root)\w*(?::\ *\w+)?\ *=\ *[fr]?["']        # directory="NAME"
      | (?:Path|Loader|open|path\.join|joinpath|listdir|scandir|walk|chdir|glob)\(\s*.*
      | __file__.*
    )\Z
    """,
    re.VERBOSE,
)
BEFORE_A_KEY = re.compile(r"""(?:[\w)\]]\[|\.get\()["']\Z""")
CONTEXT_LENGTH = 200


def is_meant_as_path(text: str, match: re.Match[str]) -> bool:
    """A name with no dot may be any word, such as a key or a part of a URL, and a private folder may share it."""
    if "." in match[1]:
        return True
    before = text[max(match.start(1) - CONTEXT_LENGTH, 0) : match.start(1)]
    if before.endswith(("'", '"')) and text[match.end(1)] == "/":
        return True
    return BEFORE_A_PATH.search(before) is not None and not BEFORE_A_KEY.search(before)


class PathNames:
    """It looks only for `entries`, which are the names in the project's folder."""

    def __init__(self, sources: Iterable[bytes], entries: list[str]) -> None:
        self.paths: set[str] = set()
        # These occur in the code, whether or not as paths.
        self.words: set[str] = set()
        for source in sources:
            self.read(source.decode(errors="replace"), entries)

    def read(self, text: str, entries: list[str]) -> None:
        # Elsewhere a pattern such as "*.json" is likely to be meant for a granted folder.
        takes_patterns = "__file__" in text
        for match in FIRST_NAME.finditer(text):
            name = match[1]
            if name in entries:
                self.words.add(name)
                if is_meant_as_path(text, match):
                    self.paths.add(name)
            elif takes_patterns and FILE_PATTERN.fullmatch(name):
                visible = [entry for entry in entries if not entry.startswith(".")]
                self.paths.update(entry for entry in visible if fnmatch.fnmatchcase(entry, name))
        if "dotenv" in text:
            self.paths.add(".env")
