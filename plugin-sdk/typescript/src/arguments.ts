// Reads a tool's arguments. A number arrives exact, as a `bigint` where the schema has one, or is refused.

import { andThen, type Awaitable } from "./awaitable.ts";
import type { Json } from "./content.ts";
import { excerpt, InvalidArguments } from "./errors.ts";
import { isWhole, roundingProblem } from "./rounding.ts";
import { BIGINT, check, librarySchema, valueOf, type Schema } from "./schema.ts";

/** A number as it was written. */
class Literal {
  constructor(readonly text: string) {}
}

/** The size of the largest number in the value, or -1 if it has none. */
function largestNumber(value: unknown): number {
  if (typeof value === "number") return Math.abs(value);
  let largest = -1;
  if (typeof value === "object") {
    for (const key in value) largest = Math.max(largest, largestNumber((value as Json)[key]));
  }
  return largest;
}

/** A quick test, which the ordinary call passes. */
function isSurelyExact(parsed: unknown, text: string): boolean {
  const largest = largestNumber(parsed);
  return largest < 0 || (largest <= Number.MAX_SAFE_INTEGER && JSON.stringify(parsed) === text);
}

/** The schema, and all that it refers to or offers as a choice. */
function alternatives(schema: unknown, root: Json): Json[] {
  if (typeof schema !== "object" || schema === null) return [];
  const { $ref, anyOf, oneOf, allOf } = schema as Json;
  const others = [anyOf, oneOf, allOf].flat();
  if (typeof $ref === "string") {
    others.push($ref === "#" ? root : (root.$defs as Json | undefined)?.[$ref.replace("#/$defs/", "")]);
  }
  return [schema as Json, ...others.flatMap((other) => alternatives(other, root))];
}

function memberSchema(schema: Json, key: string): unknown {
  const listed = (schema.properties ?? schema.prefixItems ?? {}) as Json;
  return Object.hasOwn(listed, key) ? listed[key] : (schema.items ?? schema.additionalProperties);
}

function readNumber(literal: string, schemas: Json[], path: string[]): number | bigint {
  const nearest = Number(literal);
  if (isWhole(literal) && schemas.some(({ format }) => format === BIGINT)) {
    const takesNumber = schemas.some(({ type, format }) => format !== BIGINT && /number|integer/.test(String(type)));
    if (!takesNumber || !Number.isSafeInteger(nearest)) return BigInt(literal);
  }
  const problem = roundingProblem(literal);
  if (problem) throw new InvalidArguments(`\`${excerpt(path.join("."))}\`: ${problem}`);
  return nearest;
}

function parseExactly(text: string, root: Json): unknown {
  const keepLiteral = (_: string, value: unknown, context?: { source: string }) =>
    typeof value === "number" ? new Literal(context!.source) : value;
  const read = (value: unknown, schemas: Json[], path: string[]): unknown => {
    if (value instanceof Literal) return readNumber(value.text, schemas, path);
    if (typeof value !== "object" || value === null) return value;
    for (const [key, member] of Object.entries(value)) {
      const inner = schemas.flatMap((schema) => alternatives(memberSchema(schema, key), root));
      (value as Json)[key] = read(member, inner, [...path, key]);
    }
    return value;
  };
  return read(JSON.parse(text, keepLiteral), alternatives(root, root), []);
}

/** An author who writes the JSON Schema may have a type that the library cannot describe. */
function describe(schema: Schema): Json {
  try {
    return librarySchema(schema, "input");
  } catch {
    return {};
  }
}

export function readArguments<In>(schema: Schema<In> | undefined, text: string): Awaitable<In> {
  const parsed = JSON.parse(text);
  const isExact = isSurelyExact(parsed, text);
  if (!schema) return isExact ? parsed : (parseExactly(text, {}) as In);
  if (!isExact) return check(schema, parseExactly(text, describe(schema)));
  return andThen(schema["~standard"].validate(parsed), (checked) => {
    if (!checked.issues) return checked.value;
    // Describing a schema is slow, so a small number becomes a `bigint` only once the schema has refused it.
    const described = describe(schema);
    if (!JSON.stringify(described).includes(`"format":"${BIGINT}"`)) return valueOf<In>(checked);
    return check(schema, parseExactly(text, described));
  });
}
