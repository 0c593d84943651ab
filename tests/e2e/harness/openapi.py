"""Makes a plugin of an OpenAPI document."""

import json
import tempfile
from pathlib import Path

from .bay import ROOT, Bay
from .sources import install_runtimes

RUNTIME = ROOT / "target/runtimes/openapi.wasm"


def document(paths, version="3.0.3", **rest):
    """A document with these paths, and no server unless `servers` is given."""
    return {"openapi": version, "info": {"title": "Test", "version": "1"}, "paths": paths, **rest}


def operation(name, *parameters, **rest):
    return {"operationId": name, "parameters": list(parameters), "responses": {"200": {"description": "ok"}}, **rest}


def parameter(name, location, schema="string", **rest):
    """`schema` is a schema, or the name of a type."""
    schema = {"type": schema} if isinstance(schema, str) else schema
    return {"name": name, "in": location, "required": location == "path", "schema": schema, **rest}


def add_api(bay, source, name="api"):
    """Installs the plugin of a document, which is a path or a dict, and gives its `operations`.

    `toolbay add` builds it in another home. It gets here as a plain file with no grants, so a test writes its own config.
    """
    with tempfile.TemporaryDirectory(dir=bay.folder) as folder:
        builder = install_runtimes(Bay(Path(folder), bay.env["XDG_CACHE_HOME"]), names=["openapi"])
        file = source if isinstance(source, Path) else Path(folder) / "document.json"
        if file != source:
            file.write_text(json.dumps(source))
        builder.run("add", f"openapi:{file}", "--name", name, "--base-url", "https://api.invalid", "--yes")
        (build,) = builder.store.glob("*.builds/*.wasm")
        bay.replace_plugin(name, build.read_bytes())
        (pin,) = json.loads(builder.lock.read_text())["plugins"]
    operations = []
    for operation_name, line in pin["openapi"]["operations"].items():
        method, path = line.rsplit(" ", 1)[0].split(" ", 1)
        operations.append({"name": operation_name, "method": method, "path": path})
    return {"operations": operations}


def api_settings(url, name="api", network=None, **env):
    """The lines of a config that point the plugin at a server, and grant that. A setting of None is left out."""
    lines = [f"plugins.{name}.network = {json.dumps(network or [url])}"]
    for key, value in {"BASE_URL": url, **env}.items():
        if value is not None:
            lines.append(f"plugins.{name}.env.{key} = {json.dumps(value)}")
    return "\n".join(lines) + "\n"


def request_body(schema, media_type="application/json", required=False, **media):
    return {"required": required, "content": {media_type: {"schema": schema, **media}}}


def fields(*required, **properties):
    """The schema of an object. Each property is a schema, or the name of a type."""
    properties = {name: {"type": it} if isinstance(it, str) else it for name, it in properties.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


class EchoedApi:
    """A client of plugins whose requests all go to one echo server."""

    def __init__(self, client, server):
        self.client, self.server = client, server

    def sent(self, tool, /, **arguments):
        """The one request of a call that must succeed."""
        self.server.requests.clear()
        self.client.ok(tool, **arguments)
        (request,) = self.server.requests
        return request

    def refusal(self, tool, /, **arguments):
        """The message of a call that must fail before anything is sent."""
        self.server.requests.clear()
        message = self.client.failure(tool, **arguments)
        assert self.server.requests == []
        return message
