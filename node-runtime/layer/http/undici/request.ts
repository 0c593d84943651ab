// `undici.request`, which unlike `fetch` adds no headers and decompresses nothing.

import { AbortController, AbortSignal } from "../../web/abort";
import { extractContent } from "../../web/body-content";
import type { ByteSource } from "../../web/byte-source";
import { frozenHeaders, Headers, headersToSend } from "../../web/headers";
import { REDIRECT_STATUSES } from "../../web/response";
import { URL } from "../../web/url";
import { URLSearchParams } from "../../web/url-search-params";
import { redirectRequest } from "../redirect";
import { type Incoming, type Outgoing, transfer } from "../transfer";
import { errors } from "./errors";
import { ResponseBody } from "./response-body";

export interface RequestOptions {
  origin?: unknown;
  path?: string;
  query?: Record<string, unknown>;
  method?: string;
  headers?: unknown;
  body?: unknown;
  signal?: AbortSignal | NodeJS.EventEmitter | null;
  headersTimeout?: number;
  bodyTimeout?: number;
  maxRedirections?: number;
  throwOnError?: boolean;
  opaque?: unknown;
}

export interface ResponseData {
  statusCode: number;
  headers: Record<string, string | string[]>;
  trailers: object;
  opaque: unknown;
  body: ResponseBody;
  context: object;
}

export async function request(options: RequestOptions): Promise<ResponseData> {
  const controller = new AbortController();
  const limited = <Value>(work: Promise<Value>, milliseconds: number | undefined, Timeout: new () => Error) => {
    const timer = milliseconds ? setTimeout(() => controller.abort(new Timeout()), milliseconds) : undefined;
    return work.finally(() => clearTimeout(timer));
  };
  const outgoing = await prepare(options, combineSignals(controller, options.signal));
  const sent = followRedirects(outgoing, options.maxRedirections ?? 0);
  const { status, headers, body } = await limited(sent, options.headersTimeout, errors.HeadersTimeoutError);
  if (options.throwOnError && status >= 400) {
    body.cancel();
    const error = new errors.ResponseStatusCodeError(`Response status code ${status}`);
    throw Object.assign(error, { status, statusCode: status, headers: groupHeaders(headers) });
  }
  const source: ByteSource = {
    read: () => limited(body.read(), options.bodyTimeout, errors.BodyTimeoutError),
    cancel: body.cancel,
  };
  return {
    statusCode: status,
    headers: groupHeaders(headers),
    trailers: {},
    opaque: options.opaque ?? null,
    body: new ResponseBody(source, headers),
    context: {},
  };
}

function combineSignals(controller: AbortController, given: RequestOptions["signal"]): AbortSignal {
  if (given instanceof AbortSignal) {
    return AbortSignal.any([controller.signal, given]);
  }
  given?.once("abort", () => controller.abort(new errors.RequestAbortedError()));
  return controller.signal;
}

async function prepare(options: RequestOptions, signal: AbortSignal): Promise<Outgoing> {
  const url = new URL(new URL(options.origin).origin + (options.path ?? "/"));
  if (options.query) {
    url.search = new URLSearchParams(spreadValues(Object.entries(options.query))).toString().replaceAll("+", "%20");
  }
  const headers = headersToSend(new Headers(spreadValues(headerPairs(options.headers))));
  let body: Outgoing["body"] = null;
  if (options.body !== undefined && options.body !== null) {
    const { content, type } = extractContent(options.body);
    body = content.fixedBytes ? await content.takeBytes() : content.take();
    if (type && typeof options.body !== "string" && !headers.has("content-type")) {
      headers.set("content-type", type);
    }
  }
  return { method: options.method ?? (body ? "PUT" : "GET"), url, headers, body, signal };
}

async function followRedirects(outgoing: Outgoing, remaining: number): Promise<Incoming> {
  const incoming = await transfer(outgoing);
  const isFollowed = remaining > 0 && REDIRECT_STATUSES.includes(incoming.status);
  const location = isFollowed ? frozenHeaders(incoming.headers).get("location") : null;
  if (location === null) {
    return incoming;
  }
  incoming.body.cancel();
  return followRedirects(redirectRequest(outgoing, incoming.status, new URL(location, outgoing.url)), remaining - 1);
}

function headerPairs(headers: unknown): [string, unknown][] {
  if (Array.isArray(headers) && !Array.isArray(headers[0])) {
    return headers.flatMap((name, index): [string, unknown][] => (index % 2 === 0 ? [[name, headers[index + 1]]] : []));
  }
  const given = (headers ?? {}) as object;
  return Symbol.iterator in given ? [...(given as Iterable<[string, unknown]>)] : Object.entries(given);
}

/** Gives a pair for each item of a value that is a list, and none for a value that is undefined. */
function spreadValues(pairs: [string, unknown][]): [string, unknown][] {
  const given = pairs.filter(([, value]) => value !== undefined);
  return given.flatMap(([name, value]) => [value].flat().map((item): [string, unknown] => [name, item ?? ""]));
}

function groupHeaders(list: string[]): Record<string, string | string[]> {
  const headers = new Map<string, string | string[]>();
  for (let index = 0; index < list.length; index += 2) {
    const earlier = headers.get(list[index]);
    headers.set(list[index], earlier === undefined ? list[index + 1] : [earlier, list[index + 1]].flat());
  }
  return Object.fromEntries(headers);
}
