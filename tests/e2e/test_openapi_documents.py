"""What `pack` makes of files: real documents, other kinds of file, YAML, references and the limits."""

import json
import re

import pytest
import yaml
from harness.api_documents import EXAMPLES, GITHUB
from harness.openapi import document, operation, parameter
from harness.packer import Refused, body_of, check_with_host, ref
from jsonschema import Draft202012Validator

METHODS = ["get", "put", "post", "delete", "options", "head", "patch"]
PING = document({"/ping": {"get": operation("ping", summary="Café")}})


def refusal(packer, source):
    with pytest.raises(Refused) as refused:
        packer.pack(source)
    return str(refused.value)


def routes(packed):
    return {(listed["method"], listed["path"]) for listed in packed.listed.values()}


def operation_count(source):
    """Counts without the product's help. A path item may be a reference to another."""
    items = source.get("paths", {})
    count = 0
    for item in items.values():
        if "$ref" in item:
            item = items[item["$ref"].removeprefix("#/paths/").replace("~1", "/")]
        count += sum(method in item for method in METHODS)
    return count


def test_every_example_is_served_whole_or_refused_with_its_cause(packer, bay):
    files = sorted(path for path in EXAMPLES.glob("[23].*/**/*") if path.suffix in (".json", ".yaml"))
    refusals, left_out, schemas = {}, set(), []
    for file in files:
        try:
            packed = packer.pack(file)
        except Refused as refused:
            refusals[str(file.relative_to(EXAMPLES))] = str(refused)
            continue
        assert len(packed.listed) == operation_count(yaml.load(file.read_bytes(), yaml.CSafeLoader)), file
        left_out |= {(file.stem, name) for name in packed.left_out}
        schemas += [packed.schema(name) for name in packed.listed]
    assert len(files) == 129
    assert "has no operations" in refusals.pop("3.0/json/openapi-workshop/title.json")
    assert sorted(refusals) == ["3.1/json/webhooks.json", "3.1/yaml/webhooks.yaml"]
    assert all("a webhook is a request that the API sends" in cause for cause in refusals.values())
    assert left_out == {
        ("callbacks", "1 callback"),
        ("security", "the security scheme mutualTLS"),
        ("train-travel", "1 webhook"),
    }
    assert check_with_host(bay, schemas) == []


def test_all_of_githubs_operations_are_served_within_the_default_memory(packer, bay):
    source = json.loads(GITHUB.read_bytes())
    packed = packer.pack(GITHUB)
    written = {(method.upper(), path) for path, item in source["paths"].items() for method in item if method in METHODS}
    assert routes(packed) == written
    assert len(packed.listed) == len(written) > 1000
    assert list(packed.left_out) == [f"{len(source['x-webhooks'])} webhooks"]
    assert all(re.fullmatch("[a-z][a-z0-9_-]{0,39}", name) for name in packed.listed)
    assert packed.schema("issues_create")["required"] == ["owner", "repo", "title"]
    assert packed.listed["repos_upload-release-asset"]["server"] == "https://uploads.github.com"
    assert packed.parameters("repos_get-content")["path"]["encoding"]["allow_reserved"]
    assert packed.documentation("search_repos")["answer_outline"].startswith(
        "{total_count, incomplete_results, items: [{id, "
    )
    assert check_with_host(bay, [packed.schema(name) for name in packed.listed]) == []


def test_the_check_of_schemas_finds_a_bad_one(bay):
    [warning] = check_with_host(bay, [{"type": "object", "properties": {"ids": {"type": "array"}}}])
    assert "without `items`" in warning


def test_the_archive_depends_only_on_what_the_document_says(packer):
    source = json.loads((EXAMPLES / "3.0/json/petstore.json").read_bytes())
    first = packer.pack(source)
    assert packer.pack(yaml.dump(source, sort_keys=False), url="file:///elsewhere/api.yaml").archive == first.archive

    source["components"]["schemas"]["Order"]["properties"]["note"] = {"type": "string"}
    source["paths"] = {"/new": {"get": operation("new")}, **source["paths"]}
    second = packer.pack(source)
    changed = {name for name, listed in first.listed.items() if second.listed[name] != listed}
    assert changed == {"placeOrder", "getOrderById"}
    assert re.fullmatch("[0-9a-f]{16}", second.listed["new"]["fingerprint"])


