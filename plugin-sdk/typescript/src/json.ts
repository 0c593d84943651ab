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
  if (typeof value === "string") return value;
  if (typeof value === "bigint") return rawJSON(String(value));
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return finite(key, value);
}

/** `JSON.stringify` escapes a surrogate only where it has no partner. An escaped backslash is matched to be passed over. */
const LONE_SURROGATE = /\\\\|\\ud[89a-f][0-9a-f]{2}/g;

/** For what goes to the client. Half of an emoji becomes U+FFFD, as it does in text. */
export function json(value: unknown): string | undefined {
  const text: string | undefined = JSON.stringify(value, plain);
  if (!text?.includes("\\ud")) return text;
  return text.replace(LONE_SURROGATE, (escape) => (escape === "\\\\" ? escape : "\ufffd"));
}

/** For what `JSON.parse` will read back. It would round a `bigint`, so that is an error here. */
export const storedJson = (value: unknown): string => JSON.stringify(value ?? null, finite);
