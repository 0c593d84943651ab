// Agents, pools and proxies, which all send through the host's connections.

import { EventEmitter } from "node:events";
import type { Writable } from "node:stream";
import { unsupported } from "../../unsupported";
import type { RequestOptions, ResponseData } from "./request";

type Done = (error: unknown, value?: unknown) => void;

/** What one of this file's interceptors gives: options that apply to each request. */
type Interceptor = ((dispatch: unknown) => unknown) & { defaults?: RequestOptions };

export class Dispatcher extends EventEmitter {
  closed = false;
  destroyed = false;
  #defaults: RequestOptions;

  constructor(options?: RequestOptions | string) {
    super();
    const { origin, headersTimeout, bodyTimeout, maxRedirections } = typeof options === "object" ? (options ?? {}) : {};
    this.#defaults = { origin, headersTimeout, bodyTimeout, maxRedirections };
  }

  request(options: RequestOptions, done?: Done): Promise<ResponseData> | undefined {
    const { request } = require("./request") as typeof import("./request");
    return settle(request({ ...this.#defaults, ...options }), done);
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
    const added = given.flat().map((interceptor) => interceptor?.defaults);
    return new Dispatcher(Object.assign({}, this.#defaults, ...added));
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
  constructor(origin: unknown, options?: RequestOptions) {
    super({ ...options, origin });
  }
}

export class Pool extends Client {}

export class BalancedPool extends Client {
  constructor(origins: unknown, options?: RequestOptions) {
    super([origins].flat()[0], options);
  }
}

export class Agent extends Dispatcher {}

export class ProxyAgent extends Dispatcher {}

export class EnvHttpProxyAgent extends Dispatcher {}

export class RetryAgent extends Dispatcher {}

function interceptorWith(defaults: RequestOptions): Interceptor {
  return Object.assign((dispatch: unknown) => dispatch, { defaults });
}

export const interceptors = {
  redirect: (options?: RequestOptions) => interceptorWith({ maxRedirections: options?.maxRedirections }),
  responseError: () => interceptorWith({ throwOnError: true }),
  cache: () => interceptorWith({}),
  dns: () => interceptorWith({}),
  dump: () => interceptorWith({}),
  retry: () => interceptorWith({}),
};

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
