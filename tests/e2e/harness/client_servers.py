"""Writes servers into a client's settings as that client spells them, and reads them back."""

import json
import shutil
import tomllib

from .bay import wasm
from .client_settings import FILES

CLIENTS = FILES | {"opencode": (".config/opencode/opencode.json", "mcp")}
TIME = ["uvx", "mcp-server-time"]
FILESYSTEM = ["npx", "-y", "@modelcontextprotocol/server-filesystem"]
MEMORY = ["npx", "-y", "@modelcontextprotocol/server-memory"]


def install_standard_plugins(bay):
    folder = bay.plugins.with_name("standard")
    folder.mkdir(exist_ok=True)
    for name in ("fetch", "files", "memory", "time"):
        shutil.copy(wasm(name), folder)


def server(*words, **rest):
    """An entry as most clients spell it."""
    return {"command": str(words[0]), "args": [str(word) for word in words[1:]], **rest}


def as_toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {as_toml(inner)}" for key, inner in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def for_opencode(entry):
    if "command" not in entry:
        return entry
    rest = {"environment" if key == "env" else key: value for key, value in entry.items() if key != "args"}
    return rest | {"type": "local", "command": [entry["command"], *entry["args"]]}


class ClientFile:
    def __init__(self, bay, client):
        self.bay = bay
        self.client = client
        path, self.section = CLIENTS[client]
        self.path = bay.home / path

    @property
    def text(self):
        return self.path.read_bytes().decode()

    def write(self, text):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(text.encode())
        return self

    def write_servers(self, servers, **other_settings):
        if self.client == "codex":
            tables = []
            for name, entry in servers.items():
                lines = "".join(f"{key} = {as_toml(value)}\n" for key, value in entry.items())
                tables.append(f"[mcp_servers.{json.dumps(name)}]\n{lines}")
            return self.write("\n".join(tables))
        if self.client == "opencode":
            servers = {name: for_opencode(entry) for name, entry in servers.items()}
        return self.write(json.dumps({**other_settings, self.section: servers}, indent=2) + "\n")

    @property
    def servers(self):
        return (tomllib.loads if self.client == "codex" else json.loads)(self.text)[self.section]

    def verdicts(self):
        """What an import that is not accepted says of each server, by the words before "stays" or "becomes"."""
        before = self.text
        shown = self.bay.run("import", self.client, status=None)
        assert shown.returncode in (0, 1) and self.text == before, shown.stderr
        verdicts = {}
        for verdict in shown.stdout.replace("\n    ", " | ").splitlines():
            word = " stays: " if " stays: " in verdict else " becomes "
            name, _, rest = verdict.partition(word)
            verdicts[name] = word.lstrip() + rest
        return verdicts

    def move(self, *words, status=0):
        return self.bay.run("import", self.client, "--yes", *words, status=status)

    def undo(self, *words, status=0):
        return self.bay.run("import", self.client, "--undo", *words, status=status)


def plugins(bay):
    return tomllib.loads(bay.config.read_text()).get("plugins", {}) if bay.config.exists() else {}


def files_with(bay, text):
    """The files in the home folder that have this text in clear."""
    return [path for path in bay.home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
