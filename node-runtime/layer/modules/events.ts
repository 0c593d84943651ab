import type NodeEmitter from "node:events";
import { defineLazily } from "../lazy";
import * as emitter from "../util/emitter";

const EventEmitter = emitter.EventEmitter as unknown as typeof NodeEmitter;

function helpers(): typeof import("../util/event-helpers") {
  return require("../util/event-helpers");
}

Object.assign(EventEmitter, {
  // The limit only brings a warning about a possible leak, which an `EventTarget` here never gives.
  setMaxListeners(limit: number, ...targets: Partial<NodeEmitter>[]): void {
    if (targets.length === 0) {
      EventEmitter.defaultMaxListeners = limit;
    }
    targets.forEach((target) => target.setMaxListeners?.(limit));
  },
  getMaxListeners: (target: Partial<NodeEmitter>) => target.getMaxListeners?.() ?? EventEmitter.defaultMaxListeners,
  getEventListeners: (target: Partial<NodeEmitter>, name: string) =>
    target.listeners?.(name) ?? require("../web/event-target").callbacksOf(target, name),
  on: (...parameters: Parameters<ReturnType<typeof helpers>["on"]>) => helpers().on(...parameters),
  once: (...parameters: Parameters<ReturnType<typeof helpers>["once"]>) => helpers().once(...parameters),
  addAbortListener: (...parameters: unknown[]) => helpers().addAbortListener(...parameters),
});
defineLazily(EventEmitter, {
  EventEmitterAsyncResource: () => class EventEmitterAsyncResource extends EventEmitter {},
});

export default EventEmitter;
