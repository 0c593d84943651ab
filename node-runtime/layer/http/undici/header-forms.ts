// The forms in which undici takes and gives headers.

import { Headers, headersToSend } from "../../web/headers";

export function readHeaders(headers: unknown): Map<string, string> {
  return headersToSend(new Headers(spreadValues(headerPairs(headers))));
}

function headerPairs(headers: unknown): [string, unknown][] {
  if (Array.isArray(headers) && !Array.isArray(headers[0])) {
    return headers.flatMap((name, index): [string, unknown][] => (index % 2 === 0 ? [[name, headers[index + 1]]] : []));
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
  for (let index = 0; index < list.length; index += 2) {
    const earlier = headers.get(list[index]);
    headers.set(list[index], earlier === undefined ? list[index + 1] : [earlier, list[index + 1]].flat());
  }
  return Object.fromEntries(headers);
}
