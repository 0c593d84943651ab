import { isToken } from "../http/syntax";
import type { AbortSignal } from "./abort";
import { Body, contentOf, includeBodyMembers, setContent } from "./body";
import { type BodyContent, extractContent } from "./body-content";
import { Headers } from "./headers";
import { defineInterface, describe, INSPECT, type Inspect } from "./interface";
import { URL } from "./url";

const DEFAULT_SETTINGS = {
  method: "GET",
  mode: "cors",
  credentials: "same-origin",
  cache: "default",
  redirect: "follow",
  referrer: "about:client",
  referrerPolicy: "",
  integrity: "",
  keepalive: false,
};

const ALLOWED_VALUES: Record<string, unknown[] | undefined> = {
  mode: ["cors", "no-cors", "same-origin"],
  credentials: ["omit", "same-origin", "include"],
  cache: ["default", "no-store", "reload", "no-cache", "force-cache", "only-if-cached"],
  redirect: ["follow", "manual", "error"],
};

const SETTING_NAMES = Object.keys(DEFAULT_SETTINGS) as (keyof Settings)[];
const METHODS_IN_UPPER_CASE = ["DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT"];
const FORBIDDEN_METHODS = ["CONNECT", "TRACE", "TRACK"];

type Settings = typeof DEFAULT_SETTINGS;

export interface RequestInit extends Partial<Settings> {
  headers?: unknown;
  body?: unknown;
  signal?: AbortSignal | null;
  duplex?: string;
  dispatcher?: unknown;
}

interface RequestState {
  url: URL;
  settings: Settings;
  headers: Headers;
  /** The signal that the program gave, which may be of a package's own class. */
  signal: AbortSignal | null;
}

export let stateOf: (request: Request) => RequestState;

export class Request extends Body {
  #state: RequestState;
  #ownSignal?: AbortSignal;

  static {
    stateOf = (request) => request.#state;
  }

  constructor(input: unknown, givenInit?: RequestInit | null) {
    super();
    const init = givenInit ?? {};
    const original = typeof input === "object" && input !== null && #state in input ? input : undefined;
    const inherited = original ? original.#state : undefined;
    this.#state = {
      url: inherited?.url ?? parseUrl(`${input}`),
      settings: readSettings(init, inherited?.settings ?? DEFAULT_SETTINGS),
      headers: new Headers(init.headers === undefined ? inherited?.headers : init.headers),
      signal: init.signal === undefined ? (inherited?.signal ?? null) : checkSignal(init.signal),
    };
    setContent(this, this.#chooseContent(init, original ? contentOf(original) : null));
  }

  get url(): string {
    return this.#state.url.href;
  }

  get headers(): Headers {
    return this.#state.headers;
  }

  get signal(): AbortSignal {
    this.#ownSignal ??= follow(this.#state.signal);
    return this.#ownSignal;
  }

  get destination(): string {
    return "";
  }

  get duplex(): string {
    return "half";
  }

  clone(): Request {
    const content = contentOf(this);
    if (content?.isUnusable) {
      throw new TypeError("unusable");
    }
    const clone = new Request(this.#state.url, { ...this.#state.settings, ...this.#state });
    setContent(clone, content?.clone() ?? null);
    return clone;
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    return describe<Request>(this, ["method" as keyof Request, "url", "headers", "signal"], options, inspect);
  }

  #chooseContent(init: RequestInit, inherited: BodyContent | null): BodyContent | null {
    const { settings, headers } = this.#state;
    const body = init.body ?? null;
    const duplex = init.duplex;
    if (body === null && inherited === null) {
      return null;
    }
    if (settings.method === "GET" || settings.method === "HEAD") {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
    if (body === null) {
      if (inherited!.isUnusable) {
        throw new TypeError("Cannot construct a Request with a Request object that has already been used.");
      }
      return inherited!.move();
    }
    const { content, type } = extractContent(body);
    if (!content.fixedBytes && duplex === undefined) {
      throw new TypeError("RequestInit: duplex option is required when sending a body.");
    }
    if (type !== undefined && !headers.has("content-type")) {
      headers.set("content-type", type);
    }
    return content;
  }
}

for (const name of SETTING_NAMES) {
  Object.defineProperty(Request.prototype, name, {
    configurable: true,
    get(this: Request) {
      return stateOf(this).settings[name];
    },
  });
}
includeBodyMembers(Request);
defineInterface(Request, "Request");

function parseUrl(text: string): URL {
  let url: URL;
  try {
    url = new URL(text);
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${text}`, { cause });
  }
  if (url.username || url.password) {
    throw new TypeError(`Request cannot be constructed from a URL that includes credentials: ${text}`);
  }
  return url;
}

function readSettings(init: RequestInit, inherited: Settings): Settings {
  const settings: Record<string, unknown> = { ...inherited };
  for (const name of SETTING_NAMES) {
    const value = init[name];
    if (value === undefined) {
      continue;
    }
    const allowed = ALLOWED_VALUES[name];
    if (allowed && !allowed.includes(value)) {
      throw new TypeError(
        `Request constructor: ${value} is not an accepted type. Expected one of ${allowed.join(", ")}.`,
      );
    }
    settings[name] = name === "method" ? normalizeMethod(`${value}`) : value;
  }
  return settings as Settings;
}

function normalizeMethod(method: string): string {
  const inUpperCase = method.toUpperCase();
  if (METHODS_IN_UPPER_CASE.includes(inUpperCase)) {
    return inUpperCase;
  }
  if (!isToken(method)) {
    throw new TypeError(`'${method}' is not a valid HTTP method.`);
  }
  if (FORBIDDEN_METHODS.includes(inUpperCase)) {
    throw new TypeError(`'${method}' HTTP method is unsupported.`);
  }
  return method;
}

function checkSignal(signal: AbortSignal | null): AbortSignal | null {
  if (signal !== null && (typeof signal.aborted !== "boolean" || typeof signal.addEventListener !== "function")) {
    throw new TypeError("Failed to construct 'Request': member signal is not of type AbortSignal.");
  }
  return signal;
}

/** Makes a signal that aborts when the given one does. */
function follow(signal: AbortSignal | null): AbortSignal {
  const { AbortController, AbortSignal } = require("./abort") as typeof import("./abort");
  if (signal instanceof AbortSignal) {
    return AbortSignal.any([signal]);
  }
  const foreign = signal as AbortSignal | null;
  const controller = new AbortController();
  if (foreign?.aborted) {
    controller.abort(foreign.reason);
  }
  foreign?.addEventListener("abort", () => controller.abort(foreign.reason), { once: true });
  return controller.signal;
}
