// Standard Schema, which zod, ArkType and Valibot implement.

import { andThen, type Awaitable } from "./awaitable.ts";
import type { Json } from "./content.ts";
import { excerpt, InvalidArguments } from "./errors.ts";

export type Issue = {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }>;
};
export type Checked<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: ReadonlyArray<Issue> };
type Convert = (options: { target: "draft-2020-12"; libraryOptions?: Json }) => Json;

export interface Schema<T = unknown> {
  readonly "~standard": {
    readonly vendor?: string;
    readonly validate: (value: unknown) => Checked<T> | Promise<Checked<T>>;
    readonly jsonSchema?: { readonly input: Convert; readonly output: Convert };
  };
}

/** The `format` that marks a `bigint`, in a schema that has not yet been made plain. */
export const BIGINT = "toolbay-bigint";
const MAX_ISSUES = 10;

function explain(issue: Issue): string {
  const place = issue.path?.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
  return place ? `\`${excerpt(place)}\`: ${excerpt(issue.message)}` : excerpt(issue.message);
}

export function check<T>(schema: Schema<T>, value: unknown): Awaitable<T> {
  return andThen(schema["~standard"].validate(value), valueOf);
}

/** Throws `InvalidArguments` if the check found any issue. */
export function valueOf<T>(checked: Checked<T>): T {
  if (!checked.issues) return checked.value;
  const explained = checked.issues.slice(0, MAX_ISSUES).map(explain);
  if (checked.issues.length > MAX_ISSUES) explained.push(`and ${checked.issues.length - MAX_ISSUES} more`);
  throw new InvalidArguments(explained.join("; "));
}

/** Zod asks this about each type that it has no JSON Schema for. */
function unrepresentable({ zodSchema }: { zodSchema: { _zod: { def: { type: string } } } }): Json | "throw" {
  const { type } = zodSchema._zod.def;
  if (type === "bigint") return { type: "integer", format: BIGINT };
  // A default that holds a `bigint` is left out of the schema, and still applies.
  return type === "default" || type === "prefault" ? {} : "throw";
}

/** Valibot describes a loose object as it does one that drops unknown keys, and lets this tell the two apart. */
function overrideSchema(converted: { valibotSchema: { type: string }; jsonSchema: Json }): Json | undefined {
  if (converted.valibotSchema.type !== "loose_object") return undefined;
  return { ...converted.jsonSchema, additionalProperties: true };
}

const LIBRARY_OPTIONS: Record<string, Json | undefined> = { zod: { unrepresentable }, valibot: { overrideSchema } };

/** The JSON Schema as the library gives it. */
export function librarySchema(schema: Schema, side: "input" | "output"): Json {
  const { jsonSchema: convert, vendor = "" } = schema["~standard"];
  if (!convert && vendor === "zod") {
    throw new TypeError('this zod gives no JSON Schema; run `npm install zod@4`, and import from "zod"');
  }
  if (!convert) throw new TypeError("this schema library gives no JSON Schema; give one as `extra: { inputSchema }`");
  const libraryOptions = LIBRARY_OPTIONS[vendor];
  return convert[side]({ target: "draft-2020-12", libraryOptions });
}

export function jsonSchema(schema: Schema | undefined, side: "input" | "output"): Json {
  if (!schema) return { type: "object", properties: {} };
  // A reviver that returns nothing drops its key. These say nothing, and some clients refuse them.
  const plain = (key: string, value: unknown) =>
    (key === "$schema" && typeof value === "string") ||
    (key === "format" && value === BIGINT) ||
    (/^m(in|ax)imum$/.test(key) && Math.abs(value as number) === Number.MAX_SAFE_INTEGER)
      ? undefined
      : value;
  const described = JSON.parse(JSON.stringify(librarySchema(schema, side)), plain);
  // MCP needs to be told that a choice among objects is an object.
  const parts: Json[] | undefined = described.oneOf ?? described.anyOf ?? described.allOf;
  return parts?.every((part) => part.type === "object") ? { type: "object", ...described } : described;
}

/** A tool's input, in which an object with fixed fields takes no other key. */
export function toolInputSchema(schema: Schema | undefined): Json {
  const described = jsonSchema(schema, "input");
  const forbid = (part: unknown) => forbidUnknownKeys(part, schema?.["~standard"].vendor);
  forbid(described);
  // A part of an intersection lists only some of its object's keys, and any definition may be such a part.
  if (!JSON.stringify(described).includes('"allOf"')) Object.values(described.$defs ?? {}).forEach(forbid);
  return described;
}

function forbidUnknownKeys(part: unknown, vendor?: string): void {
  if (typeof part !== "object" || part === null) return;
  const schema = part as Json;
  const { properties, items, prefixItems, additionalProperties, anyOf, oneOf, allOf, $ref } = schema;
  const choices = anyOf ?? oneOf;
  if (allOf || $ref || (properties && choices)) return;
  // ArkType describes `object`, which is any object, as one with no fields.
  const isAnyObject = vendor === "arktype" && Object.keys(properties ?? {}).length === 0;
  if (properties && !isAnyObject && !schema.patternProperties) schema.additionalProperties ??= false;
  [...Object.values(properties ?? {}), items, prefixItems, additionalProperties, choices]
    .flat()
    .forEach((inner) => forbidUnknownKeys(inner, vendor));
}
