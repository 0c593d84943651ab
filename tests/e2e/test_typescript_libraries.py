"""Which objects of Valibot and ArkType take unknown keys. The suite in each language covers zod."""

import json

from harness import ROOT, author

LIBRARIES = ["valibot@1.6.0", "@valibot/to-json-schema@1.8.1", "arktype@3.0.7"]
SCRIPT = """
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import * as v from "valibot";

const { toolInputSchema } = await import(process.argv[2]);
const valibot = v.object({
  fixed: v.object({ a: v.string() }),
  loose: v.looseObject({ a: v.string() }),
  described: v.optional(v.pipe(v.looseObject({}), v.description("Anything."))),
  rest: v.objectWithRest({ a: v.string() }, v.number()),
});
const arktype = type({ fixed: { a: "string" }, any: "object", rest: { a: "string", "[string]": "unknown" } });
console.log(JSON.stringify([toStandardJsonSchema(valibot), arktype].map(toolInputSchema)));
"""


def open_fields(schema):
    assert schema["additionalProperties"] is False
    return {name for name, field in schema["properties"].items() if field.get("additionalProperties") is not False}


def test_an_object_that_takes_further_keys_on_purpose_stays_open(tmp_path):
    author.run(tmp_path, "npm", "install", "--prefix", ".", "--ignore-scripts", "--no-audit", *LIBRARIES)
    (tmp_path / "describe.mjs").write_text(SCRIPT)
    sdk = ROOT / "plugin-sdk/typescript/src/schema.ts"
    printed = author.run(tmp_path, "node", "--experimental-strip-types", "--no-warnings", "describe.mjs", sdk)
    valibot, arktype = json.loads(printed)
    assert open_fields(valibot) == {"loose", "described", "rest"}
    assert open_fields(arktype) == {"any", "rest"}
