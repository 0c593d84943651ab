// The forms in which undici takes and gives headers.

import { Headers, headersToSend } from "../../web/headers";
import { pairsOf } from "../syntax";

export function readHeaders(headers: unknown): Map<string, string> {
  return headersToSend(new Headers(spreadValues(headerPairs(headers))));
}

function headerPairs(headers: unknown): [string, unknown][] {
  if (Array.isArray(headers) && !Array.isArray(headers[0])) {
    return pairsOf(headers);
  }
  const given = (headers ?? {}) as object;
  return Symbol.iterator in given ? [...(given as Iterable<[string, unknown]>)] : Object.entries(given);
}

/** Gives a pair for each item of a value that is a list, and none for a value that is undefined. */
export function spreadValues(pairs: [string, unknown][]): [string, unknown][] {
  const given = pairs.filter(([, value]) => value !== undefined);
  return given.flatMap(([name, value]) => [value].flat().map((item): [string, unknown] => [name, item ?? ""]));
}

export function groupHeaders(list: string[]): Record<string, string | string[]> {
  const headers = new Map<string, string | string[]>();
  for (const [name, value] of pairsOf(list)) {
    const earlier = headers.get(name);
    headers.set(name, earlier === undefined ? value : [earlier, value].flat());
  }
  return Object.fromEntries(headers);
}
