"""Write Toolbay plugins as plain Python functions. They stay ordinary functions, so tests can call them."""

from . import storage
from ._content import Content, Document, Message, Output
from ._context import Context
from ._errors import NotFound, ToolError
from ._registry import complete, listing, prompt, resource, tool

__all__ = [
    "Content",
    "Context",
    "Document",
    "Message",
    "NotFound",
    "Output",
    "ToolError",
    "complete",
    "listing",
    "prompt",
    "resource",
    "storage",
    "tool",
]
