// Standard Schema, which zod, ArkType and Valibot implement.

import type { Json } from "./content.ts";
import { InvalidArguments } from "./errors.ts";

type Issue = { readonly message: string; readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> };
type Checked<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: ReadonlyArray<Issue> };
type Convert = (options: { target: "draft-2020-12" }) => Json;

export interface Schema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<T> | Promise<Checked<T>>;
    readonly jsonSchema?: { readonly input: Convert; readonly output: Convert };
  };
}

export async function check<T>(schema: Schema<T>, value: unknown): Promise<T> {
  const checked = await schema["~standard"].validate(value);
  if (!checked.issues) return checked.value;
  const place = (issue: Issue) =>
    issue.path?.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
  throw new InvalidArguments(
    checked.issues.map((issue) => (place(issue) ? `\`${place(issue)}\`: ${issue.message}` : issue.message)).join("; "),
  );
}

export function jsonSchema(schema: Schema | undefined, side: "input" | "output"): Json {
  if (!schema) return { type: "object", properties: {} };
  const convert = schema["~standard"].jsonSchema;
  if (!convert) throw new TypeError("this schema library gives no JSON Schema; give one as `extra: { inputSchema }`");
  // A reviver that returns nothing drops its key. These two say nothing, and some clients refuse them.
  const plain = (key: string, value: unknown) =>
    (key === "$schema" && typeof value === "string") ||
    (/^m(in|ax)imum$/.test(key) && Math.abs(value as number) === Number.MAX_SAFE_INTEGER)
      ? undefined
      : value;
  const described = JSON.parse(JSON.stringify(convert[side]({ target: "draft-2020-12" })), plain);
  // MCP needs to be told that a choice among objects is an object.
  const parts: Json[] | undefined = described.oneOf ?? described.anyOf ?? described.allOf;
  return parts?.every((part) => part.type === "object") ? { type: "object", ...described } : described;
}
