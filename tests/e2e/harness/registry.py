"""A real OCI registry on loopback, and the tools that publish to it."""

import contextlib
import hashlib
import io
import json
import os
import subprocess
import tarfile

import bcrypt
import httpx

from .services import free_port, program, running

# The types of a manifest, its config, a layer and an index.
DOCKER = [
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.container.image.v1+json",
    "application/vnd.docker.image.rootfs.diff.tar.gzip",
    "application/vnd.docker.distribution.manifest.list.v2+json",
]
OCI = [
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.oci.image.layer.v1.tar+gzip",
    "application/vnd.oci.image.index.v1+json",
]


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def with_manifest(component, **manifest):
    """The component, with a `toolbay.manifest` section that overrides its own."""
    body = b"\x10toolbay.manifest" + json.dumps(manifest).encode()
    return component + bytes([0, len(body) & 127 | 128, len(body) >> 7]) + body


def served(bay):
    """The digest of each plugin that the config serves."""
    return [f"sha256:{plugin['digest']}" for plugin in json.loads(bay.run("list", "--json").stdout)["plugins"]]


def archive(files):
    """A tar archive of these paths and contents."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for path, contents in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(contents)
            tar.addfile(entry, io.BytesIO(contents))
    return buffer.getvalue()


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

    def push_blob(self, name, kind, data):
        (self.folder / "blob").write_bytes(data)
        self.tool("oras", "blob", "push", "--plain-http", f"{self.host}/{name.split(':')[0]}", "blob")
        return {"mediaType": kind, "digest": digest(data), "size": len(data)}

    def push_document(self, name, kind, **fields):
        body = json.dumps({"schemaVersion": 2, "mediaType": kind, **fields}).encode()
        url = f"http://{self.host}/v2/{name.replace(':', '/manifests/')}"
        httpx.put(url, content=body, headers={"content-type": kind}, trust_env=False).raise_for_status()
        return {"mediaType": kind, "digest": digest(body), "size": len(body)}

    def push_image(self, name, *layers, kinds=DOCKER):
        """Pushes these layers as `docker push` lays them out, and gives the manifest's descriptor."""
        config = self.push_blob(name, kinds[1], b'{"architecture": "amd64", "os": "linux"}')
        layers = [self.push_blob(name, kinds[2], layer) for layer in layers]
        return self.push_document(name, kinds[0], config=config, layers=layers)

    def push_index(self, name, *layers, kinds=OCI):
        """Pushes them as buildx does: an index of the image and a record of its build."""
        record = self.push_image(name, b"{}", kinds=[*OCI[:2], "application/vnd.in-toto+json"])
        record["platform"] = {"architecture": "unknown", "os": "unknown"}
        image = self.push_image(name, *layers, kinds=kinds) | {"platform": {"architecture": "amd64", "os": "linux"}}
        self.push_document(name, kinds[3], manifests=[record, image])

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
