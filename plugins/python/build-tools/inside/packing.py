"""componentize-py imports this to add the bytecode to the archives in /0. The component that it makes is not used.

Compiling leaves much garbage in memory, so it cannot share a run with `preloading`.
"""

from toolbay._wasm import library, pack
from toolbay._wasm.exports import Completions, Prompts, Resources, Tools
from toolbay._wasm.start_up import StartUp

__all__ = ["Completions", "Prompts", "Resources", "StartUp", "Tools"]

library.write_sources("/0/library.sources")
for name in ("library", "packages", "project"):
    pack.pack(sources=f"/0/{name}.sources", earlier=f"/0/{name}.earlier", output=f"/0/{name}.packed")
