"""What `pack` makes of schemas and bodies."""

import json
import random

from harness.openapi import document, operation, parameter
from harness.packer import body_of, check_with_host, ref
from jsonschema import Draft202012Validator

TEXT = {"type": "string"}
NUMBER = {"type": "integer"}
FILE = {"type": "string", "format": "binary"}
NAMED = {"type": "object", "properties": {"name": TEXT}}


def pack_bodies(packer, bodies, version="3.0.3", **schemas):
    paths = {f"/{name}": {"post": operation(name, requestBody=body)} for name, body in bodies.items()}
    return packer.pack(document(paths, version, components={"schemas": schemas}))


def plain(packer, schema, version="3.0.3", **schemas):
    paths = {"/a": {"get": operation("a", parameter("value", "query", schema))}}
    return packer.pack(document(paths, version, components={"schemas": schemas})).arguments("a")["value"]


def test_each_dialects_keywords_become_plain_ones(packer):
    cases = [
        ({**TEXT, "nullable": True, "enum": ["a"]}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({**TEXT, "x-nullable": True}, {"type": ["string", "null"]}),
        ({"anyOf": [TEXT, {"type": "null"}], "title": "User Id"}, {"type": ["string", "null"]}),
        ({**NUMBER, "minimum": 0, "exclusiveMinimum": True}, {**NUMBER, "exclusiveMinimum": 0}),
        ({**NUMBER, "maximum": "9", "exclusiveMaximum": False}, {**NUMBER, "maximum": 9}),
        ({"const": "a"}, {**TEXT, "enum": ["a"]}),
        ({"type": "Long", "format": "int64", "default": "many", "xml": {}}, NUMBER),
        ({"type": "boolean", "default": "true"}, {"type": "boolean", "default": True}),
        ({"items": TEXT, "enum": ["a"]}, {"type": "array", "items": TEXT, "description": "Values: a."}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"type": "object"}, {"type": "object", "properties": {}, "additionalProperties": True}),
        ({**TEXT, "format": "date", "deprecated": True}, {**TEXT, "format": "date", "description": "Deprecated."}),
        ({**TEXT, "format": "byte", "pattern": r"\A\h+"}, {**TEXT, "description": r"In base64. Pattern: `\A\h+`."}),
        ({**TEXT, "description": "A tag", "example": "v1"}, {**TEXT, "description": 'A tag. Example: "v1".'}),
        ({"type": "object", "oneOf": [TEXT, {"oneOf": [NUMBER, TEXT]}]}, {"anyOf": [TEXT, NUMBER]}),
    ]
    for written, expected in cases:
        assert plain(packer, written) == expected, written


def test_all_of_is_merged_and_read_only_fields_are_dropped(packer):
    base = {
        "required": ["id", "age"],
        "properties": {"id": ref("Id"), "age": {"type": "number", "minimum": 0, "maximum": 9, "description": "Base"}},
        "additionalProperties": False,
    }
    more = {"required": ["name"], "properties": {"name": TEXT, "age": {**NUMBER, "minimum": 1, "description": "Own"}}}
    assert plain(packer, {"allOf": [ref("Base"), more]}, Base=base, Id={**TEXT, "readOnly": True}) == {
        "type": "object",
        "properties": {"age": {**NUMBER, "minimum": 1, "maximum": 9, "description": "Own"}, "name": TEXT},
        "required": ["age", "name"],
    }


def test_a_cycle_is_cut_and_a_shared_base_is_not(packer):
    node = {"allOf": [ref("Named"), {"properties": {"owner": ref("Named"), "children": {"items": ref("Node")}}}]}
    fields = plain(packer, ref("Node"), Node=node, Named=NAMED)["properties"]
    assert fields["owner"] == NAMED
    assert fields["children"]["items"] == {
        "type": "object",
        "properties": {},
        "additionalProperties": True,
        "description": "Another Node, like the one that it is in.",
    }


