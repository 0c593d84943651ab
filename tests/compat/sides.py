"""Starts a pinned server as a user would: under Node with its real token, and under Toolbay with its recipe."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .client import Launch
from .downloads import offline_variables, program
from .pins import BUILD, ROOT, Pin, expand


class NotAdded(Exception):
    """A command of Toolbay's failed, or the server did not start. The message is what Toolbay printed."""


def empty_folder(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def reset_server_folder(pin: Pin) -> None:
    """Leaves the pin's files in it, and nothing else."""
    folder = empty_folder(pin.server_folder)
    for name, text in pin.files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def under_node(pin: Pin, home: Path, authority: Path) -> Launch:
    secrets = pin.secret_values()
    reset_server_folder(pin)
    for add_on in pin.unused_add_ons:
        empty_module = pin.folder / "install/node_modules" / f"{add_on}.js"
        empty_module.parent.mkdir(parents=True, exist_ok=True)
        empty_module.touch()
    variables = pin.recipe.get("env", {})
    fixed = {name: variable["value"] for name, variable in variables.items() if "value" in variable}
    env = {name: expand(value, secrets) for name, value in (secrets | fixed | pin.env).items()}
    env = {"HOME": str(home), "NODE_EXTRA_CA_CERTS": str(authority), "TZ": "UTC"} | env
    words = [expand(word, secrets) for word in pin.recipe.get("args", []) + pin.args]
    command = [shutil.which("node") or "node", str(program(pin)), *words]
    # In the sandbox, relative paths start in the granted folder.
    working_folder = pin.server_folder if pin.files else home
    return Launch(command, env, working_folder, home / "stderr.log")


@dataclass
class Toolbay:
    """One user's Toolbay, with its runtime installed."""

    binary: Path
    home: Path
    authority: Path
    cache: Path = BUILD / "test-cache"

    def __post_init__(self) -> None:
        runtimes = self.home / ".local/share/toolbay/standard/runtimes"
        runtimes.mkdir(parents=True)
        (runtimes / "node.wasm").symlink_to(ROOT / "target/runtimes/node.wasm")

    @property
    def env(self) -> dict[str, str]:
        """It has no PATH, since serving must need no Node."""
        return {"HOME": str(self.home), "XDG_CACHE_HOME": str(self.cache), "SSL_CERT_FILE": str(self.authority)}

    @property
    def log(self) -> Path:
        return self.home / "stderr.log"

    def run(self, *words: str, stdin: str = "", env: dict[str, str] | None = None) -> str:
        done = subprocess.run(
            [self.binary, *words],
            input=stdin,
            text=True,
            env=self.env | (env or {}),
            cwd=self.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        with (self.home / "commands.log").open("a") as log:
            log.write(f"$ toolbay {' '.join(words)}\n{done.stdout}\n")
        if done.returncode != 0:
            raise NotAdded(done.stdout.strip())
        return done.stdout

    def store_secrets(self, pin: Pin) -> None:
        for name, value in pin.secret_values().items():
            self.run("secret", "set", name, stdin=value)

    def add(self, pin: Pin) -> None:
        """The only grant beyond the recipe and the pin's own is the one that lets public names lead to the mock."""
        words = ["add", f"npm:{pin.package}@{pin.version}", "--name", pin.name, "--yes", *pin.flags]
        if pin.recipe:
            words.append("--accept-recipe")
        if pin.recipe.get("network") or "--network" in pin.flags:
            words += ["--private-network", "127.0.0.1/32"]
        if pin.files:
            words += ["--write", str(pin.server_folder)]
        for name, value in pin.env.items():
            words += ["--env", f"{name}={value}"]
        if pin.args:
            words += ["--", *pin.args]
        reset_server_folder(pin)
        printed = self.run(*words, env={"PATH": os.environ["PATH"], **offline_variables(pin)})
        # A server that does not start is added all the same, since it may only lack a setting.
        _, has_not_started, why = printed.partition(f"{pin.name} is not served yet: ")
        if has_not_started:
            raise NotAdded(why.partition(f"\nAdded {pin.name}")[0])

    def serve_own_names(self, pin: Pin) -> None:
        """Takes the plugin's name off its tools. The long timeout is for a busy machine and a debug build."""
        config = self.home / ".config/toolbay/toolbay.toml"
        heading = f"[plugins.{pin.name}]\n"
        config.write_text(config.read_text().replace(heading, f'{heading}prefix = false\nlimits.timeout = "2m"\n'))

    def launch(self) -> Launch:
        return Launch([str(self.binary), "serve"], self.env, self.home, self.log)
