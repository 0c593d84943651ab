// Stands in for the package `undici`, whose own code needs raw connections and WebAssembly.

import type { Writable } from "node:stream";
import * as dispatchers from "../http/undici/dispatchers";
import { errors } from "../http/undici/errors";
import type { RequestOptions } from "../http/undici/request";
import { GLOBAL_DISPATCHER } from "../http/transfer";
import { unsupported, unsupportedFunction } from "../unsupported";
import { File } from "../web/blob";
import { MessageEvent } from "../web/event";
import { fetch } from "../web/fetch";
import { FormData } from "../web/form-data";
import { Headers } from "../web/headers";
import { Request } from "../web/request";
import { Response } from "../web/response";
import { URL } from "../web/url";
import { WebSocket } from "../web/websocket";

type Options = RequestOptions & { dispatcher?: dispatchers.Dispatcher };
type Done = (error: unknown, value?: unknown) => void;

/** These can be imported and extended, and fail by name when they are used. */
const MISSING_EXPORTS = [
  "DecoratorHandler RedirectHandler RetryHandler H2CClient EventSource WebSocketStream pipeline ping",
  "MockAgent MockClient MockPool SnapshotAgent parseMIMEType serializeAMimeType getGlobalOrigin setGlobalOrigin",
  "deleteCookie getCookies getSetCookies parseCookie setCookie",
].flatMap((names) => names.split(" "));

const shared = globalThis as unknown as Record<symbol, unknown>;

function getGlobalDispatcher(): unknown {
  shared[GLOBAL_DISPATCHER] ??= new dispatchers.Agent();
  return shared[GLOBAL_DISPATCHER];
}

/** The target is a URL, its text, or an object with its parts. */
function withTarget(target: unknown, options?: Options): Options {
  const isParts = typeof target === "object" && !(target instanceof URL);
  const url = new URL(isParts ? (require("node:url") as typeof import("node:url")).format(target as object) : target);
  return { ...options, origin: url.origin, path: options?.path ?? url.pathname + url.search };
}

/** A dispatcher of the program's own kind needs raw connections, so the global one takes its place. */
function chooseDispatcher(options?: Options): dispatchers.Dispatcher {
  const isOurs = (dispatcher: unknown) => dispatcher instanceof dispatchers.Dispatcher;
  return [options?.dispatcher, getGlobalDispatcher()].find(isOurs) ?? new dispatchers.Agent();
}

export default {
  ...Object.fromEntries(MISSING_EXPORTS.map((name) => [name, unsupportedFunction(`run ${name} of undici`)])),
  ...dispatchers,
  cacheStores: { MemoryCacheStore: class MemoryCacheStore {} },
  errors,
  fetch,
  File,
  FormData,
  Headers,
  MessageEvent,
  Request,
  Response,
  WebSocket,
  request(target: unknown, options?: Options | Done, done?: Done): unknown {
    if (typeof options === "function") {
      return chooseDispatcher().request(withTarget(target), options);
    }
    return chooseDispatcher(options).request(withTarget(target, options), done);
  },
  stream(target: unknown, options: Options, open: (head: object) => Writable, done?: Done): unknown {
    return chooseDispatcher(options).stream(withTarget(target, options), open, done);
  },
  connect: () => chooseDispatcher().connect(),
  upgrade: () => chooseDispatcher().upgrade(),
  buildConnector: () => (_options: unknown, done: Done) =>
    done(unsupported("open a raw connection (undici.buildConnector)")),
  getGlobalDispatcher,
  setGlobalDispatcher(dispatcher: dispatchers.Dispatcher): void {
    shared[GLOBAL_DISPATCHER] = dispatcher;
  },
  /** The globals are these very classes already. */
  install(): void {},
};