def test_the_branches_of_a_discriminator_say_their_tags(packer):
    discriminator = {"propertyName": "kind", "mapping": {"cat": "#/components/schemas/Cat"}}
    schemas = {
        "Pet": {"properties": {"kind": TEXT}, "oneOf": [ref("Cat"), ref("Dog")], "discriminator": discriminator},
        "Cat": {"allOf": [ref("Pet"), {"properties": {"lives": NUMBER}}]},
        "Dog": {"allOf": [ref("Pet"), {"properties": {"breed": TEXT}}]},
    }
    cat, dog = plain(packer, ref("Pet"), **schemas)["anyOf"]
    assert (cat["description"], dog["description"]) == ('Its `kind` is "cat".', 'Its `kind` is "Dog".')
    assert list(cat["properties"]) == ["kind", "lives"]
    assert "anyOf" not in plain(packer, ref("Cat"), **schemas)


def test_a_large_schema_loses_descriptions_before_it_loses_fields(packer):
    def wide(count, inner):
        return {"properties": {f"field{number}": {**inner, "description": "word " * 100} for number in range(count)}}

    described = plain(packer, wide(10, wide(15, TEXT)))
    assert described["properties"]["field9"]["properties"]["field14"] == TEXT
    cut = plain(packer, wide(30, wide(30, TEXT)))
    assert len(json.dumps(cut)) < 17_000
    assert "left out for size: field0, field1" in cut["properties"]["field29"]["description"]
    zones = plain(packer, {**TEXT, "enum": [f"zone {number}" for number in range(900)]})
    assert zones == {**TEXT, "description": "One of 900 values, such as zone 0, zone 1, zone 2, zone 3, zone 4."}


def random_schema(chance, depth):
    """A schema that says its type wherever it has keywords for one, as an API's do."""
    leaves = [
        {},
        {**TEXT, "maxLength": 1},
        {"type": ["integer", "null"], "exclusiveMinimum": 1},
        {"type": "number", "maximum": 1.5},
        {"enum": ["a", 2, None]},
        {"type": "null"},
        ref("Tree"),
    ]
    if depth == 0:
        return chance.choice(leaves)
    one, other = random_schema(chance, depth - 1), random_schema(chance, chance.randrange(depth))
    return chance.choice(
        [
            {"oneOf": [one, other]},
            {"anyOf": [one, other]},
            {"allOf": [one, other]},
            {"allOf": [one, {"not": other}]},
            {"type": "array", "items": one},
            {"type": "array", "prefixItems": [one], "items": other},
            {"type": "object", "properties": {"a": one}, "required": ["a"], "additionalProperties": other},
            {"type": ["object", "null"], "properties": {"a": one, "b": other}},
            {"type": "object", "patternProperties": {"^a": one}, "additionalProperties": other},
        ]
    )


def test_a_plain_schema_accepts_whatever_the_documents_does(packer, bay):
    chance = random.Random(1)
    written = {f"s{number}": random_schema(chance, chance.randint(1, 3)) for number in range(400)}
    components = {"schemas": {"Tree": {"type": ["object", "string"], "properties": {"a": ref("Tree")}}}}
    paths = {f"/{name}": {"get": operation(name, parameter("value", "query", it))} for name, it in written.items()}
    packed = packer.pack(document(paths, "3.1.0", components=components))
    leaves = [None, True, 1, 2, 1.25, "a", "ab"]
    values = [*leaves, {}, [], *([leaf, "a"] for leaf in leaves), *({"a": leaf, "b": 2} for leaf in leaves)]
    values += [{"a": value} for value in values] + [[value] for value in values]
    refusals = 0
    for name, schema in written.items():
        original = Draft202012Validator({**schema, "components": components})
        converted = Draft202012Validator(packed.arguments(name)["value"])
        for value in values:
            if not converted.is_valid(value):
                refusals += 1
                assert not original.is_valid(value), (schema, converted.schema, value)
    assert refusals > len(written) * len(values) / 2
    assert check_with_host(bay, [packed.schema(name) for name in written]) == []


