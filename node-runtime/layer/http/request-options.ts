// Reads the arguments of `http.request`, in any of their forms.

import { withCode } from "../argument-errors";
import { URL } from "../web/url";
import type { Agent } from "./agent";
import { type Destination, usualPort } from "./network-error";
import type { HeaderValue } from "./outgoing-message";
import { pairsOf } from "./syntax";

export interface RequestOptions {
  protocol?: string | null;
  host?: string | null;
  hostname?: string | null;
  port?: string | number | null;
  defaultPort?: string | number;
  path?: string | null;
  method?: string;
  auth?: string | null;
  headers?: Record<string, HeaderValue> | string[] | [string, string][];
  setHost?: boolean;
  agent?: Agent | boolean | null;
  timeout?: number;
  signal?: AbortSignal;
  socketPath?: string;
  cert?: unknown;
  pfx?: unknown;
  /** These two are those of the module that makes the request. */
  _defaultAgent?: Agent;
  _defaultProtocol?: string;
}

export interface Target extends Destination {
  host: string;
  port: number;
  path: string;
}

export function readArguments(given: unknown[]): { options: RequestOptions; onResponse?: () => void } {
  const [first, second] = given;
  const onResponse = given.find((value) => typeof value === "function") as (() => void) | undefined;
  if (typeof first === "string" || isUrl(first)) {
    const { urlToHttpOptions } = require("node:url") as typeof import("node:url");
    const fromUrl = urlToHttpOptions((typeof first === "string" ? new URL(first) : first) as never);
    return { options: { ...fromUrl, ...(typeof second === "object" ? second : {}) } as RequestOptions, onResponse };
  }
  return { options: typeof first === "object" ? { ...first } : {}, onResponse };
}

export function readTarget(options: RequestOptions, protocol: string): Target {
  const path = options.path || "/";
  if (/[^\u0021-\u00ff]/.test(path)) {
    throw withCode(new TypeError("Request path contains unescaped characters"), "ERR_UNESCAPED_CHARACTERS");
  }
  // A whole URL as the path is a request to a proxy. The host's own connection is used in its place.
  const proxied = /^https?:\/\//i.test(path) ? URL.parse(path) : null;
  const isSecure = (proxied?.protocol ?? protocol) === "https:";
  if (proxied) {
    const port = Number(proxied.port || usualPort(isSecure));
    return { isSecure, authority: proxied.host, host: proxied.hostname, port, path: proxied.pathname + proxied.search };
  }
  const host = options.hostname || options.host || "localhost";
  const port = Number(options.port || options.defaultPort || usualPort(isSecure));
  const bracketed = /:.*:/.test(host) && !host.startsWith("[") ? `[${host}]` : host;
  return { isSecure, authority: port === usualPort(isSecure) ? bracketed : `${bracketed}:${port}`, host, port, path };
}

export function readHeaders({ headers }: RequestOptions): [string, HeaderValue][] {
  if (!Array.isArray(headers)) {
    return Object.entries(headers ?? {});
  }
  return pairsOf(headers.flat());
}

/** What `url.parse` gives has `href` too, but it also has `path`. */
function isUrl(value: unknown): boolean {
  const { href, protocol, auth, path } = (value ?? {}) as Record<string, unknown>;
  return Boolean(href && protocol) && auth === undefined && path === undefined;
}
