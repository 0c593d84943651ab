"""Finds and reads the entries that `connect` writes."""

import json
import tomllib

FILES = {
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers"),
    "claude-code": (".claude.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
}
URL = "https://tools.example.com/mcp"


def settings(bay, client, text=None):
    file = bay.home / FILES[client][0]
    if text is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    return file


def entry(client, text):
    return (tomllib.loads if client == "codex" else json.loads)(text)[FILES[client][1]]["toolbay"]
