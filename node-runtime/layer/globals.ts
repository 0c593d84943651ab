// The globals that Node has and QuickJS lacks.

import { defineLazily } from "./lazy";
import process from "./modules/process";
import timers from "./modules/timers";
import { unsupportedFunction } from "./unsupported";

const LAZY_GLOBALS: Record<string, () => unknown> = {
  Atomics: () => require("./util/atomics").Atomics,
  Buffer: () => require("node:buffer").Buffer,
  console: () => require("node:console"),
  navigator: () => ({ userAgent: "Node.js/22", platform: "linux", language: "en-US", hardwareConcurrency: 1 }),
  performance: () => require("node:perf_hooks").performance,
  PerformanceObserver: () => require("node:perf_hooks").PerformanceObserver,
  structuredClone: () => require("./util/clone").structuredClone,
  TextDecoder: () => require("./text/coders").TextDecoder,
  TextEncoder: () => require("./text/coders").TextEncoder,
  WebAssembly: () => {
    const refuse = unsupportedFunction("run WebAssembly from JavaScript");
    const reject = async () => refuse();
    const classes = { Module: refuse, Instance: refuse, Memory: refuse, Table: refuse, RuntimeError: Error };
    return { ...classes, validate: () => false, compile: reject, instantiate: reject };
  },
};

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
}
