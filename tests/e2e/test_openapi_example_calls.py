"""Calls every operation of the example documents, with arguments that are made from its schema."""

import base64
import functools
import itertools
import json
import re
from urllib.parse import unquote

import pytest
from harness.api_documents import EXAMPLES
from harness.echo_server import EchoServer
from harness.openapi import RUNTIME, EchoedApi, api_settings
from harness.packaged import attachment
from harness.packer import Packer
from harness.registry import with_manifest

METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}
NARROWING = {"answer_jq", "answer_offset"}
# More operations than this are not listed as tools.
MAX_LISTED = 40


class Samples:
    """Makes values of schemas. Each string and number is unlike the others, so that it can be found in a request."""

    def __init__(self):
        self.numbers = itertools.count(7_000_001)
        self.texts = []

    def of(self, schema):
        schema = schema if isinstance(schema, dict) else {}
        allowed = [schema["const"]] if "const" in schema else [it for it in schema.get("enum", []) if it is not None]
        if allowed:
            return self.noted(allowed[0])
        if branches := schema.get("anyOf") or schema.get("oneOf"):
            rest = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
            properties = rest.get("properties", {}) | branches[0].get("properties", {})
            return self.of(rest | branches[0] | {"properties": properties})
        types = schema.get("type", "string")
        return self.of_type(types if isinstance(types, str) else types[0], schema)

    def of_type(self, type, schema):
        properties = schema.get("properties", {})
        if type == "object" and {"path", "text", "base64"} <= properties.keys():
            return {"base64": base64.b64encode(self.of({}).encode()).decode()}
        if type == "object":
            properties = {name: {} for name in schema.get("required", [])} | properties
            properties = properties or {"any": schema.get("additionalProperties")}
            return {name: self.of(each) for name, each in properties.items()}
        if type == "array":
            count = min(max(schema.get("minItems", 0), 2), schema.get("maxItems", 100))
            return [self.of(schema.get("items")) for _ in range(count)]
        if type in ("integer", "number"):
            bound = min(schema.get("maximum", 10**9), schema.get("exclusiveMaximum", 10**9) - 1)
            return self.noted(min(next(self.numbers), int(bound)))
        if type == "string":
            return self.noted(f"v{next(self.numbers)}"[: schema.get("maxLength")])
        return self.noted(True) if type == "boolean" else None

    def noted(self, value):
        if not isinstance(value, (dict, list)):
            self.texts.append(value if isinstance(value, str) else json.dumps(value))
        return value


def operations_of(source):
    """The method of each operation, and the pattern of its path."""
    operations = []
    for path, item in source.get("paths", {}).items():
        if "$ref" in item:
            _, *keys = unquote(item["$ref"]).split("/")
            item = functools.reduce(lambda value, key: value[key.replace("~1", "/")], keys, source)
        operations += [(method.upper(), pattern_of(path)) for method in METHODS & item.keys()]
    return operations


def without_own_servers(source):
    """Every request then goes to `BASE_URL`."""
    for item in source.get("paths", {}).values():
        for holder in [item, *(item[method] for method in METHODS & item.keys())]:
            holder.pop("servers", None)
    return source


def parts_of(source):
    """Documents that have the operations between them, and few enough each for those to be tools."""
    if len(operations_of(source)) <= MAX_LISTED:
        return [source]
    paths = list(source["paths"].items())
    halves = [paths[: len(paths) // 2], paths[len(paths) // 2 :]]
    return [part for half in halves for part in parts_of(source | {"paths": dict(half)})]


def pattern_of(path):
    """It matches what a request for this path has before its query."""
    return ".+".join(re.escape(part) for part in re.split(r"\{[^}]*\}", re.split(r"[?#]", path)[0]))


def whole_text(request):
    headers = [value for _, value in request.header_lines]
    body = request.body.decode()
    if "json" in (request.header("content-type") or ""):
        body = json.dumps(json.loads(body), ensure_ascii=False)
    return unquote("\n".join([request.target, *headers, body]))


@pytest.mark.parametrize("version", ["2.0", "3.0", "3.1"])
def test_each_operation_sends_its_method_its_path_and_every_argument(bay, version):
    documents = {}
    for file in sorted((EXAMPLES / version / "json").rglob("*.json")):
        source = without_own_servers(json.loads(file.read_text()))
        for part in filter(operations_of, parts_of(source)):
            documents[f"d{len(documents)}"] = (file.name, part)
    assert len(documents) >= 5

    # One running packer is many times quicker than `toolbay add` for each document.
    packer = Packer(bay)
    archives = {plugin: packer.pack(source).archive for plugin, (_, source) in documents.items()}
    bay.stop()
    for plugin, archive in archives.items():
        bay.replace_plugin(plugin, with_manifest(RUNTIME.read_bytes() + attachment("api", archive), lenient=True))

    with EchoServer() as server:
        bay.configure("".join(api_settings(server.url, plugin, BASE_URL=f"{server.url}/base") for plugin in documents))
        api = EchoedApi(bay.connect(), server)
        tools = api.client.tools()
        for plugin, (file_name, source) in documents.items():
            uncalled = operations_of(source)
            for name in (name for name in tools if name.startswith(f"{plugin}_")):
                samples = Samples()
                properties = tools[name]["inputSchema"]["properties"]
                arguments = {key: samples.of(schema) for key, schema in properties.items() if key not in NARROWING}
                request = api.sent(name, **arguments)

                method, path = re.search(r"\b([A-Z]+) (/[^\s)]*)", tools[name]["description"]).groups()
                assert request.method == method, (file_name, name)
                assert re.fullmatch("/base" + pattern_of(path), unquote(request.path)), (file_name, name)
                sent = whole_text(request)
                assert [text for text in samples.texts if text not in sent] == [], (file_name, name, sent)
                uncalled.remove((method, pattern_of(path)))
            assert uncalled == [], file_name
