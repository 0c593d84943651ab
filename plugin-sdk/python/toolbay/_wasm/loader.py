"""Imports the project and its dependencies from the attachments, and forgets them if they must be imported again."""

import importlib
import importlib.machinery
import importlib.util
import json
import sys
import types
from typing import Any

from toolbay_archive import LIBRARY, PACKAGES, PROJECT, SETTINGS

from .. import _registry
from . import archive, attachment, library, stored_files, variables

MAIN = "plugin"

# What the build found out. build_tools/project.py writes it.
settings: dict[str, Any] = {}
# The code of the project's modules, which a call may have to run again.
project_code: dict[str, types.CodeType] = {}
real_get_code = importlib.machinery.SourceFileLoader.get_code


class NativeModules:
    """Finds a native module that is linked into the runtime, and says why any other cannot be imported."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> Any:
        if path := settings["extensions"].get(name):
            loader = importlib.machinery.ExtensionFileLoader(name, path)
            return importlib.util.spec_from_file_location(name, path, loader=loader)
        if refusal := settings["refusals"].get(name):
            # An optional speed-up catches this.
            raise ImportError(refusal)
        return None


def get_code(loader: Any, name: str) -> Any:
    code = project_code.get(loader.path) or attachment.read_code(loader.path)
    if code is None:
        # The module is in a granted folder, or has no bytecode.
        return real_get_code(loader, name)
    if loader.path.startswith(f"{PROJECT}/"):
        project_code[loader.path] = code
    return code


def install() -> None:
    """Makes imports use the attachments, which must have been mounted."""
    settings.update(json.loads(attachment.read(SETTINGS) or b""))
    sys.path[:] = [PROJECT, LIBRARY, PACKAGES]
    if "src" in attachment.folders[PROJECT]:
        sys.path.append(f"{PROJECT}/src")
    archive.is_folder_declared = settings["needs_folder"]
    # These remember the folders of the runtime's build.
    sys.path_importer_cache.clear()
    sys.meta_path.insert(0, NativeModules)
    importlib.machinery.SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    for name in attachment.folders[PROJECT]:
        if name.endswith(".py") or stored_files.exists(f"{PROJECT}/{name}/__init__.py"):
            library.make_way_for(name.removesuffix(".py"))


def place_of(module: Any) -> str:
    members = getattr(module, "__dict__", {})
    if file := members.get("__file__"):
        return str(file)
    try:
        return str(next(iter(members.get("__path__", [])), ""))
    except KeyError:
        # A namespace package looks for its parent, which has been forgotten.
        return ""


def modules_in(root: str) -> list[str]:
    return [name for name, module in list(sys.modules.items()) if place_of(module).startswith(f"{root}/")]


def serves_from_a_dependency() -> bool:
    served = [*_registry.listings, *_registry.completers.values()]
    for functions in _registry.items.values():
        served += functions.values()
    modules = [sys.modules.get(each.function.__module__) for each in served]
    return any(place_of(module).startswith(f"{PACKAGES}/") for module in modules)


def forget_project() -> None:
    # A dependency that has tools of its own registers them only as it loads.
    if serves_from_a_dependency():
        forget_dependencies()
    _registry.clear()
    for name in modules_in(PROJECT):
        del sys.modules[name]


def forget_dependencies() -> None:
    # A native module can be loaded only once, so its package stays.
    kept = {name.partition(".")[0] for name in settings["extensions"]}
    for name in modules_in(PACKAGES):
        if name.partition(".")[0] not in kept:
            del sys.modules[name]


def forget_orphans() -> None:
    """A package that fails to load leaves its modules behind, and would not get them as attributes the next time."""
    for name in sorted(modules_in(PACKAGES)):
        parent = name.rpartition(".")[0]
        if parent and parent not in sys.modules:
            del sys.modules[name]


def import_project() -> None:
    try:
        with variables.noting_lookups():
            importlib.import_module(MAIN)
    except BaseException:
        # The next call tries again, and must not find half of the tools registered.
        forget_project()
        forget_orphans()
        raise


def import_named(name: str) -> None:
    """Does what `import NAME` or `from PARENT import LAST` does. A package may load more when it is asked for a name."""
    parent, _, last = name.rpartition(".")
    if not parent or not hasattr(importlib.import_module(parent), last):
        importlib.import_module(name)


def check_imports() -> None:
    """Finds a missing module that only a function imports, so that it fails the build and not some later call."""
    for name, is_required in settings.get("imports", {}).items():
        if is_required and name not in sys.modules:
            try:
                importlib.import_module(name)
            except variables.MISTAKES:
                raise
            except Exception:
                # It may load once the plugin has its grants.
                forget_orphans()
