// What undici's options and interceptors add to the sending of a request.

import { AbortController, AbortSignal } from "../../web/abort";
import { frozenHeaders } from "../../web/headers";
import { REDIRECT_STATUSES } from "../../web/response";
import { URL } from "../../web/url";
import { redirectRequest } from "../redirect";
import { pairsOf } from "../syntax";
import type { Incoming, Send } from "../transfer";
import { errors } from "./errors";
import { groupHeaders, readHeaders } from "./header-forms";

export interface Limits {
  headersTimeout?: number;
  bodyTimeout?: number;
  maxRedirections?: number;
}

const USUAL_RETRIES = {
  maxRetries: 5,
  minTimeout: 500,
  maxTimeout: 30_000,
  timeoutFactor: 2,
  retryAfter: true,
  methods: ["GET", "HEAD", "OPTIONS", "PUT", "DELETE", "TRACE"],
  statusCodes: [500, 502, 503, 504, 429],
  errorCodes: ["ECONNRESET", "ECONNREFUSED", "ENOTFOUND", "ENETDOWN", "ENETUNREACH", "EHOSTDOWN", "EHOSTUNREACH"],
};

export type RetryOptions = Partial<typeof USUAL_RETRIES>;

interface DispatchOptions {
  origin: string;
  path: string;
  method: string;
  headers: unknown;
}

type Dispatch = (options: DispatchOptions, handler: object) => unknown;
export type OwnInterceptor = (dispatch: Dispatch) => Dispatch;

export function withTimeouts(send: Send, { headersTimeout, bodyTimeout }: Limits): Send {
  if (!headersTimeout && !bodyTimeout) {
    return send;
  }
  return async (outgoing) => {
    const controller = new AbortController();
    const limit = <Value>(work: Promise<Value>, milliseconds: number | undefined, Timeout: new () => Error) => {
      const timer = milliseconds ? setTimeout(() => controller.abort(new Timeout()), milliseconds) : undefined;
      return work.finally(() => clearTimeout(timer));
    };
    const signal = outgoing.signal ? AbortSignal.any([controller.signal, outgoing.signal]) : controller.signal;
    const { body, ...head } = await limit(send({ ...outgoing, signal }), headersTimeout, errors.HeadersTimeoutError);
    const read = () => limit(body.read(), bodyTimeout, errors.BodyTimeoutError);
    return { ...head, body: { read, cancel: body.cancel } };
  };
}

export function withRedirects(send: Send, { maxRedirections }: Limits): Send {
  if (!maxRedirections) {
    return send;
  }
  return async (first) => {
    let outgoing = first;
    for (let count = 0; ; count++) {
      const incoming = await send(outgoing);
      const location = frozenHeaders(incoming.headers).get("location");
      if (count >= maxRedirections || !REDIRECT_STATUSES.includes(incoming.status) || location === null) {
        return incoming;
      }
      incoming.body.cancel();
      outgoing = redirectRequest(outgoing, incoming.status, new URL(location, outgoing.url));
    }
  };
}

export function withStatusErrors(send: Send): Send {
  return async (outgoing) => {
    const incoming = await send(outgoing);
    if (incoming.status >= 400) {
      throw refuse(incoming, new errors.ResponseError());
    }
    return incoming;
  };
}

export function withDecompression(send: Send): Send {
  return async (outgoing) => {
    const incoming = await send(outgoing);
    const coding = frozenHeaders(incoming.headers).get("content-encoding");
    if (coding === null) {
      return incoming;
    }
    const { decompress } = require("../../web/decompress") as typeof import("../../web/decompress");
    const body = decompress(incoming.body, coding);
    if (body === incoming.body) {
      return incoming;
    }
    const kept = pairsOf(incoming.headers).filter(([name]) => name !== "content-encoding" && name !== "content-length");
    return { status: incoming.status, headers: kept.flat(), body };
  };
}

export function withRetries(send: Send, options?: RetryOptions): Send {
  const rules = { ...USUAL_RETRIES, ...options };
  return async (outgoing) => {
    const isRepeatable = rules.methods.includes(outgoing.method) && (!outgoing.body || "length" in outgoing.body);
    for (let count = 0; ; count++) {
      let delay = rules.minTimeout * rules.timeoutFactor ** count;
      try {
        const incoming = await send(outgoing);
        if (!rules.statusCodes.includes(incoming.status)) {
          return incoming;
        }
        const seconds = Number(frozenHeaders(incoming.headers).get("retry-after"));
        if (rules.retryAfter && seconds > 0) {
          delay = seconds * 1000;
        }
        throw refuse(incoming, new errors.RequestRetryError("Request failed"));
      } catch (error) {
        const isPassing = error instanceof errors.RequestRetryError || rules.errorCodes.includes(Object(error).code);
        if (!isRepeatable || !isPassing || count >= rules.maxRetries) {
          throw error;
        }
      }
      await new Promise((resolve) => setTimeout(resolve, Math.min(delay, rules.maxTimeout)));
    }
  };
}

/** A program's own interceptor can change or refuse the request, and does not see the response. */
export function withOwnInterceptor(send: Send, interceptor: OwnInterceptor): Send {
  return async (outgoing) => {
    const { url, method, headers } = outgoing;
    const options = {
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: Object.fromEntries(headers),
    };
    const changed = await new Promise<DispatchOptions>((resolve, reject) => {
      const handler = { onError: reject, onResponseError: (_: unknown, error: unknown) => reject(error) };
      interceptor(resolve)(options, handler);
    });
    const changedUrl = new URL(new URL(changed.origin).origin + changed.path);
    return send({ ...outgoing, url: changedUrl, method: changed.method, headers: readHeaders(changed.headers) });
  };
}

/** Drops the response's body, and puts its head in the error. */
function refuse({ status, headers, body }: Incoming, error: Error): Error {
  body.cancel();
  return Object.assign(error, { statusCode: status, headers: groupHeaders(headers) });
}
