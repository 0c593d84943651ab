"""Makes HTTP clients send through `web`, since the host does HTTP and there is no `ssl`.

urllib is changed at once. Any other package is changed as it is imported, so a project pays only for those it uses.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

from . import for_aiohttp, for_anyio, for_httpx, for_requests, for_urllib

# Each function gets the package, and a function that runs the package's own code.
ADAPTERS: dict[str, Callable[[Any, Callable[[], None]], None]] = {
    "aiohttp": for_aiohttp.adapt,
    "anyio": for_anyio.adapt,
    "httpx": for_httpx.adapt,
    "requests": for_requests.adapt,
}


class AdaptingLoader:
    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self.loader
        ADAPTERS[module.__name__](module, functools.partial(self.loader.exec_module, module))


class AdaptingFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in ADAPTERS:
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                # A module of the project's own may have such a name, but is no package.
                if spec.loader and spec.submodule_search_locations:
                    spec.loader = AdaptingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


def install() -> None:
    for_urllib.adapt()
    sys.meta_path.insert(0, AdaptingFinder())
