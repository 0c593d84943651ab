"""A real OCI registry on loopback, and the tools that publish to it."""

import contextlib
import hashlib
import json
import os
import subprocess

import bcrypt

from .services import free_port, program, running


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def with_manifest(component, **manifest):
    """The component, with a `toolbay.manifest` section that overrides its own."""
    body = b"\x10toolbay.manifest" + json.dumps(manifest).encode()
    return component + bytes([0, len(body) & 127 | 128, len(body) >> 7]) + body


class Registry:
    def __init__(self, folder, port):
        self.folder, self.host = folder, f"127.0.0.1:{port}"

    def tool(self, *command):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "COSIGN_PASSWORD": ""}
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def push(self, name, component, kind="application/wasm"):
        """Pushes with oras, and gives the source."""
        (self.folder / "plugin.wasm").write_bytes(component)
        (self.folder / "config.json").write_text('{"architecture": "wasm", "os": "wasip2"}')
        config = "config.json:application/vnd.wasm.config.v0+json"
        self.tool("oras", "push", "--plain-http", "--config", config, f"{self.host}/{name}", f"plugin.wasm:{kind}")
        return f"oci://{self.host}/{name}"

    def resolve(self, name):
        return self.tool("oras", "resolve", "--plain-http", f"{self.host}/{name}").strip()

    def key(self, name):
        self.tool("cosign", "generate-key-pair", "--output-key-prefix", name)
        return self.folder / f"{name}.pub"

    def sign(self, name, key, bundle=True):
        offline = ["--use-signing-config=false", "--tlog-upload=false", f"--new-bundle-format={bundle}"]
        target = f"{self.host}/{name.split(':')[0]}@{self.resolve(name)}"
        self.tool("cosign", "sign", "--yes", "--key", key.with_suffix(".key"), *offline, target)

    def blob(self, data):
        hex = digest(data).removeprefix("sha256:")
        return self.folder / "docker/registry/v2/blobs/sha256" / hex[:2] / hex / "data"


@contextlib.contextmanager
def registry(folder, auth=None, password=None):
    """With a password, it lets in only the user `ada`."""
    folder.mkdir()
    port = free_port()
    if password:
        (folder / "users").write_bytes(b"ada:" + bcrypt.hashpw(password.encode(), bcrypt.gensalt(4)))
        auth = {"htpasswd": {"realm": "test", "path": str(folder / "users")}}
    config = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "http": {"addr": f"127.0.0.1:{port}"},
        **({"auth": auth} if auth else {}),
    }
    (folder / "config.yml").write_text(json.dumps(config))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running([program("docker-registry"), "serve", folder / "config.yml"], port, **quiet):
        yield Registry(folder, port)
