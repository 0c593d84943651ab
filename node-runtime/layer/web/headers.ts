import { isHeaderValue, isToken, pairsOf } from "../http/syntax";
import { defineInterface, INSPECT, type Inspect } from "./interface";

type Entry = [name: string, value: string];

/** Makes headers that cannot be changed, from names in lower case and values in turn. These are not checked. */
export let frozenHeaders: (list: string[]) => Headers;
/** Gives a copy that is frozen if the original is. */
export let cloneHeaders: (headers: Headers) => Headers;
/** Gives each name in lower case with its value, in the order in which they were first set. */
export let headersToSend: (headers: Headers) => Map<string, string>;

export class Headers {
  #values = new Map<string, string>();
  /** Each value of Set-Cookie, which cannot be told apart once they are joined. */
  #cookies: string[] = [];
  #isFrozen = false;

  static {
    frozenHeaders = (list) => {
      const headers = new Headers();
      for (const [name, value] of pairsOf(list)) {
        headers.#add(name, value);
      }
      headers.#isFrozen = true;
      return headers;
    };
    cloneHeaders = (headers) => {
      const clone = new Headers(headers);
      clone.#isFrozen = headers.#isFrozen;
      return clone;
    };
    headersToSend = (headers) => new Map(headers.#values);
  }

  constructor(init?: unknown) {
    if (init === undefined) {
      return;
    }
    if (typeof init !== "object" || init === null) {
      throw new TypeError("Headers constructor: The argument must be a sequence of pairs or a record.");
    }
    if (#values in init) {
      this.#values = new Map(init.#values);
      this.#cookies = [...init.#cookies];
      return;
    }
    const entries = Symbol.iterator in init ? (init as Iterable<Iterable<unknown>>) : Object.entries(init);
    for (const entry of entries) {
      const pair = typeof entry === "string" ? [entry] : [...entry];
      if (pair.length !== 2) {
        throw new TypeError(`Headers constructor: expected name/value pair to be length 2, found ${pair.length}.`);
      }
      this.#add(checkName(pair[0], "append"), checkValue(pair[1], "append"));
    }
  }

  append(name: unknown, value: unknown): void {
    this.#checkNotFrozen();
    this.#add(checkName(name, "append"), checkValue(value, "append"));
  }

  set(name: unknown, value: unknown): void {
    this.#checkNotFrozen();
    const key = checkName(name, "set");
    const text = checkValue(value, "set");
    this.#values.set(key, text);
    if (key === "set-cookie") {
      this.#cookies = [text];
    }
  }

  delete(name: unknown): void {
    this.#checkNotFrozen();
    const key = checkName(name, "delete");
    this.#values.delete(key);
    if (key === "set-cookie") {
      this.#cookies = [];
    }
  }

  get(name: unknown): string | null {
    return this.#values.get(checkName(name, "get")) ?? null;
  }

  has(name: unknown): boolean {
    return this.#values.has(checkName(name, "has"));
  }

  getSetCookie(): string[] {
    return [...this.#cookies];
  }

  forEach(visit: (value: string, name: string, headers: this) => void, receiver?: unknown): void {
    for (const [name, value] of this.#sorted()) {
      visit.call(receiver, value, name, this);
    }
  }

  entries(): Iterator<Entry> {
    return this.#sorted().values();
  }

  keys(): Iterator<string> {
    const names = this.#sorted().map(([name]) => name);
    return names.values();
  }

  values(): Iterator<string> {
    const values = this.#sorted().map(([, value]) => value);
    return values.values();
  }

  [Symbol.iterator](): Iterator<Entry> {
    return this.#sorted().values();
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    return `Headers ${inspect(Object.fromEntries(this.#values), options)}`;
  }

  #add(name: string, value: string): void {
    const earlier = this.#values.get(name);
    const separator = name === "cookie" ? "; " : ", ";
    this.#values.set(name, earlier === undefined ? value : earlier + separator + value);
    if (name === "set-cookie") {
      this.#cookies.push(value);
    }
  }

  #sorted(): Entry[] {
    const entries: Entry[] = [];
    for (const name of [...this.#values.keys()].sort()) {
      if (name === "set-cookie") {
        entries.push(...this.#cookies.map((cookie): Entry => [name, cookie]));
      } else {
        entries.push([name, this.#values.get(name)!]);
      }
    }
    return entries;
  }

  #checkNotFrozen(): void {
    if (this.#isFrozen) {
      throw new TypeError("immutable");
    }
  }
}

defineInterface(Headers, "Headers");

function checkName(name: unknown, method: string): string {
  const text = `${name}`;
  if (!isToken(text)) {
    throw new TypeError(`Headers.${method}: "${text}" is an invalid header name.`);
  }
  return text.toLowerCase();
}

function checkValue(value: unknown, method: string): string {
  let text = `${value}`;
  // `trim` is quick, but takes more kinds of space than HTTP does.
  if (text.trim() !== text) {
    text = text.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  }
  if (isHeaderValue(text)) {
    return text;
  }
  const index = text.search(/[\u0100-\uffff]/);
  if (index !== -1) {
    const character = `the character at index ${index} has a value of ${text.charCodeAt(index)}`;
    throw new TypeError(`Cannot convert argument to a ByteString because ${character} which is greater than 255.`);
  }
  throw new TypeError(`Headers.${method}: "${text}" is an invalid header value.`);
}
