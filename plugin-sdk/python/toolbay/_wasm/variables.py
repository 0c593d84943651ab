"""Tells the host which variables a plugin lacked, if that may be why it could not be loaded.

The host then names the grant, and `toolbay build` does not take the failure for a mistake in the code.
"""

import contextlib
import os
import re
import sys
import traceback
import types
from collections.abc import Iterator
from typing import Any

from wit_world.imports import variables as host

from . import watch

# No grant would mend these.
MISTAKES = (ImportError, NameError, SyntaxError)
# These stand between `os.environ` and the code that reads it.
GO_BETWEENS = ("os", "collections.abc", "_collections_abc", __name__)
Environ: Any = type(os.environ)


def is_asked_by_project() -> bool:
    caller: types.FrameType | None = sys._getframe(1)
    while caller and caller.f_globals.get("__name__") in GO_BETWEENS:
        caller = caller.f_back
    return caller is not None and watch.is_in_project(caller)


class Lookups:
    def __init__(self) -> None:
        # Each variable that was not found, and whether the project's own code asked for it.
        self.missed: dict[str, bool] = {}
        # Whether all of them were read at once, by any code and by the project's own.
        self.has_read_all = False
        self.has_project_read_all = False

    def suspects(self, error: BaseException, declared: list[str]) -> list[str]:
        """Libraries look for many variables that they can do without, so one of theirs must be declared or named."""
        key = error.args[0] if isinstance(error, KeyError) and error.args else None
        if isinstance(key, str) and (key in self.missed or (self.has_read_all and key.isupper())):
            return [key]

        words = set(re.findall(r"\w+", str(error)))
        named = [name for name in self.missed if name in words]
        if self.has_read_all:
            named += [name for name in declared if name in words] + fields_that_are_missing(error)
        if named:
            return named

        wanted = [name for name, is_own in self.missed.items() if is_own or name in declared]
        return wanted + declared if self.has_project_read_all else wanted


def failed_settings(error: BaseException) -> Any:
    """The class of pydantic-settings whose validation raised the error, if one did."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        model = type(frame.f_locals.get("self"))
        if model.__name__ == getattr(error, "title", None) and "env_prefix" in getattr(model, "model_config", {}):
            return model
    return None


def variable_of(settings: Any, key: str) -> str:
    """The key is a field's name, or its alias, which takes no prefix."""
    field = settings.model_fields.get(key)
    name = settings.model_config["env_prefix"] + key if field and not field.validation_alias else key
    return str(name if settings.model_config.get("case_sensitive") else name.upper())


def fields_that_are_missing(error: Any) -> list[str]:
    """Returns the variables that pydantic-settings would have read them from."""
    settings = failed_settings(error)
    if settings is None:
        return []
    keys = [str(each["loc"][0]) for each in error.errors() if each["type"] == "missing" and each["loc"]]
    return [variable_of(settings, key) for key in keys]


lookups = Lookups()


class WatchedEnviron(Environ):  # type: ignore[misc]
    def __getitem__(self, name: str) -> Any:
        try:
            return super().__getitem__(name)
        except KeyError:
            lookups.missed[name] = lookups.missed.get(name, False) or is_asked_by_project()
            raise

    def __iter__(self) -> Any:
        lookups.has_read_all = True
        lookups.has_project_read_all |= is_asked_by_project()
        return super().__iter__()

    def get(self, key: str, default: Any = None) -> Any:
        # The code can do without a variable for which it has a value of its own.
        if default and self.encodekey(key) not in self._data:
            return default
        return super().get(key, default)


@contextlib.contextmanager
def noting_lookups() -> Iterator[None]:
    os.environ.__class__ = WatchedEnviron
    try:
        yield
    finally:
        os.environ.__class__ = Environ


def report_missing(error: BaseException, declared: list[str]) -> None:
    for name in dict.fromkeys(lookups.suspects(error, declared)):
        host.report_missing(name)
