// Writes JSON in which no number changes.

import { ToolError } from "./errors.ts";

const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };

/** `JSON.stringify` would write NaN and infinity as `null`. */
function finite(key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new ToolError(`${key ? `\`${key}\`` : "a number"} came out as ${value}, which JSON cannot hold`);
  }
  return value;
}

function plain(key: string, value: unknown): unknown {
  if (typeof value === "bigint") return rawJSON(String(value));
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return finite(key, value);
}

/** For what goes to the client. */
export const json = (value: unknown): string | undefined => JSON.stringify(value, plain);

/** For what `JSON.parse` will read back. It would round a `bigint`, so that is an error here. */
export const storedJson = (value: unknown): string => JSON.stringify(value ?? null, finite);
