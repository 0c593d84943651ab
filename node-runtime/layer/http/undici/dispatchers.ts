// Agents, pools and proxies, which all send through the host's connections.

import { EventEmitter } from "node:events";
import type { Writable } from "node:stream";
import { unsupported } from "../../unsupported";
import { URL } from "../../web/url";
import { type Send, SEND_REQUEST, senderOf, transfer } from "../transfer";
import * as policies from "./policies";
import type { RequestOptions, ResponseData } from "./request";

type Done = (error: unknown, value?: unknown) => void;

/** An interceptor of this file's has a policy, and a program's own has none. */
type Interceptor = policies.OwnInterceptor & { policy?: (send: Send) => Send };

/** Where a client or a pool sends a request that names no origin. */
const origins = new WeakMap<object, URL | undefined>();

export class Dispatcher extends EventEmitter {
  closed = false;
  destroyed = false;
  [SEND_REQUEST]: Send;

  constructor(options?: policies.Limits | string | null) {
    super();
    const limits = typeof options === "object" ? { ...options } : {};
    this[SEND_REQUEST] = policies.withRedirects(policies.withTimeouts(transfer, limits), limits);
  }

  request(options: RequestOptions, done?: Done): Promise<ResponseData> | undefined {
    const { request } = require("./request") as typeof import("./request");
    return settle(request({ ...options, origin: options.origin ?? origins.get(this) }, this[SEND_REQUEST]), done);
  }

  stream(options: RequestOptions, open: (head: object) => Writable, done?: Done): Promise<object> | undefined {
    const { pipeline } = require("node:stream/promises") as typeof import("node:stream/promises");
    const piped = this.request(options)!.then(async ({ body, ...head }) => {
      await pipeline(body, open(head));
      return { opaque: head.opaque, trailers: head.trailers };
    });
    return settle(piped, done);
  }

  compose(...given: (Interceptor | Interceptor[])[]): Dispatcher {
    const composed = wrap(new Dispatcher(), this, this[SEND_REQUEST]);
    for (const interceptor of given.flat().filter(Boolean)) {
      const inner = composed[SEND_REQUEST];
      composed[SEND_REQUEST] = interceptor.policy?.(inner) ?? policies.withOwnInterceptor(inner, interceptor);
    }
    return composed;
  }

  dispatch(): never {
    throw unsupported("hand over a raw connection's events (undici's Dispatcher.dispatch)");
  }

  async connect(): Promise<never> {
    throw unsupported("open a raw connection (undici.connect)");
  }

  async upgrade(): Promise<never> {
    throw unsupported("open a raw connection (undici.upgrade)");
  }

  close(done?: Done): Promise<null> | undefined {
    this.closed = true;
    return settle(Promise.resolve(null), done);
  }

  destroy(...given: unknown[]): Promise<null> | undefined {
    this.destroyed = true;
    return this.close(given.find((value) => typeof value === "function") as Done | undefined);
  }
}

export class Client extends Dispatcher {
  constructor(origin: unknown, options?: policies.Limits) {
    super(options);
    origins.set(this, new URL(origin));
  }
}

export class Pool extends Client {}

export class RoundRobinPool extends Client {}

export class BalancedPool extends Client {
  constructor(origins: unknown, options?: policies.Limits) {
    super([origins].flat()[0], options);
  }
}

export class Agent extends Dispatcher {}

export class ProxyAgent extends Dispatcher {}

export class Socks5ProxyAgent extends Dispatcher {}

export class EnvHttpProxyAgent extends Dispatcher {}

export class Dispatcher1Wrapper extends Dispatcher {
  constructor(inner: Dispatcher) {
    super();
    wrap(this, inner, senderOf(inner));
  }
}

export class RetryAgent extends Dispatcher {
  constructor(inner: Dispatcher, options?: policies.RetryOptions) {
    super();
    wrap(this, inner, policies.withRetries(senderOf(inner), options));
  }
}

export const interceptors = {
  redirect: (limits: policies.Limits = {}) => interceptorOf((send) => policies.withRedirects(send, limits)),
  responseError: () => interceptorOf(policies.withStatusErrors),
  retry: (options?: policies.RetryOptions) => interceptorOf((send) => policies.withRetries(send, options)),
  decompress: () => interceptorOf(policies.withDecompression),
  // These only save time.
  deduplicate: () => interceptorOf((send) => send),
  cache: () => interceptorOf((send) => send),
  dns: () => interceptorOf((send) => send),
};

function interceptorOf(policy: (send: Send) => Send): Interceptor {
  const passOn: policies.OwnInterceptor = (dispatch) => dispatch;
  return Object.assign(passOn, { policy });
}

function wrap(outer: Dispatcher, inner: Dispatcher, send: Send): Dispatcher {
  origins.set(outer, origins.get(inner));
  outer[SEND_REQUEST] = send;
  return outer;
}

/** Each of undici's functions takes a callback, or else gives a promise. */
function settle<Value>(promise: Promise<Value>, done: Done | undefined): Promise<Value> | undefined {
  if (!done) {
    return promise;
  }
  promise.then(
    (value) => process.nextTick(done, null, value),
    (error) => process.nextTick(done, error),
  );
  return undefined;
}
