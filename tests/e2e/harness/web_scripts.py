"""Runs the scripts in tests/node/web under Node and in the runtime, each in a namespace with its own awkward sites."""

import fcntl
import functools
import json
import shutil
import subprocess
import sys

from .bay import BUILD, ROOT, TOOLBAY
from .isolation import isolated
from .node import SCRIPT_SERVER, files_below, pack

SCRIPTS = ROOT / "tests" / "node" / "web"
PACKAGES = SCRIPTS / "node_modules"
PORTS = {"SITE": 8001, "OTHER_SITE": 8002, "CLOSED_SITE": 8003}
ADDRESSES = {name: f"http://127.0.0.1:{port}" for name, port in PORTS.items()}
WITH_SITES = [sys.executable, ROOT / "tests/e2e/harness/awkward_site.py", f"{PORTS['SITE']},{PORTS['OTHER_SITE']}"]
GRANTS = f"network = {json.dumps(list(ADDRESSES.values()))}"


def install_packages():
    with open(SCRIPTS / "package-lock.json") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        installed = PACKAGES / ".package-lock.json"
        if not installed.exists() or installed.stat().st_mtime < (SCRIPTS / "package-lock.json").stat().st_mtime:
            subprocess.run(["npm", "ci", "--ignore-scripts"], cwd=SCRIPTS, check=True)


@functools.cache
def plugin(has_packages):
    files = {path.name: path.read_bytes() for path in sorted(SCRIPTS.glob("*.[cm]js"))}
    if has_packages:
        install_packages()
        packages = files_below(PACKAGES, "node_modules/")
        files |= {name: data for name, data in packages.items() if not name.endswith((".map", "ts", ".md"))}
    return pack({**files, "index.cjs": SCRIPT_SERVER.read_bytes()}, "index.cjs")


def run(command, **variables):
    done = subprocess.run(isolated([*WITH_SITES, *command], **variables), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def lines_in_node(script, **variables):
    # A connection that a script leaves open would keep Node running.
    source = f"await import({json.dumps((SCRIPTS / script).as_uri() + '.mjs')}); process.exit();"
    return run([shutil.which("node"), "--input-type=module", "--eval", source], **ADDRESSES, **variables).splitlines()


def lines_in_toolbay(folder, script, has_packages=False, grants=GRANTS, **variables):
    settings = [f'source = "{plugin(has_packages)}"', "prefix = false", 'limits.timeout = "4m"', grants]
    settings += [f'env.{name} = "{value}"' for name, value in (ADDRESSES | variables).items()]
    config = folder / "web.toml"
    config.write_text("\n".join(["[plugins.web]", *settings]))
    arguments = json.dumps({"source": f"await require('./load.cjs')('{script}', print);"})
    command = [TOOLBAY, "call", "--config", config, "script", arguments]
    output = run(command, HOME=folder, XDG_CACHE_HOME=BUILD / "test-cache")
    return json.JSONDecoder().raw_decode(output)[0]


def assert_prints_as_in_node(folder, script, has_packages=False, **variables):
    actual = lines_in_toolbay(folder, script, has_packages, **variables)
    expected = lines_in_node(script, **variables)
    assert expected, "the script printed nothing"
    assert actual == expected
