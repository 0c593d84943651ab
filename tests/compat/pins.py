"""The pinned servers in `servers/`, and the recipes that they are started with."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("TOOLBAY_BUILD", ROOT / "target"))
RESULTS = BUILD / "compat"
RECIPES = ROOT / "host/src/admin/recipes.toml"

# npm takes no version that was published after this, which pins every dependency without a lock file.
PUBLISHED_BEFORE = "2027-01-01T00:00:00Z"

Json = Any


@dataclass
class Pin:
    """One file of `servers/`. In its text, `${FOLDER}` stands for a folder that the server may write in."""

    name: str
    package: str
    version: str
    # "first" for the servers that the runtime was developed against, and "next" for the 20 chosen by downloads.
    # "reserve" is for the three after those, which make up for three that are not JavaScript.
    group: str
    # What a user gives beside the recipe: arguments, variables and grant flags.
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    # The dummy value of each secret whose shape the server checks.
    secrets: dict[str, str] = field(default_factory=dict)
    # The files that are in `${FOLDER}` at the start.
    files: dict[str, str] = field(default_factory=dict)
    # Native add-ons that the server loads and does not use. No install script has built them, so Node gets empty ones.
    unused_add_ons: list[str] = field(default_factory=list)
    # Calls that are made in order before all others, each with a `tool` and its `arguments`.
    sequence: list[dict[str, Json]] = field(default_factory=list)
    # Values for arguments of these names, where a schema says too little. They are passed even if they are optional.
    values: dict[str, Json] = field(default_factory=dict)
    # The whole arguments of these tools.
    arguments: dict[str, Json] = field(default_factory=dict)
    # What the mock answers where its ordinary record will not do. `answers.py` has the keys.
    answers: list[dict[str, Json]] = field(default_factory=list)
    # The seconds between calls, for a server that limits its own rate.
    pause: float = 0
    # Hosts that the server reports to and does not need. Its recipe leaves them out, so Toolbay must not reach them.
    telemetry: list[str] = field(default_factory=list)
    # Whether its requests are its client's own messages, whose ids and order are not the server's doing.
    relays_messages: bool = False
    # The steps that are known to differ, each with the reason.
    differs: dict[str, str] = field(default_factory=dict)
    # For a server that cannot run in the sandbox, a pattern for the error that must say why.
    cannot_run: str = ""
    # If such a server starts all the same, the words for `toolbay call` that show its error.
    failing_call: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        """Where its downloads and the details of its last run are."""
        return RESULTS / self.name

    @property
    def server_folder(self) -> Path:
        """What `${FOLDER}` stands for. Both sides get the same path."""
        return self.folder / "files"

    @property
    def recipe(self) -> dict[str, Json]:
        return read_recipes().get(self.package, {})

    def secret_values(self) -> dict[str, str]:
        """A dummy value for each secret of the recipe."""
        values = {}
        for number, name in enumerate(self.recipe.get("secrets", {})):
            values[name] = self.secrets.get(name, f"dummy{number}x7Qm2Lw9Zr4Tb6Vn8Hc")
        return values


def read_recipes() -> dict[str, dict[str, Json]]:
    recipes = tomllib.loads(RECIPES.read_text())["recipe"]
    return {recipe["package"]: recipe for recipe in recipes}


def read_pins() -> dict[str, Pin]:
    pins = []
    for file in (HERE / "servers").glob("*.toml"):
        text = expand(file.read_text(), {"FOLDER": str(RESULTS / file.stem / "files")})
        pins.append(Pin(name=file.stem, **tomllib.loads(text)))
    pins.sort(key=lambda pin: (pin.group, pin.name))
    return {pin.name: pin for pin in pins}


def expand(text: str, values: dict[str, str]) -> str:
    """Fills in each `${NAME}` that has a value."""
    return re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)
