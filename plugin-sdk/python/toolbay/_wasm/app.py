"""The module that componentize-py imports. What is in memory when it ends is the runtime, which every project shares.

A plugin is the runtime and three attachments: the standard library, the dependencies and the project.
"""

from toolbay_archive import PROJECT

from . import library, memory, start_up
from .exports import Completions, Prompts, Resources, Tools
from .start_up import StartUp

__all__ = ["Completions", "Prompts", "Resources", "StartUp", "Tools"]

start_up.install()
library.write_sources(f"{PROJECT}/library.sources")
library.import_common_modules()
memory.settle()
