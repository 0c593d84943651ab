import { STATUS_CODES } from "../http/constants";
import { abortReason, type Incoming, type Outgoing, type Send, senderOf } from "../http/transfer";
import type { AbortSignal } from "./abort";
import { contentOf } from "./body";
import { BodyContent } from "./body-content";
import { type ByteSource, readAll } from "./byte-source";
import { frozenHeaders, type Headers, headersToSend } from "./headers";
import { Request, type RequestInit, stateOf } from "./request";
import { makeResponse, REDIRECT_STATUSES, type Response, STATUSES_WITHOUT_BODY } from "./response";
import { URL } from "./url";

const MAX_REDIRECTS = 20;
const CONDITIONS = ["if-modified-since", "if-none-match", "if-unmodified-since", "if-match", "if-range"];

export async function fetch(input: unknown, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const { url, signal } = stateOf(request);
  try {
    if (signal?.aborted) {
      throw abortReason(signal);
    }
    if (url.protocol !== "https:" && url.protocol !== "http:") {
      return (require("./local-fetch") as typeof import("./local-fetch")).fetchLocally(url);
    }
    return await fetchFromNetwork(request, senderOf(init?.dispatcher));
  } catch (cause) {
    throw explain("fetch failed", cause, signal);
  }
}

async function fetchFromNetwork(request: Request, send: Send): Promise<Response> {
  const { url, settings, signal } = stateOf(request);
  const content = contentOf(request);
  const body = content?.fixedBytes ? await content.takeBytes() : (content?.take() ?? null);
  let outgoing: Outgoing = { method: settings.method, url, headers: headersWithDefaults(request), body, signal };
  for (let redirects = 0; ; redirects++) {
    const incoming = await send(outgoing);
    const headers = frozenHeaders(incoming.headers);
    const isRedirect = REDIRECT_STATUSES.includes(incoming.status) && settings.redirect !== "manual";
    if (!isRedirect || (settings.redirect === "follow" && !headers.has("location"))) {
      const state = {
        type: outgoing.url.origin === url.origin ? "basic" : "cors",
        url: outgoing.url.href.split("#")[0],
        redirected: redirects > 0,
        status: incoming.status,
        statusText: STATUS_CODES[incoming.status] ?? "",
        headers,
      };
      const received = responseContent(outgoing, incoming, headers);
      return makeResponse(state, settings.integrity ? await verify(received, settings.integrity) : received);
    }
    incoming.body.cancel();
    if (settings.redirect === "error") {
      throw new Error("unexpected redirect");
    }
    if (redirects === MAX_REDIRECTS) {
      throw new Error("redirect count exceeded");
    }
    const { redirectRequest } = require("../http/redirect") as typeof import("../http/redirect");
    outgoing = redirectRequest(outgoing, incoming.status, new URL(readLocation(headers), outgoing.url));
  }
}

/** Adds what Node adds, in the same order. */
function headersWithDefaults(request: Request): Map<string, string> {
  const { url, settings, headers: given } = stateOf(request);
  const headers = headersToSend(given);
  const setDefault = (name: string, value: string) => headers.set(name, headers.get(name) ?? value);
  setDefault("accept", "*/*");
  setDefault("accept-language", "*");
  if (settings.referrer.startsWith("http") && settings.referrerPolicy !== "no-referrer") {
    const referrer = new URL(settings.referrer);
    const isWhole = referrer.origin === url.origin || settings.referrerPolicy === "unsafe-url";
    setDefault("referer", referrer.origin + (isWhole ? referrer.pathname + referrer.search : "/"));
  }
  headers.set("sec-fetch-mode", settings.mode);
  setDefault("user-agent", "node");
  const isConditional = settings.cache === "default" && CONDITIONS.some((name) => headers.has(name));
  if (isConditional || settings.cache === "no-store" || settings.cache === "reload") {
    setDefault("pragma", "no-cache");
    setDefault("cache-control", "no-cache");
  } else if (settings.cache === "no-cache") {
    setDefault("cache-control", "max-age=0");
  }
  if (headers.has("range")) {
    setDefault("accept-encoding", "identity");
  }
  setDefault("accept-encoding", url.protocol === "https:" ? "br, gzip, deflate" : "gzip, deflate");
  return headers;
}

/** A header holds Latin-1, but servers write a location in UTF-8. */
function readLocation(headers: Headers): string {
  return headers
    .get("location")!
    .replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

function responseContent({ method, signal }: Outgoing, incoming: Incoming, headers: Headers): BodyContent | null {
  if (method === "HEAD" || STATUSES_WITHOUT_BODY.includes(incoming.status)) {
    incoming.body.cancel();
    return null;
  }
  const coding = headers.get("content-encoding");
  let body = incoming.body;
  if (coding !== null && coding !== "identity") {
    body = (require("./decompress") as typeof import("./decompress")).decompress(body, coding);
  }
  const fail = (cause: unknown): never => {
    throw explain("terminated", cause, signal);
  };
  const source: ByteSource = {
    read: () => body.read().catch(fail),
    readAll: () => readAll(body).catch(fail),
    cancel: (reason) => body.cancel(reason),
  };
  return new BodyContent({ source });
}

/** Checks the body against the strongest hashes in a request's `integrity`. */
async function verify(content: BodyContent | null, integrity: string): Promise<BodyContent> {
  const { createHash } = require("node:crypto") as typeof import("node:crypto");
  const fixedBytes = (await content?.takeBytes()) ?? new Uint8Array();
  const hashes = integrity.split(/\s+/).map((hash) => hash.replace(/=*(\?.*)?$/, ""));
  const algorithm = ["sha512", "sha384", "sha256"].find((name) => hashes.some((hash) => hash.startsWith(`${name}-`)));
  if (algorithm) {
    const digest = createHash(algorithm).update(fixedBytes).digest("base64").replace(/=+$/, "");
    if (!hashes.includes(`${algorithm}-${digest}`)) {
      throw new Error("integrity mismatch");
    }
  }
  return new BodyContent({ fixedBytes });
}

/** Node's `fetch` gives a signal's reason as it is, and any other failure as the cause of a TypeError. */
function explain(message: string, cause: unknown, signal: AbortSignal | null): unknown {
  if (signal?.aborted) {
    return abortReason(signal);
  }
  if ((cause as { code?: string } | undefined)?.code === "ECONNRESET") {
    const closed = Object.assign(new Error("other side closed"), { name: "SocketError", code: "UND_ERR_SOCKET" });
    return new TypeError(message, { cause: closed });
  }
  return new TypeError(message, { cause });
}
