// The globals that Node has and QuickJS lacks.

import { installLocaleMethods } from "./intl/methods";
import { defineLazily } from "./lazy";
import process from "./modules/process";
import timers from "./modules/timers";

const LAZY_GLOBALS: Record<string, () => unknown> = {
  Atomics: () => require("./util/atomics").Atomics,
  Buffer: () => require("node:buffer").Buffer,
  crypto: () => require("./crypto/web-crypto").crypto,
  Crypto: () => require("./crypto/web-crypto").Crypto,
  CryptoKey: () => require("./crypto/crypto-key").CryptoKey,
  SubtleCrypto: () => require("./crypto/subtle").SubtleCrypto,
  console: () => require("node:console"),
  Intl: () => require("./intl/namespace").Intl,
  navigator: () => ({
    userAgent: "Node.js/22",
    platform: "linux",
    language: "en-US",
    languages: ["en-US"],
    hardwareConcurrency: 1,
  }),
  performance: () => require("node:perf_hooks").performance,
  PerformanceObserver: () => require("node:perf_hooks").PerformanceObserver,
  structuredClone: () => require("./util/clone").structuredClone,
  TextDecoder: () => require("./text/coders").TextDecoder,
  TextEncoder: () => require("./text/coders").TextEncoder,
  WebAssembly: () => require("./web/webassembly").WebAssembly,
};

/** The web's globals, by the file in web/ that exports them. */
const WEB_GLOBALS: Record<string, string[]> = {
  abort: ["AbortController", "AbortSignal"],
  blob: ["Blob", "File"],
  event: ["CustomEvent", "Event", "MessageEvent"],
  "event-target": ["EventTarget"],
  fetch: ["fetch"],
  "form-data": ["FormData"],
  headers: ["Headers"],
  "message-channel": ["BroadcastChannel", "MessageChannel", "MessagePort"],
  request: ["Request"],
  response: ["Response"],
  streams: [
    ...["ReadableStream", "ReadableStreamDefaultController", "ReadableStreamDefaultReader"],
    ...["ReadableByteStreamController", "ReadableStreamBYOBReader", "ReadableStreamBYOBRequest"],
    ...["WritableStream", "WritableStreamDefaultController", "WritableStreamDefaultWriter"],
    ...["TransformStream", "TransformStreamDefaultController", "ByteLengthQueuingStrategy", "CountQueuingStrategy"],
  ],
  "transform-streams": ["CompressionStream", "DecompressionStream", "TextDecoderStream", "TextEncoderStream"],
  url: ["URL"],
  "url-search-params": ["URLSearchParams"],
  websocket: ["WebSocket"],
};

for (const [file, names] of Object.entries(WEB_GLOBALS)) {
  const path = `web/${file}`;
  for (const name of names) {
    LAZY_GLOBALS[name] = () => require(path)[name];
  }
}

export function installGlobals(): void {
  Object.assign(globalThis, {
    global: globalThis,
    process,
    setTimeout: timers.setTimeout,
    setInterval: timers.setInterval,
    setImmediate: timers.setImmediate,
    clearTimeout: timers.clearTimeout,
    clearInterval: timers.clearInterval,
    clearImmediate: timers.clearImmediate,
  });
  defineLazily(globalThis, LAZY_GLOBALS, false);
  installLocaleMethods();
}