def test_a_body_is_flattened_only_where_that_loses_nothing(packer):
    schemas = {
        "known": NAMED,
        "closed": {"type": "object", "additionalProperties": False},
        "unlisted": {**NAMED, "required": ["other"]},
        "open": {**NAMED, "additionalProperties": True},
        "map": {**NAMED, "additionalProperties": TEXT},
        "free": {"type": "object"},
        "choice": {**NAMED, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        "list": {"type": "array", "items": NAMED},
        "wide": {"properties": {f"field{number}": TEXT for number in range(201)}},
    }
    packed = pack_bodies(packer, {name: body_of(schema) for name, schema in schemas.items()})
    flattened = {"known": ["name"], "closed": [], "unlisted": ["name", "other"]}
    assert {name: list(packed.arguments(name)) for name in schemas} == {
        it: flattened.get(it, ["body"]) for it in schemas
    }
    assert packed.schema("list")["required"] == ["body"]


def test_the_fields_of_an_optional_body_are_optional(packer):
    packed = pack_bodies(packer, {"a": body_of({**NAMED, "required": ["name"]}, required=False)})
    assert "required" not in packed.schema("a")
    assert packed.arguments("a")["name"]["description"] == "Required if any field of the body is given."


def test_the_best_media_type_is_chosen(packer):
    upload = {"properties": {"file": FILE}, "required": ["file"]}
    cases = [
        (NAMED, ["application/xml", "application/vnd.a+json", "application/json"], "application/json"),
        (NAMED, ["application/json-patch+json", "application/merge-patch+json"], "application/merge-patch+json"),
        (NAMED, ["multipart/form-data", "application/x-www-form-urlencoded"], "application/x-www-form-urlencoded"),
        (NAMED, ["application/xml", "*/*"], "application/json"),
        (NAMED, ["application/json\r\nX: y", "text/xml"], "text/xml"),
        (upload, ["application/json", "multipart/form-data"], "multipart/form-data"),
        (FILE, ["*/*"], "application/octet-stream"),
        (FILE, ["multipart/form-data", "image/png"], "image/png"),
    ]
    for schema, offered, chosen in cases:
        body = {"content": {media_type: {"schema": schema} for media_type in offered}}
        assert pack_bodies(packer, {"a": body}).operation("a")["body"]["media_type"] == chosen


def test_files_and_text_have_arguments_of_their_own_kind(packer):
    parts = body_of({"properties": {"one": FILE, "many": {"items": FILE}, "meta": NAMED}}, "multipart/form-data")
    parts["content"]["multipart/form-data"]["encoding"] = {"one": {"contentType": "image/png"}}
    bodies = {"parts": parts, "raw": body_of({}, "image/png"), "xml": body_of(NAMED, "application/xml")}
    packed = pack_bodies(packer, {**bodies, "unnamed": body_of(FILE, "multipart/form-data")})
    assert packed.operation("unnamed")["body"]["encodings"]["file"]["is_file"]
    arguments = packed.arguments("parts")
    for file in [arguments["one"], arguments["many"]["items"], packed.arguments("raw")["body"]]:
        assert {"path", "text", "base64"} <= set(file["properties"])
    assert arguments["meta"] == NAMED
    encodings = packed.operation("parts")["body"]["encodings"]
    assert {name: (it["is_file"], it["media_type"]) for name, it in encodings.items()} == {
        "one": (True, "image/png"),
        "many": (True, None),
    }
    assert packed.arguments("xml") == {
        "body": {**TEXT, "description": "The text of the body, as application/xml. It holds {name}."}
    }


def test_swaggers_body_and_form_parameters_become_a_body(packer):
    note = {"name": "note", "in": "formData", "type": "string", "required": True}
    pet = {"name": "pet", "in": "body", "required": True, "schema": {"$ref": "Pet"}}
    paths = {
        "/json": {"post": operation("json", pet)},
        "/xml": {"post": operation("xml", pet, consumes=["application/xml"], produces=["text/csv"])},
        "/form": {"post": operation("form", note)},
        "/file": {"post": operation("file", note, {"name": "photo", "in": "formData", "type": "file"})},
    }
    types = {"consumes": ["text/plain", "application/json"], "produces": ["application/json"]}
    packed = packer.pack({"swagger": "2.0", "paths": paths, "definitions": {"Pet": NAMED}, **types})
    assert {
        name: (packed.operation(name)["body"]["media_type"], list(packed.arguments(name))) for name in packed.listed
    } == {
        "json": ("application/json", ["name"]),
        "xml": ("application/xml", ["body"]),
        "form": ("application/x-www-form-urlencoded", ["note"]),
        "file": ("multipart/form-data", ["note", "photo"]),
    }
    assert packed.schema("file")["required"] == ["note"]
    assert packed.operation("file")["body"]["encodings"]["photo"]["is_file"]
    assert [packed.operation(name)["answer_types"] for name in ["json", "xml"]] == [["application/json"], ["text/csv"]]
