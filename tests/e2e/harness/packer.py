"""Runs the OpenAPI runtime's `pack` as the host does, and reads the archive that it writes."""

import json
import struct
from pathlib import Path

from .client import text
from .openapi import RUNTIME

LOCAL_URL = "file:///specs/api.json"


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body_of(schema, media_type="application/json", **rest):
    return {"required": True, "content": {media_type: {"schema": schema}}, **rest}


def check_with_host(bay, schemas):
    """What `toolbay check` says of these input schemas. It compiles each one, and knows what clients reject."""
    tools = [{"name": f"t{number}", "input": it} for number, it in enumerate(sorted(set(map(json.dumps, schemas))))]
    listed = json.dumps(json.dumps(tools))
    bay.install("shapeshift", config=f"plugins.shapeshift.env.TOOLS = {listed}")
    findings = json.loads(bay.run("check", "--json", status=None).stdout)
    assert len(bay.connect().tools()) == len(tools), findings
    return [line for line in findings["problems"] + findings["warnings"] if "VS Code takes at most" not in line]


class Refused(Exception):
    """`pack` would not take the document."""


class Packed:
    def __init__(self, report, archive):
        self.archive = archive
        self.api = report["api"]
        self.listed = {operation["name"]: operation for operation in report["operations"]}
        self.left_out = {entry["operation"]: entry["reason"] for entry in report["left_out"]}
        self.records = {}
        [count] = struct.unpack_from("<I", archive)
        for offset, key_length, record_length in struct.iter_unpack("<III", archive[4 : 4 + 12 * count]):
            key_end = offset + key_length
            if key_length > 0:
                self.records[archive[offset:key_end]] = archive[key_end : key_end + record_length]

    def operation(self, name):
        return json.loads(self.records[f"operation/{name}".encode()])

    def documentation(self, name):
        return json.loads(self.records[f"documentation/{name}".encode()])

    def schema(self, name):
        return self.documentation(name)["input_schema"]

    def arguments(self, name):
        return self.schema(name)["properties"]

    def parameters(self, name):
        return {parameter["name"]: parameter for parameter in self.operation(name)["parameters"]}


class Packer:
    def __init__(self, bay, limits=""):
        self.folder = bay.folder / "packing"
        self.folder.mkdir()
        bay.replace_plugin("openapi", RUNTIME.read_bytes())
        folder = f'{{ path = {json.dumps(str(self.folder))}, at = "/work" }}'
        bay.configure(f'plugins.openapi.write = [{folder}]\n[limits]\ntimeout = "5m"\n{limits}')
        bay.run("inspect", RUNTIME)
        self.client = bay.connect()
        self.requested = []

    def pack(self, source, url=LOCAL_URL, others=None):
        """A source is a path, bytes, text or a JSON value. `others` has the source at each address that has one."""
        documents = [self.save(url, source, 0)]
        self.requested = []
        while True:
            result = self.client.call("openapi_pack", documents=documents, output="/work/api")
            if result.get("isError"):
                raise Refused(text(result))
            answer = json.loads(text(result))
            if "needs" not in answer:
                return Packed(answer, (self.folder / "api").read_bytes())
            for needed in answer["needs"]:
                assert needed not in self.requested
                self.requested.append(needed)
                if needed in (others or {}):
                    documents.append(self.save(needed, others[needed], len(documents)))
                else:
                    documents.append({"url": needed, "error": "no such file"})

    def save(self, url, source, number):
        if isinstance(source, Path):
            source = source.read_bytes()
        elif not isinstance(source, str | bytes):
            source = json.dumps(source)
        (self.folder / str(number)).write_bytes(source.encode() if isinstance(source, str) else source)
        return {"url": url, "file": f"/work/{number}"}
