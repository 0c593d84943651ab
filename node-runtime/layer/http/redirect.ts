// What becomes of a request when it is redirected.

import { mode } from "../mode";
import type { URL } from "../web/url";
import type { Outgoing } from "./transfer";

const HEADERS_OF_THE_BODY = [
  "content-encoding",
  "content-language",
  "content-location",
  "content-type",
  "content-length",
];
const HEADERS_OF_THE_ORIGIN = ["authorization", "proxy-authorization", "cookie", "host"];
/** Only these follow a project's request to another origin, since any other may be a credential. */
const HARMLESS_HEADERS = ["accept", "accept-encoding", "accept-language", "content-type", "user-agent"];

/** Throws if the request cannot follow. */
export function redirectRequest(request: Outgoing, status: number, location: URL): Outgoing {
  if (location.protocol !== "http:" && location.protocol !== "https:") {
    throw new Error("URL scheme must be a HTTP(S) scheme");
  }
  if (location.username || location.password) {
    throw new Error("a redirect may not lead to a URL that includes credentials");
  }
  const isStreamed = request.body !== null && !(request.body instanceof Uint8Array);
  if (isStreamed && status !== 303) {
    throw new Error("a streamed body cannot be sent again after a redirect");
  }
  const next = { ...request, url: location, headers: new Map(request.headers) };
  const isPostMoved = (status === 301 || status === 302) && request.method === "POST";
  const isSeeOther = status === 303 && request.method !== "GET" && request.method !== "HEAD";
  if (isPostMoved || isSeeOther) {
    next.method = "GET";
    next.body = null;
    HEADERS_OF_THE_BODY.forEach((name) => next.headers.delete(name));
  }
  if (location.origin !== request.url.origin) {
    const unknown = [...next.headers.keys()].filter((name) => !HARMLESS_HEADERS.includes(name));
    (mode.isProject ? unknown : HEADERS_OF_THE_ORIGIN).forEach((name) => next.headers.delete(name));
  }
  return next;
}
