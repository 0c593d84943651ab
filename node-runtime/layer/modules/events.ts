// The library is Node's emitter as a plain function, from which packages can inherit with `EventEmitter.call(this)`.

import type NodeEmitter from "node:events";
import { defineLazily } from "../lazy";

const EventEmitter: typeof NodeEmitter = require("events/events.js");

function helpers(): typeof import("../util/event-helpers") {
  return require("../util/event-helpers");
}

Object.assign(EventEmitter, {
  errorMonitor: Symbol("events.errorMonitor"),
  captureRejectionSymbol: Symbol.for("nodejs.rejection"),
  // The limit only brings a warning about a possible leak.
  setMaxListeners() {},
  getMaxListeners: () => EventEmitter.defaultMaxListeners,
  getEventListeners: (emitter: Partial<NodeEmitter>, name: string) =>
    emitter.listeners?.(name) ?? require("../web/event-target").callbacksOf(emitter, name),
  on: (...parameters: Parameters<ReturnType<typeof helpers>["on"]>) => helpers().on(...parameters),
  once: (...parameters: unknown[]) => helpers().once(...parameters),
  addAbortListener: (...parameters: unknown[]) => helpers().addAbortListener(...parameters),
});
defineLazily(EventEmitter, {
  EventEmitterAsyncResource: () => class EventEmitterAsyncResource extends EventEmitter {},
});

export default EventEmitter;
