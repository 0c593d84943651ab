"""What the runtime's build does with the standard library, whose files only it can see."""

import importlib
import os
import sys

from toolbay_archive import LIBRARY, SDK, Writer

UNUSABLE = ("curses", "ensurepip", "idlelib", "site-packages", "tkinter", "turtledemo", "venv", "config-")
# Any other is imported as the plugin starts. These are the ones that httpx, requests, pydantic and most plugins use.
COMMON_MODULES = """
    _strptime base64 calendar colorsys copy csv dataclasses datetime decimal email.message email.parser email.utils
    encodings.ascii encodings.idna encodings.latin_1 encodings.utf_8_sig fractions glob gzip hashlib hmac html
    http.cookiejar http.cookies importlib.abc importlib.metadata importlib.resources ipaddress logging mimetypes netrc
    pathlib pickle platform queue secrets shutil statistics string sysconfig textwrap tomllib unicodedata uuid zipfile
    zoneinfo
""".split()

# The modules that only `import_common_modules` loaded. A module of the project may take the name of one.
preloaded: set[str] = set()


def import_common_modules() -> None:
    needed_by_sdk = set(sys.modules)
    for name in COMMON_MODULES:
        importlib.import_module(name)
    preloaded.update(sys.modules.keys() - needed_by_sdk)


def make_way_for(name: str) -> None:
    """Lets the project's module of this name be imported, as it would be if the standard one were not loaded yet."""
    if name in preloaded:
        for module in [module for module in sys.modules if module.partition(".")[0] == name]:
            del sys.modules[module]


def add_folder(archive: Writer, folder: str) -> None:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name == "__pycache__" or (folder == LIBRARY and entry.name.startswith(UNUSABLE)):
            continue
        if entry.is_dir():
            add_folder(archive, entry.path)
        else:
            with open(entry.path, "rb") as file:
                archive.add(entry.path, file.read())


def write_sources(output: str) -> None:
    """The SDK's files go with it, since a plugin imports some of them only when it needs them."""
    with open(output, "wb") as file:
        archive = Writer(file)
        add_folder(archive, LIBRARY)
        add_folder(archive, f"{SDK}/toolbay")
        archive.finish()
