"""The module that componentize-py imports. What is in memory when it ends is the plugin."""

from .. import _host
from . import adapters, archive, loader, runtime
from .exports import Completions, Prompts, Resources, Tools
from .host import WasmHost

__all__ = ["Completions", "Prompts", "Resources", "Tools"]

runtime.install()
archive.install()
adapters.install()
loader.prepare()
_host.current = WasmHost()
