"""Starts a plugin, and loads as much of it as every call can share.

The host calls `start` and then `prepare_copy`, and gives each call a copy of that instance. Where it does not copy, as
for a stateful plugin, the first call loads the project.
"""

import logging
import sys
import time
from typing import cast

from .. import _host, _registry
from . import adapters, archive, attachment, guards, instance, loader, memory, pack, runtime, time_zone, warm_up, watch
from .host import WasmHost


class NoHost:
    """Stands for the host while the plugin is loaded for copying."""

    def __getattr__(self, _: str) -> None:
        watch.require_call()


def install() -> None:
    """The part of starting that is the same for every plugin, and so is done in the runtime's build."""
    sys.dont_write_bytecode = True
    runtime.install()
    archive.install()
    adapters.install()
    time_zone.install()
    _host.current = WasmHost()


def describe_all() -> None:
    """This works out each signature, and how to convert its arguments."""
    for kind, functions in _registry.items.items():
        for function in functions.values():
            function.describe(kind)


def load_ahead(seen: watch.Watch) -> None:
    """What fails here is left to each call, which has the grants to succeed or someone to tell."""
    try:
        loader.import_project()
        describe_all()
    except BaseException:
        seen.is_project_stale = True

    for name in loader.settings["imports"]:
        if name in sys.modules or name.partition(".")[0] in seen.interrupted:
            continue
        try:
            loader.import_named(name)
        except BaseException:
            loader.forget_orphans()


def load_under_guard() -> watch.Watch:
    host = _host.current
    _host.current = cast(_host.Host, NoHost())
    with guards.watching() as seen:
        load_ahead(seen)
    _host.current = host
    return seen


class StartUp:
    def start(self) -> None:
        # The module noted when it was imported, and says in each record how long ago that was.
        vars(logging)["_startTime"] = time.time_ns()
        if attachment.archives:
            # This component was built with its project already loaded.
            return
        if attachment.is_plugin():
            attachment.mount_all()
            loader.install()
            time_zone.follow_variable()
        else:
            _registry.tool(pack.pack)
            instance.is_ready = True

    def prepare_copy(self) -> bool:
        if instance.is_ready:
            return False
        # Little of what an import makes is garbage, so collecting as it goes would only cost time.
        with memory.collection_paused():
            seen = load_under_guard()
            # Such a module has caught `NeedsCall`, and may now believe that it has no network or no files.
            if not seen.interrupted.isdisjoint(sys.modules):
                return False

            instance.unseeded += seen.unseeded
            instance.undo_steps += seen.undo_steps
            for path, is_for_dependency in seen.absent_paths.items():
                if is_for_dependency or not seen.is_project_stale:
                    instance.absent_paths[path] = is_for_dependency
            if seen.is_project_stale:
                instance.forget_project()

            warm_up.run()
            memory.settle()
        return True
