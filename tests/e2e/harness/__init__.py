"""Drives the real binary. `Bay` is a user's machine, and `Client` a plain MCP client of any revision."""

from .bay import BUILD, ROOT, TOOLBAY, Bay, eventually, reach, tenant, wasm
from .client import FOR_THE_USER, MODERN, REVISIONS, TASKS, Client, RpcError, accept, post, text

__all__ = [
    "BUILD",
    "FOR_THE_USER",
    "MODERN",
    "REVISIONS",
    "ROOT",
    "TASKS",
    "TOOLBAY",
    "Bay",
    "Client",
    "RpcError",
    "accept",
    "eventually",
    "post",
    "reach",
    "tenant",
    "text",
    "wasm",
]
