"""An npm registry on loopback, for packages that a test writes and for real tarballs that were downloaded before."""

import base64
import gzip
import hashlib
import io
import json
import re
import tarfile

from .mock import Mock
from .registry import archive
from .sources import install_runtime


def integrity(data, algorithm="sha512"):
    return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, data).digest()).decode()}"


def tarball(files):
    """What `npm pack` would make of these paths and texts. A dict or a list is written as JSON."""
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    return gzip.compress(archive({f"package/{path}": text.encode() for path, text in texts.items()}), mtime=0)


def describe(data):
    """What a registry says of the version in this tarball."""
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        top_files = {member.name.partition("/")[2]: member for member in tar if member.name.count("/") == 1}
        package_json = json.loads(tar.extractfile(top_files["package.json"]).read())
    return package_json | {"_hasShrinkwrap": "npm-shrinkwrap.json" in top_files}


def release_order(version):
    return "-" not in version, [int(number) for number in re.findall(r"\d+", version)[:3]]


class NpmRegistry(Mock):
    """With a `token`, it refuses every request that lacks it. `pages` has each tarball, by its path."""

    def __init__(self, token=None, port=0, tls=None):
        super().__init__({}, tls=tls, port=port)
        self.token, self.packages = token, {}

    def close(self):
        self.shutdown()
        self.server_close()

    def serve_to(self, bay):
        """Makes it that user's registry, and gives the user the runtime."""
        bay.env["npm_config_registry"] = self.url
        install_runtime(bay)
        return self

    def publish(self, name, version="1.0.0", files=None, **package_json):
        """Gives the path of its tarball."""
        files = {"package.json": {"name": name, "version": version, **package_json}, **(files or {})}
        return self.publish_tarball(tarball(files))

    def publish_folder(self, folder):
        """Publishes every `.tgz` below the folder."""
        for file in sorted(folder.rglob("*.tgz")):
            self.publish_tarball(file.read_bytes())

    def publish_tarball(self, data, path=None, **dist):
        """`dist` overrides what the registry says of the tarball, such as its `integrity`."""
        about = describe(data)
        name, version = about["name"], about["version"]
        path = path or f"/{name}/-/{name.split('/')[-1]}-{version}.tgz"
        about["dist"] = {"tarball": self.url + path, "integrity": integrity(data), **dist}
        package = self.packages.setdefault(name, {"name": name, "versions": {}, "dist-tags": {}})
        package["versions"][version] = about
        package["dist-tags"]["latest"] = max(package["versions"], key=release_order)

        self.pages[path] = self.page(lambda: data, "application/octet-stream")
        for slash in ("/", "%2f", "%2F"):
            self.pages[f"/{name.replace('/', slash)}"] = self.page(lambda: json.dumps(package), "application/json")
        return path

    def page(self, body, content_type):
        def answer(request):
            if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
                return 401, {}, "{}"
            return 200, {"content-type": content_type}, body()

        return answer
