import { withCode } from "../argument-errors";
import { defineInterface, describe, INSPECT, type Inspect, toWellFormed } from "./interface";
import { urlParser, type UrlParts } from "./url-parser";
import { resetParameters, URLSearchParams, watchParameters } from "./url-search-params";

const COMPARED = Symbol("href");
/** A deep comparison sees no private field, and would find all URLs equal without this. */
const COMPARED_FIELD = {
  enumerable: true,
  get(this: URL): string {
    return this.href;
  },
};

export class URL {
  #parts: UrlParts;
  #parameters?: URLSearchParams;
  /** The query is written when it is next read, so that adding many parameters takes linear time. */
  #haveParametersChanged = false;

  constructor(input: unknown, base?: unknown) {
    this.#parts = parseOrThrow(input, base);
    Object.defineProperty(this, COMPARED, COMPARED_FIELD);
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return parse(input, base) !== undefined;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  static createObjectURL(blob: unknown): string {
    return (require("./object-urls") as typeof import("./object-urls")).createObjectURL(blob);
  }

  static revokeObjectURL(url: unknown): void {
    (require("./object-urls") as typeof import("./object-urls")).revokeObjectURL(url);
  }

  get href(): string {
    return this.#currentParts()[0];
  }

  set href(value: unknown) {
    this.#parts = parseOrThrow(value, undefined);
    this.#resetParameters();
  }

  get origin(): string {
    return this.#currentParts()[1];
  }

  get protocol(): string {
    return this.#currentParts()[2];
  }

  set protocol(value: unknown) {
    this.#change("protocol", value);
  }

  get username(): string {
    return this.#currentParts()[3];
  }

  set username(value: unknown) {
    this.#change("username", value);
  }

  get password(): string {
    return this.#currentParts()[4];
  }

  set password(value: unknown) {
    this.#change("password", value);
  }

  get host(): string {
    return this.#currentParts()[5];
  }

  set host(value: unknown) {
    this.#change("host", value);
  }

  get hostname(): string {
    return this.#currentParts()[6];
  }

  set hostname(value: unknown) {
    this.#change("hostname", value);
  }

  get port(): string {
    return this.#currentParts()[7];
  }

  set port(value: unknown) {
    this.#change("port", value);
  }

  get pathname(): string {
    return this.#currentParts()[8];
  }

  set pathname(value: unknown) {
    this.#change("pathname", value);
  }

  get search(): string {
    return this.#currentParts()[9];
  }

  set search(value: unknown) {
    this.#change("search", value);
    this.#resetParameters();
  }

  get searchParams(): URLSearchParams {
    if (!this.#parameters) {
      this.#parameters = new URLSearchParams(this.search);
      watchParameters(this.#parameters, () => (this.#haveParametersChanged = true));
    }
    return this.#parameters;
  }

  get hash(): string {
    return this.#currentParts()[10];
  }

  set hash(value: unknown) {
    this.#change("hash", value);
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    const authority = ["username", "password", "host", "hostname", "port"] as const;
    const rest = ["pathname", "search", "searchParams", "hash"] as const;
    return describe<URL>(this, ["href", "origin", "protocol", ...authority, ...rest], options, inspect);
  }

  #currentParts(): UrlParts {
    if (this.#haveParametersChanged) {
      this.#haveParametersChanged = false;
      this.#change("search", this.#parameters);
    }
    return this.#parts;
  }

  #change(part: string, value: unknown): void {
    const [href] = this.#currentParts();
    this.#parts = urlParser.change(href, part, toWellFormed(value)) ?? this.#parts;
  }

  #resetParameters(): void {
    this.#haveParametersChanged = false;
    if (this.#parameters) {
      resetParameters(this.#parameters, this.search);
    }
  }
}

defineInterface(URL, "URL");

function parse(input: unknown, base: unknown): UrlParts | undefined {
  return urlParser.parse(toWellFormed(input), base === undefined ? undefined : toWellFormed(base));
}

function parseOrThrow(input: unknown, base: unknown): UrlParts {
  const parts = parse(input, base);
  if (!parts) {
    const given = base === undefined ? { input: `${input}` } : { input: `${input}`, base: `${base}` };
    throw Object.assign(withCode(new TypeError("Invalid URL"), "ERR_INVALID_URL"), given);
  }
  return parts;
}
