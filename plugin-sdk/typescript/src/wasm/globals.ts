// What authors expect, and the engine lacks: `process.env`, `Buffer`, `normalize()`, and a whole `fetch`.

import { Buffer } from "buffer";
import "unorm";

// Zod would compile each schema again in every call, since each has a new instance.
Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });

const MAX_REDIRECTS = 20;
/** The headers that follow a redirect to another origin. Any other may be a credential. */
const HARMLESS = ["accept", "accept-language", "content-type", "user-agent"];
const bareFetch = globalThis.fetch;

/** The engine's `Request` forgets these. */
const controls = new WeakMap<object, Pick<RequestInit, "redirect" | "signal">>();
const Request = new Proxy(globalThis.Request, {
  construct(real, [input, init]: [RequestInfo | URL, RequestInit?], target) {
    const request: object = Reflect.construct(real, [input instanceof URL ? input.href : input, init ?? {}], target);
    const { redirect, signal } = { ...controls.get(input as object), ...init };
    controls.set(request, { redirect, signal });
    return request;
  },
});

async function fetch(input: RequestInfo | URL, given?: RequestInit): Promise<Response> {
  const request = new Request(input, given);
  const init = controls.get(request) ?? {};
  let [url, method, headers] = [new URL(request.url), request.method, [...request.headers]];
  let body = ["GET", "HEAD"].includes(method) ? undefined : await request.arrayBuffer();
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await bareFetch(url.href, { method, headers, body: body?.slice(0), signal: init.signal }).catch(
      (cause: unknown) => {
        // The host adds the reason for a denial to the result.
        throw init.signal?.aborted
          ? cause
          : new TypeError(`fetch failed: ${url.origin} is not granted, or cannot be reached`, { cause });
      },
    );
    const { status } = response;
    const location = [301, 302, 303, 307, 308].includes(status) && response.headers.get("location");
    if (!location || init.redirect === "manual") return decoded(response, method, url, redirects > 0);
    if (init.redirect === "error") throw new TypeError(`fetch failed: ${url.origin} redirects`);
    await response.arrayBuffer();
    const next = new URL(location, url);
    if (next.origin !== url.origin) headers = headers.filter(([name]) => HARMLESS.includes(name));
    if ((status === 303 && method !== "HEAD") || (status < 303 && method === "POST")) {
      [method, body, headers] = ["GET", undefined, headers.filter(([name]) => !name.startsWith("content-"))];
    }
    url = next;
  }
  throw new TypeError(`fetch failed: more than ${MAX_REDIRECTS} redirects`);
}

function decoded(response: Response, method: string, url: URL, redirected: boolean): Response {
  const coding = response.headers.get("content-encoding");
  if ((coding === "gzip" || coding === "deflate") && response.body && method !== "HEAD") {
    const { status, statusText } = response;
    response = new Response(response.body.pipeThrough(new DecompressionStream(coding)), {
      status,
      statusText,
      headers: [...response.headers],
    });
  }
  return Object.defineProperties(response, { url: { value: url.href }, redirected: { value: redirected } });
}

Object.assign(globalThis, { fetch, Request, Buffer, process: { env: {} } });
