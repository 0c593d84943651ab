"""Lets a test call a tool of the built plugin, in the real sandbox."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Called:
    """What a tool returned."""

    text: str
    """The text blocks, joined by line breaks."""
    structured: Any
    """The structured content, or None."""
    is_error: bool
    """Whether the tool failed. `text` then says why."""
    content: list[dict[str, Any]]
    """Every block, as an MCP client gets it."""
    log: str
    """What the build and the plugin printed."""


def call(
    tool: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    flags: Sequence[str | os.PathLike[str]] = (),
    secrets: Mapping[str, str] | None = None,
) -> Called:
    """Calls one of the project's tools. The project is built first if it has changed.

    `flags` are those of `toolbay call`, such as `["--network", url]`. Without any, the plugin has no grants.
    `secrets` has the value of each secret that a `--secret` flag grants.

    It runs `toolbay` from PATH, or the program that the variable TOOLBAY names. It raises RuntimeError if the tool
    could not be called, as when the build fails or there is no such tool.
    """
    command = [os.environ.get("TOOLBAY", "toolbay"), "call", tool, "-", "--json", "--project", ".", *flags]
    given = json.dumps(dict(arguments or {}))
    variables = {**os.environ, **(secrets or {})}
    try:
        done = subprocess.run(
            command, input=given, env=variables, capture_output=True, encoding="utf-8", errors="replace"
        )
    except FileNotFoundError as error:
        raise RuntimeError("cannot run toolbay; put it on PATH, or set TOOLBAY to its path") from error
    if not done.stdout:
        raise RuntimeError(f"the tool could not be called:\n{done.stderr}")
    result = json.loads(done.stdout)
    content = result.get("content", [])
    text = "\n".join(block["text"] for block in content if "text" in block)
    return Called(text, result.get("structuredContent"), result.get("isError", False), content, done.stderr)
