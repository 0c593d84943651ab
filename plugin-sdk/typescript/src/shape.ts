// The official SDK takes `{ name: z.string() }` in place of `z.object({ name: z.string() })`, and so does this one.

import { andThen, isThenable } from "./awaitable.ts";
import type { Json } from "./content.ts";
import { librarySchema, type Checked, type Issue, type Schema } from "./schema.ts";

/** A schema for each field of an object. */
export type Shape<T> = { [Key in keyof T]: Schema<T[Key]> };

type Field = [name: string, schema: Schema & { _zod?: { optin?: string; optout?: string } }];

function gather(fields: Field[], results: Checked<unknown>[]): Checked<Json> {
  const value: Json = {};
  const issues: Issue[] = [];
  results.forEach((result, position) => {
    const [name] = fields[position];
    if (result.issues) {
      issues.push(...result.issues.map(({ message, path = [] }) => ({ message, path: [name, ...path] })));
    } else if (result.value !== undefined) {
      value[name] = result.value;
    }
  });
  return issues.length > 0 ? { issues } : { value };
}

function describe(fields: Field[], side: "input" | "output"): Json {
  const properties: Json = {};
  const required: string[] = [];
  for (const [name, schema] of fields) {
    const vendor = schema?.["~standard"]?.vendor;
    if (vendor === undefined) {
      throw new TypeError(`\`${name}\` is no schema; give a JSON Schema as \`extra: { ${side}Schema }\``);
    }
    if (vendor !== "zod") throw new TypeError(`\`${name}\` is not zod's; put the fields in the library's own object`);
    properties[name] = librarySchema(schema, side);
    // Its references would start from the wrong root.
    if (JSON.stringify(properties[name]).includes('"$ref":"#')) {
      throw new TypeError(`\`${name}\` is recursive or has an id; put the fields in z.object()`);
    }
    if (schema._zod?.[side === "input" ? "optin" : "optout"] === undefined) required.push(name);
  }
  return { type: "object", properties, required: required.length > 0 ? required : undefined };
}

export function asSchema<T>(given: Schema<T> | Shape<T> | undefined): Schema<T> | undefined {
  if (given === undefined || "~standard" in given) return given as Schema<T> | undefined;
  const fields = Object.entries(given) as Field[];
  const validate = (value: unknown) => {
    const results = fields.map(([name, schema]) => {
      const member = Object.hasOwn(Object(value), name) ? (value as Json)[name] : undefined;
      return schema["~standard"].validate(member);
    });
    const settled = results.some(isThenable) ? Promise.all(results) : (results as Checked<unknown>[]);
    return andThen(settled, (all) => gather(fields, all) as Checked<T>);
  };
  const jsonSchema = { input: () => describe(fields, "input"), output: () => describe(fields, "output") };
  return { "~standard": { validate, jsonSchema } };
}
