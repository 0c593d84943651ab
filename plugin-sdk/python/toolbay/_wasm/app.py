"""The module that componentize-py imports. What is in memory when it ends is the plugin."""

from typing import cast

from .. import _host
from . import archive, loader, runtime, watch
from .exports import Completions, Prompts, Resources, Tools
from .host import WasmHost

__all__ = ["Completions", "Prompts", "Resources", "Tools"]

runtime.install()
archive.install()
_host.current = cast(_host.Host, watch.NoHost())
loader.prepare()
_host.current = WasmHost()
