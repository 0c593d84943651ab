"""Installs a pinned server. This is the only part that uses the network, and it runs none of the server's code."""

import json
import shutil
import subprocess
from functools import cache
from pathlib import Path

from .pins import BUILD, PUBLISHED_BEFORE, Pin

NPM_CACHE = BUILD / "compat/npm-cache"


@cache
def registry() -> str:
    return subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()


def offline_variables(pin: Pin) -> dict[str, str]:
    """With these, npm installs the same versions again from its cache, where there is no network."""
    installed = json.loads((pin.folder / "install/installed.json").read_text())
    return {
        "npm_config_offline": "true",
        "npm_config_cache": str(NPM_CACHE),
        "npm_config_before": PUBLISHED_BEFORE,
        # The cache knows each download by its address.
        "npm_config_registry": installed["registry"],
    }


def download(pin: Pin) -> None:
    """Does nothing once the server is there."""
    folder = pin.folder / "install"
    marker = folder / "installed.json"
    wanted = {"version": f"{pin.package}@{pin.version}", "before": PUBLISHED_BEFORE, "registry": registry()}
    if marker.exists() and json.loads(marker.read_text()) == wanted and NPM_CACHE.exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "package.json").write_text('{"private": true}')
    command = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    command += ["--before", PUBLISHED_BEFORE, "--cache", str(NPM_CACHE), wanted["version"]]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    marker.write_text(json.dumps(wanted))


def program(pin: Pin) -> Path:
    """The file that `npx` would run."""
    package = pin.folder / "install/node_modules" / pin.package
    programs = json.loads((package / "package.json").read_text())["bin"]
    if isinstance(programs, dict):
        programs = next(iter(programs.values()))
    return package / str(programs)