@pytest.mark.parametrize("write", [lambda it: json.dumps(it, indent=1, ensure_ascii=False), yaml.dump])
def test_a_file_is_read_however_it_was_saved(packer, write):
    text = write(PING).replace('"Caf\\xE9"', "Café")
    windows = text.replace("\n", "\r\n")
    saved = [windows.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")]
    for contents in [*saved, f"\ufeff{text}".encode("utf-16-be"), f"\n\n{text}\n\n".encode()]:
        assert packer.pack(contents).listed["ping"]["summary"] == "Café"


def test_json_may_have_trailing_commas_and_yaml_may_look_like_json(packer):
    assert packer.pack("{openapi: 3.0.0, paths: {/a: {get: {summary: A b}}}}").listed["get_a"]["summary"] == "A b"
    assert list(packer.pack('{"openapi": "3.0.0", "paths": {"/a": {"get": {},},},}').listed) == ["get_a"]


def test_any_other_file_is_refused_with_its_cause(packer):
    causes = [
        ("", "is empty"),
        ('<!DOCTYPE html>\n<div id="swagger-ui"></div>', "is an HTML page"),
        ("<html><script>url: '/v2/openapi.json',</script>", 'which seems to be "/v2/openapi.json"'),
        ('<?xml version="1.0"?><definitions/>', "is XML"),
        (b"\x1f\x8b\x08\x00", "is compressed"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "is not text"),
        ({"info": {"_postman_id": "1"}, "item": []}, "is a Postman collection"),
        ({"swaggerVersion": "1.2", "apis": []}, "is Swagger 1"),
        ("asyncapi: 3.0.0\nchannels: {}", "is AsyncAPI"),
        ({"discoveryVersion": "v1"}, "is a Google Discovery document"),
        ({"message": "Bad credentials"}, 'a server\'s error and not OpenAPI: "Bad credentials"'),
        ("404 page not found", "is not OpenAPI"),
        ([1], "is not OpenAPI"),
        ({"paths": {}}, "does not say which version"),
        ({"openapi": "4.0.0"}, "has the version 4.0.0"),
        (document({}), "has no operations"),
        (json.dumps(PING)[:-20], "is cut short"),
        ('openapi: 3.0.0\ninfo:\n  title: "Pet', "may have been cut short"),
        ('{"openapi": "3.0.0"\n"paths": {}}', "is not valid JSON: expected `,` or `}` at line 2"),
        ("openapi: 3.0.0\ninfo: a: b\npaths: {}\n", "at line 2"),
        ("openapi: 3.0.0\n---\nopenapi: 3.0.0\n", "several YAML documents"),
        ('{"openapi": "3.0.0", "paths": {\n// Pets\n"/a": {"get": {}}}}', "is not valid JSON"),
        ("[" * 5000, "recursion limit"),
        ("a: " + "[" * 200 + "]" * 200, "nested more than 128 deep"),
    ]
    for source, cause in causes:
        assert cause in refusal(packer, source)


def test_yaml_scalars_keep_what_was_written(packer):
    packed = packer.pack("""
openapi: 3.0
info: {title: 2024-01-01, version: 1.10}
paths:
  /a:
    get:
      parameters:
        - {name: on, in: query, schema: {type: string, enum: [yes, no, 1.10, 007, 2024-01-01, 12:30, true, 5]}}
        - {name: 404, in: query, schema: {type: integer, maximum: 18446744073709551615, minimum: -9007199254740993}}
        - {name: huge, in: query, schema: {type: integer, enum: [123456789012345678901234567890]}}
        - {name: ratio, in: query, schema: {type: number, maximum: 1e3, default: 0.50}}
      responses:
        200: {content: {application/json: {schema: {properties: {no: {}}}}}}
""")
    assert (packed.api["title"], packed.api["version"]) == ("2024-01-01", "1.10")
    assert packed.arguments("get_a") == {
        "on": {"type": "string", "enum": ["yes", "no", "1.10", "007", "2024-01-01", "12:30", "true", "5"]},
        "404": {"type": "integer", "maximum": 2**64 - 1, "minimum": -(2**53) - 1},
        "huge": {"type": "integer", "description": "Values: 123456789012345678901234567890."},
        "ratio": {"type": "number", "maximum": 1000, "default": 0.5},
    }
    assert packed.documentation("get_a")["answer_outline"] == "{no}"


def test_a_json_number_that_has_lost_digits_is_never_passed_on(packer):
    schema = {"type": "integer", "enum": [1, 10**30 + 1], "maximum": 10**30 + 1, "default": 10**30 + 1}
    packed = packer.pack(document({"/a": {"get": operation("a", parameter("n", "query", schema, required=True))}}))
    assert packed.arguments("a")["n"] == {"type": "integer", "description": "One of 2 values, such as 1."}
    assert packed.parameters("a")["n"]["fallback"] is None


def test_yaml_anchors_merge_keys_and_templates_are_read(packer):
    packed = packer.pack("""
swagger: 2.0
x-first: &first {in: query, type: integer, description: first}
x-second: &second {type: string, required: true}
paths:
  /a:
    get:
      summary: "Odd \x85\x9d text"
      x-example: {{token}}
      parameters:
        - {description: own, <<: [*first, *second], name: page}
        - {name: body, in: body, schema: &tree {properties: {child: *tree}}}
""")
    assert packed.arguments("get_a")["page"] == {"type": "integer", "description": "own"}
    assert list(packed.arguments("get_a")) == ["page", "child"]
    assert packed.schema("get_a")["required"] == ["page"]


@pytest.mark.parametrize(
    "source",
    [
        '{"openapi": "3.0.0", "paths": {"/a": {"get": {"summary": "x", "summary": "y"}}, "/a": {"put": {}}}}',
        "openapi: 3.0.0\npaths:\n  /a:\n    get: {summary: x, summary: y}\n  /a:\n    put: {}\n",
    ],
)
def test_a_repeated_key_takes_its_last_value_but_a_path_keeps_its_methods(packer, source):
    packed = packer.pack(source)
    assert list(packed.listed) == ["get_a", "put_a"]
    assert packed.listed["get_a"]["summary"] == "y"


def test_references_are_followed_wherever_they_stand(packer):
    limit = parameter("limit", "query", "integer", description="Theirs")
    components = {
        "parameters": {"a/b~c {d}": limit, "alias": {"$ref": "#/components/parameters/a~1b~0c%20%7Bd%7D"}},
        "pathItems": {"pets": {"parameters": [parameter("id", "path")], "get": operation("read")}},
        "requestBodies": {"pet": body_of(ref("Pet"))},
        "schemas": {
            "Pet": {
                "example": {"$id": "https://example.com/pet", "$ref": "elsewhere.json"},
                "properties": {"$ref": {"type": "string"}, "$id": {"type": "integer"}, "tag": ref("Tag")},
            },
            "Tag": {"$id": "https://example.com/tag", "$ref": "#/$defs/word", "$defs": {"word": ref("Word")}},
            "Word": {"$anchor": "word", "type": "string", "maxLength": 9},
        },
    }
    own = [
        {"$ref": "#/components/parameters/alias", "description": "Ours"},
        {"$ref": "#/paths/~1pets~1{id}/parameters/0"},
        parameter("by_id", "query", {"$ref": "https://example.com/tag"}),
        parameter("by_anchor", "query", {"$ref": "#word"}),
    ]
    write = operation("write", *own, requestBody={"$ref": "#/components/requestBodies/pet"})
    paths = {"/pets/{id}": {"$ref": "#/components/pathItems/pets", "put": write}}
    packed = packer.pack(document(paths, "3.1.0", components=components))
    word = {"type": "string", "maxLength": 9}
    assert packer.requested == []
    assert packed.left_out == {}
    assert packed.arguments("read") == {"id": {"type": "string"}}
    assert packed.arguments("write") == {
        "id": {"type": "string"},
        "limit": {"type": "integer", "description": "Ours"},
        "by_id": word,
        "by_anchor": word,
        "ref": {"type": "string", "description": "Sent as `$ref` in the body."},
        "body_id": {"type": "integer", "description": "Sent as `$id` in the body."},
        "tag": word,
    }


@pytest.mark.parametrize("version, bounds", [("3.0.3", {}), ("3.1.0", {"maxLength": 3})])
def test_constraints_beside_a_reference_count_from_3_1(packer, version, bounds):
    schema = {**ref("Word"), "description": "Ours", "maxLength": 3}
    paths = {"/a": {"get": operation("a", parameter("q", "query", schema))}}
    packed = packer.pack(document(paths, version, components={"schemas": {"Word": {"type": "string"}}}))
    assert packed.arguments("a")["q"] == {"type": "string", "description": "Ours", **bounds}


def test_a_broken_reference_costs_only_what_it_names(packer):
    paths = {
        "/schema": {"post": operation("schema", requestBody=body_of({"properties": {"pet": ref("Gone")}}))},
        "/parameter": {"get": operation("parameter", {"$ref": "#/components/parameters/gone"})},
        "/body": {"post": operation("body", requestBody={"$ref": "#/components/requestBodies/gone"})},
        "/loop": {"post": operation("loop", requestBody=body_of(ref("Loop")))},
        "/item": {"$ref": "#/paths/~1item"},
    }
    packed = packer.pack(document(paths, components={"schemas": {"Loop": ref("Loop")}}))
    assert list(packed.listed) == ["schema", "parameter", "body", "loop"]
    assert list(packed.left_out) == ["/item", "3 broken references"]
    assert "leads in a circle" in packed.left_out["/item"]
    assert "the document has no #/components/schemas/Gone" in packed.arguments("schema")["pet"]["description"]
    assert "no #/components/parameters/gone" in packed.documentation("parameter")["description"]
    for name, argument in [("schema", "pet"), ("body", "body"), ("loop", "body")]:
        for value in [{"a": 1}, [1], "a", 1.5, None]:
            Draft202012Validator(packed.schema(name)).validate({argument: value})


def test_yaml_that_has_lost_its_end_is_noticed(packer):
    text = (EXAMPLES / "3.0/yaml/petstore.yaml").read_text()
    [reason] = packer.pack(text[: text.index("\ncomponents:")]).left_out.values()
    assert "may have been cut short" in reason


def test_other_files_are_asked_for_level_by_level(packer):
    base = "https://example.com/specs"
    paths = {"/pets": {"$ref": "paths/pets.yaml"}, "/gone": {"$ref": "gone.yaml"}, "/bad": {"$ref": "/bad.html"}}
    unused = {"Unused": {"$ref": "unused.json"}, "Name": {"type": "string"}}
    pet = {"properties": {"age": {"$ref": "#/Age"}, "name": {"$ref": "api.json#/components/schemas/Name"}}}
    others = {
        f"{base}/paths/pets.yaml": yaml.dump(
            {"post": operation("add", requestBody=body_of({"$ref": "../a b.json#/Pet"}))}
        ),
        f"{base}/a%20b.json": {"Pet": pet, "Age": {"type": "integer"}},
        "https://example.com/bad.html": "<html>",
    }
    packed = packer.pack(document(paths, components={"schemas": unused}), f"{base}/api.json", others)
    assert sorted(packer.requested) == sorted([*others, f"{base}/gone.yaml"])
    assert packed.arguments("add") == {"age": {"type": "integer"}, "name": {"type": "string"}}
    assert packed.left_out["/gone"] == "gone.yaml could not be read: no such file"
    assert "is an HTML page" in packed.left_out["/bad"]


def test_a_bad_operation_is_left_out_and_the_others_are_served(packer):
    paths = {
        "/good": {"get": operation("good", parameter("a b", "header"), callbacks={"done": {}}), "trace": {}},
        "/text": {"get": "soon"},
        "/open/{id": {"get": {}},
        "/line\nbreak": {"get": {}},
        "https://example.com/x": {"get": {}},
        "/list": {"get": {"parameters": {"name": "q"}}},
        "/place": {"get": operation("place", parameter("q", "elsewhere", required=True))},
        "/header": {"get": operation("header", parameter("a\r\nb", "header", required=True))},
        "/parts": {"post": {"requestBody": body_of({"type": "string"}, "multipart/form-data")}},
        "x-note": "an extension",
    }
    packed = packer.pack(document(paths, webhooks={"a": {}, "b": {}}))
    assert list(packed.listed) == ["good"]
    assert '"a b" cannot be the name of a header' in packed.documentation("good")["description"]
    assert packed.left_out == {
        "2 webhooks": "a webhook is a request that the API sends, so there is nothing to call",
        "1 callback": "a callback is a request that the API sends, so there is nothing to call",
        "TRACE /good": "TRACE asks a server to send a request's credentials back",
        "GET /text": "it is not an object",
        "GET /open/{id": "the braces in its path are not in pairs",
        "GET /line break": "its path has a control character",
        "GET https://example.com/x": "its path is a whole address. The host belongs in `servers`",
        "GET /list": "its `parameters` is not a list",
        "GET /place": 'the parameter "q" is not in the path, query, headers or cookies',
        "GET /header": '"a b" cannot be the name of a header',
        "POST /parts": "its body is multipart/form-data, but its schema is not an object of fields",
    }


def test_a_wrong_value_anywhere_never_stops_the_other_operations(packer):
    """Each value of a busy operation is replaced in turn by values of other types."""
    schema = {
        "type": "object",
        "required": ["a"],
        "allOf": [{"properties": {"a": {"type": ["integer"], "enum": [1], "minimum": 0, "default": 1}}}],
        "oneOf": [{"type": "array", "items": {"format": "binary", "pattern": "a"}}, ref("Pet")],
        "discriminator": {"propertyName": "a", "mapping": {"x": "Pet"}},
    }
    media = {"schema": schema, "encoding": {"a": {"contentType": "image/png", "style": "form"}}}
    busy = operation(
        "busy",
        parameter("id", "path", style="label"),
        requestBody={"content": {"multipart/form-data": media}},
        servers=[{"url": "https://{a}.example.com", "variables": {"a": {"default": "b"}}}],
        security=[{"key": ["read"]}],
        tags=["a"],
    )

    def spoiled(value):
        yield from [None, "é{", -1, [], [None], {}]
        if isinstance(value, dict):
            yield from ({**value, key: bad} for key, inner in value.items() for bad in spoiled(inner))
        elif isinstance(value, list):
            yield from (
                [*value[:at], bad, *value[at + 1 :]] for at, inner in enumerate(value) for bad in spoiled(inner)
            )

    paths = {f"/{number}/{{id}}": {"post": bad} for number, bad in enumerate(spoiled(busy))}
    packed = packer.pack(document(paths, components={"schemas": {"Pet": {}}}))
    left_out = [name for name in packed.left_out if name.startswith("POST")]
    assert len(packed.listed) + len(left_out) == len(paths)
    assert len(left_out) < len(paths) / 10
    for schema_text in {json.dumps(packed.schema(name)) for name in packed.listed}:
        Draft202012Validator.check_schema(json.loads(schema_text))


def test_references_that_double_at_each_level_give_a_small_schema(packer):
    schemas = {"0": {"type": "string"}}
    for level in range(1, 60):
        below = ref(str(level - 1))
        schemas[str(level)] = {"properties": {"a": below, "b": below}, "anyOf": [below, {"items": below}]}
    body = body_of({"properties": {"top": ref("59")}})
    paths = {"/a": {"post": operation("a", requestBody=body, responses={"200": body})}}
    packed = packer.pack(document(paths, components={"schemas": schemas}))
    assert len(packed.archive) < 30_000
    assert "left out for size" in json.dumps(packed.schema("a"))


def test_a_document_that_multiplies_itself_is_refused(packer):
    aliases = "".join(f"a{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n" for level in range(60))
    assert "YAML aliases that repeat too much" in refusal(packer, f"a0: &a0 x\n{aliases}")

    wide = {"get": {"requestBody": body_of({f"x-{number}": 0 for number in range(20_000)})}}
    paths = {f"/{number}": {"$ref": "#/x-wide"} for number in range(20_000)}
    assert "repeats so much of itself" in refusal(packer, {**document(paths), "x-wide": wide})


def test_a_document_past_the_limits_is_refused(packer):
    assert "larger than 64 MiB" in refusal(packer, b" " * (64 * 2**20 + 1))
    many = document({f"/{number}": {"get": {}} for number in range(50_001)})
    assert "more than 50,000 operations" in refusal(packer, many)
