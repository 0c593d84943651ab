"""Plugins that are packed straight from files, and scripts that run both under Node and in the runtime."""

import fcntl
import functools
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from .bay import BUILD, ROOT, TOOLBAY
from .packaged import attachment, custom_section

RUNTIME = ROOT / "target" / "runtimes" / "node.wasm"
SCRIPT_SERVER = ROOT / "tests" / "node" / "script-server.cjs"
PACKED = BUILD / "test-packed"


def files_below(folder, prefix=""):
    paths = sorted(Path(folder).rglob("*"))
    return {prefix + str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def write_tarball(path, files):
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for name, contents in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(contents)
            tar.addfile(entry, io.BytesIO(contents))


def pack(files, program):
    """The file of a plugin whose package, at /toolbay/node_modules/server, has these files. Each is packed once."""
    files = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    runtime = RUNTIME.read_bytes()
    digest = hashlib.sha256(runtime + program.encode())
    for name, contents in files.items():
        digest.update(name.encode() + contents)
    PACKED.mkdir(exist_ok=True)
    plugin = PACKED / f"{digest.hexdigest()[:16]}.wasm"
    with open(PACKED / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not plugin.exists():
            package = attachment("package", run_pack_tool(files, program))
            plugin.write_bytes(runtime + package + custom_section("toolbay.manifest", b'{"stateful":true}'))
    return plugin


def run_pack_tool(files, program):
    with tempfile.TemporaryDirectory() as home:
        work = Path(home, "work")
        work.mkdir()
        write_tarball(work / "server.tgz", files)
        config = Path(home, "config", "toolbay.toml")
        config.parent.mkdir()
        config.write_text(
            f'[plugins.pack]\nsource = "{RUNTIME}"\nwrite = [{{ path = "{work}", at = "/work" }}]\n'
            'limits = { timeout = "10m", memory = "1GiB" }\n'
        )
        request = {
            "program": f"node_modules/server/{program}",
            "packages": [{"path": "node_modules/server", "tarball": "/work/server.tgz"}],
            "output": "/work/package",
        }
        env = {"HOME": home, "XDG_CACHE_HOME": str(BUILD / "test-cache")}
        command = [TOOLBAY, "call", "--config", config, "pack", json.dumps(request)]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return (work / "package").read_bytes()


@functools.cache
def script_plugin(libraries=None):
    """`libraries` is a node_modules folder, whose packages a script can require."""
    files = {"index.cjs": SCRIPT_SERVER.read_bytes()}
    if libraries:
        files |= files_below(libraries, "node_modules/")
    return pack(files, "index.cjs")


def connect_to_script(bay, settings="", libraries=None):
    """A client of the plugin `script`. `settings` are the lines of its table in the config."""
    shutil.copy(script_plugin(libraries), bay.plugins / "script.wasm")
    return bay.configure(f"[plugins.script]\n{settings}\n").connect()


def printed(result):
    assert not result.get("isError"), result["content"]
    return json.loads(result["content"][0]["text"])


def run_in_toolbay(client, source):
    """The values that the script printed."""
    return printed(client.request("tools/call", name="script", arguments={"source": source}))


def run_in_node(source, libraries=None, **variables):
    request = {"id": 1, "method": "tools/call", "params": {"arguments": {"source": source}}}
    env = {"PATH": os.environ["PATH"], "NODE_PATH": str(libraries or ""), **variables}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", SCRIPT_SERVER], env=env, text=True, **streams) as node:
        node.stdin.write(json.dumps(request) + "\n")
        node.stdin.flush()
        line = node.stdout.readline()
        node.kill()
    return printed(json.loads(line)["result"])


def assert_as_in_node(client, source, libraries=None, **variables):
    """Runs a script in both, and gives what it printed."""
    expected = run_in_node(source, libraries, **variables)
    assert expected, "the script printed nothing"
    found = run_in_toolbay(client, source)
    assert found == expected, f"the runtime printed\n{found}\nand Node printed\n{expected}"
    return expected
