"""componentize-py imports this to make the plugin. Unlike other Python plugins, it has its modules already loaded.

A stateful plugin is not copied from an instance that has started, so each session would otherwise wait for its imports.
"""

import _io
import contextlib
import gc
import importlib
import os

from toolbay._wasm import archive, attachment, instance, loader, start_up
from toolbay._wasm.exports import Completions, Prompts, Resources, Tools
from toolbay._wasm.start_up import StartUp
from toolbay_archive import Archive

__all__ = ["Completions", "Prompts", "Resources", "StartUp", "Tools"]

start_up.install()
# A relative path is never one of this plugin's own files.
archive.working_folder = None

files = {name: _io.open(f"/0/{name}.packed", "rb") for name in attachment.ROOTS}
archives = {name: Archive.in_file(file) for name, file in files.items()}
for name in archives:
    attachment.mount(name, archives[name])

# A dependency that reads a variable as it loads must not find one of componentize-py's.
os.environ.clear()
loader.install()
importlib.import_module("requests")
loader.import_project()
for name in loader.settings["imports"]:
    with contextlib.suppress(ImportError):
        loader.import_named(name)
loader.check_imports()
start_up.describe_all()
loader.project_code.clear()
instance.is_ready = True

# From here on the same bytes are attachments.
for name in archives:
    files.pop(name).close()
    archives[name].read = attachment.reader(name)

gc.collect()
gc.freeze()
