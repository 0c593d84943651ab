"""Drives the real binary. `Bay` is a user's machine, and `Client` a plain MCP client of any revision."""

from .bay import BUILD, ROOT, TOOLBAY, Bay, eventually, wasm
from .client import MODERN, REVISIONS, Client, RpcError, accept, text

__all__ = [
    "BUILD",
    "MODERN",
    "REVISIONS",
    "ROOT",
    "TOOLBAY",
    "Bay",
    "Client",
    "RpcError",
    "accept",
    "eventually",
    "text",
    "wasm",
]
