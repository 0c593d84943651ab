"""Makes a plugin of an OpenAPI document."""

import json
import tempfile
from pathlib import Path

from .bay import ROOT
from .packaged import attachment
from .registry import with_manifest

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
    """Installs the plugin of a document, which is a path or a dict, with no grants. Gives what `pack` answered."""
    with tempfile.TemporaryDirectory(dir=bay.folder) as folder:
        contents = source.read_bytes() if isinstance(source, Path) else json.dumps(source).encode()
        (Path(folder) / "0").write_bytes(contents)
        url = source.as_uri() if isinstance(source, Path) else "file:///document.json"
        arguments = {"documents": [{"url": url, "file": f"{folder}/0"}], "output": f"{folder}/api"}
        done = bay.run("call", "pack", json.dumps(arguments), "--plugin", RUNTIME, "--write", folder)
        archive = (Path(folder) / "api").read_bytes()
    bay.replace_plugin(name, with_manifest(RUNTIME.read_bytes() + attachment("api", archive), lenient=True, operations=True))
    return json.loads(done.stdout)


def api_settings(url, name="api", **env):
    """The lines of a config that point the plugin at a server on loopback, and grant that."""
    lines = [f"plugins.{name}.network = {json.dumps([url])}"]
    for key, value in {"BASE_URL": url, **env}.items():
        lines.append(f"plugins.{name}.env.{key} = {json.dumps(value)}")
    return "\n".join(lines) + "\n"
