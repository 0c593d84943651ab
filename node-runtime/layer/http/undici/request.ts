// `undici.request`, which unlike `fetch` adds no headers and decompresses nothing.

import { AbortController, type AbortSignal } from "../../web/abort";
import { extractContent } from "../../web/body-content";
import { URL } from "../../web/url";
import { URLSearchParams } from "../../web/url-search-params";
import type { Outgoing, Send } from "../transfer";
import { errors } from "./errors";
import { groupHeaders, readHeaders, spreadValues } from "./header-forms";
import { type Limits, withRedirects, withStatusErrors, withTimeouts } from "./policies";
import { ResponseBody } from "./response-body";

export interface RequestOptions extends Limits {
  origin?: unknown;
  path?: string;
  query?: Record<string, unknown>;
  method?: string;
  headers?: unknown;
  body?: unknown;
  signal?: AbortSignal | NodeJS.EventEmitter | null;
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

export async function request(options: RequestOptions, sendPlainly: Send): Promise<ResponseData> {
  let send = withRedirects(withTimeouts(sendPlainly, options), options);
  if (options.throwOnError) {
    send = withStatusErrors(send);
  }
  const { status, headers, body } = await send(await prepare(options));
  return {
    statusCode: status,
    headers: groupHeaders(headers),
    trailers: {},
    opaque: options.opaque ?? null,
    body: new ResponseBody(body, headers),
    context: {},
  };
}

/** An emitter of the event `abort` may stand for a signal. */
function readSignal(given: RequestOptions["signal"]): AbortSignal | null {
  if (!given || "aborted" in given) {
    return given ?? null;
  }
  const controller = new AbortController();
  given.once("abort", () => controller.abort(new errors.RequestAbortedError()));
  return controller.signal;
}

async function prepare(options: RequestOptions): Promise<Outgoing> {
  const url = new URL(new URL(options.origin).origin + (options.path ?? "/"));
  if (options.query) {
    url.search = new URLSearchParams(spreadValues(Object.entries(options.query))).toString().replaceAll("+", "%20");
  }
  const headers = readHeaders(options.headers);
  let body: Outgoing["body"] = null;
  if (options.body !== undefined && options.body !== null) {
    const { content, type } = extractContent(options.body);
    body = content.fixedBytes ? await content.takeBytes() : content.take();
    if (type && typeof options.body !== "string" && !headers.has("content-type")) {
      headers.set("content-type", type);
    }
  }
  return { method: options.method ?? (body ? "PUT" : "GET"), url, headers, body, signal: readSignal(options.signal) };
}
