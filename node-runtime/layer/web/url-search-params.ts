import { withCode } from "../argument-errors";
import { defineInterface, INSPECT, type Inspect, toWellFormed } from "./interface";
import { urlParser } from "./url-parser";

type Pair = [name: string, value: string];

/** Makes the parameters report each change, which their URL follows. */
export let watchParameters: (parameters: URLSearchParams, onChange: () => void) => void;
/** Makes the parameters follow a change of their URL. */
export let resetParameters: (parameters: URLSearchParams, search: string) => void;

export class URLSearchParams {
  #pairs: Pair[];
  #onChange?: () => void;

  static {
    watchParameters = (parameters, onChange) => {
      parameters.#onChange = onChange;
    };
    resetParameters = (parameters, search) => {
      parameters.#pairs = parseSearch(search);
    };
  }

  constructor(init?: unknown) {
    if (init === undefined || init === null) {
      this.#pairs = [];
    } else if (typeof init !== "object" && typeof init !== "function") {
      this.#pairs = parseSearch(toWellFormed(init));
    } else if (Symbol.iterator in init) {
      this.#pairs = Array.from(init as Iterable<unknown>, toPair);
    } else {
      this.#pairs = Object.entries(init).map(toPair);
    }
  }

  get size(): number {
    return this.#pairs.length;
  }

  append(name: unknown, value: unknown): void {
    this.#pairs.push([toWellFormed(name), toWellFormed(value)]);
    this.#onChange?.();
  }

  delete(name: unknown, value?: unknown): void {
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#onChange?.();
  }

  get(name: unknown): string | null {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  getAll(name: unknown): string[] {
    return this.#pairs.filter(matcher(name)).map((pair) => pair[1]);
  }

  has(name: unknown, value?: unknown): boolean {
    return this.#pairs.some(matcher(name, value));
  }

  set(name: unknown, value: unknown): void {
    const matches = matcher(name);
    const first = this.#pairs.find(matches);
    if (first) {
      first[1] = toWellFormed(value);
      this.#pairs = this.#pairs.filter((pair) => pair === first || !matches(pair));
    } else {
      this.#pairs.push([toWellFormed(name), toWellFormed(value)]);
    }
    this.#onChange?.();
  }

  sort(): void {
    this.#pairs.sort(([left], [right]) => Number(left > right) - Number(left < right));
    this.#onChange?.();
  }

  forEach(visit: (value: string, name: string, parameters: this) => void, receiver?: unknown): void {
    for (const [name, value] of this.#walk()) {
      visit.call(receiver, value, name, this);
    }
  }

  entries(): Generator<Pair> {
    return this.#walk();
  }

  keys(): Iterator<string> {
    return this.#walk().map(([name]) => name);
  }

  values(): Iterator<string> {
    return this.#walk().map(([, value]) => value);
  }

  [Symbol.iterator](): Generator<Pair> {
    return this.#walk();
  }

  toString(): string {
    return urlParser.formatQuery(this.#pairs);
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    const pairs = this.#pairs.map(([name, value]) => `${inspect(name, options)} => ${inspect(value, options)}`);
    return pairs.length === 0 ? "URLSearchParams {}" : `URLSearchParams { ${pairs.join(", ")} }`;
  }

  /** No method calls another public one, since a subclass may define that in terms of the first, as node-fetch does. */
  *#walk(): Generator<Pair> {
    // The list may be replaced between steps.
    for (let index = 0; index < this.#pairs.length; index++) {
      yield [...this.#pairs[index]];
    }
  }
}

defineInterface(URLSearchParams, "URLSearchParams");

function parseSearch(search: string): Pair[] {
  return urlParser.parseQuery(search.startsWith("?") ? search.slice(1) : search);
}

function toPair(entry: unknown): Pair {
  const items = typeof entry === "object" && entry !== null ? Array.from(entry as Iterable<unknown>) : [];
  if (items.length !== 2) {
    throw withCode(new TypeError("Each query pair must be an iterable [name, value] tuple"), "ERR_INVALID_TUPLE");
  }
  return [toWellFormed(items[0]), toWellFormed(items[1])];
}

function matcher(name: unknown, value?: unknown): (pair: Pair) => boolean {
  const wantedName = toWellFormed(name);
  if (value === undefined) {
    return (pair) => pair[0] === wantedName;
  }
  const wantedValue = toWellFormed(value);
  return (pair) => pair[0] === wantedName && pair[1] === wantedValue;
}
