"""What an instance does before its first call. In a copy, that is only what could not be done ahead."""

import _random
import os
import random
import sys
from collections.abc import Callable

from toolbay_archive import PROJECT

from . import archive, failures, loader, variables

SEED_BYTES = 32

is_ready = False
# These are left by the instance that this is a copy of. `watch.Watch` says what they are.
unseeded: list[random.Random] = []
absent_paths: dict[str, bool] = {}
undo_steps: list[Callable[[], object]] = []


def seed_generators() -> None:
    for generator in unseeded:
        _random.Random.seed(generator, int.from_bytes(os.urandom(SEED_BYTES)))  # type: ignore[arg-type,unused-ignore]
        vars(generator)["gauss_next"] = None


def forget_project() -> None:
    loader.forget_project()
    archive.working_folder = PROJECT
    while undo_steps:
        undo_steps.pop()()


def is_absent(path: str) -> bool:
    try:
        archive.real_lstat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return False


def check_absent_paths() -> None:
    """Forgets the modules that took a file to be absent, if this instance has it."""
    found = [is_for_dependency for path, is_for_dependency in absent_paths.items() if not is_absent(path)]
    if found:
        absent_paths.clear()
        forget_project()
        sys.path_importer_cache.clear()
    if any(found):
        loader.forget_dependencies()


def report_missing_grants(error: BaseException) -> None:
    """`toolbay build` then only warns of the failure, so this leaves out the failures that no grant would mend."""
    if isinstance(error, variables.MISTAKES):
        return
    if isinstance(error, OSError) and archive.is_meant_for_project(error.filename):
        return
    variables.report_missing(error, loader.settings["variables"])
    # The explanation of a missing file has this line already.
    if archive.has_lacked_folder and not isinstance(error, FileNotFoundError):
        error.add_note(failures.describe_granted_folders())


def load_project() -> None:
    try:
        loader.import_project()
    except BaseException as error:
        report_missing_grants(error)
        raise


def make_ready() -> None:
    """If the project cannot be loaded, the next call of a stateful plugin runs this again."""
    global is_ready
    seed_generators()
    if absent_paths:
        check_absent_paths()
    if loader.MAIN not in sys.modules:
        load_project()
    is_ready = True
