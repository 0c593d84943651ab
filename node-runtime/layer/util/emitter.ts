// The library is Node's emitter as a plain function, from which packages can inherit with `EventEmitter.call(this)`.
// This adds what Node's has gained since: the monitor of errors, captured rejections, and counting one listener.

import type NodeEmitter from "node:events";

type Name = string | symbol;
type Listener = ((...values: unknown[]) => unknown) & { listener?: unknown };
type Emitter = NodeEmitter & { [CAPTURES]?: boolean; [REJECTION]?: Listener };

const CAPTURES = Symbol("capturesRejections");
const REJECTION = Symbol.for("nodejs.rejection");
const ERROR_MONITOR = Symbol("events.errorMonitor");

const Library = require("events/events.js");
const { emit, listenerCount } = Library.prototype;

export function EventEmitter(this: Emitter, options?: { captureRejections?: boolean }): void {
  Library.init.call(this);
  if (options?.captureRejections ?? Reflect.get(EventEmitter, "captureRejections")) {
    this[CAPTURES] = true;
  }
}

function reportRejection(emitter: Emitter, error: unknown, name: Name, values: unknown[]): void {
  if (emitter[REJECTION]) {
    emitter[REJECTION](error, name, ...values);
  } else {
    emitter.emit("error", error);
  }
}

function emitAndCapture(emitter: Emitter, name: Name, values: unknown[]): boolean {
  const listeners = emitter.rawListeners(name) as Listener[];
  for (const listener of listeners) {
    const result = listener.apply(emitter, values);
    if (result instanceof Promise) {
      result.catch((error) => process.nextTick(reportRejection, emitter, error, name, values));
    }
  }
  return listeners.length > 0;
}

function prepareForError(emitter: Emitter, values: unknown[]): void {
  emit.call(emitter, ERROR_MONITOR, ...values);
  const [error] = values;
  if (!(error instanceof Error) && listenerCount.call(emitter, "error") === 0) {
    const message = `Unhandled error. (${require("node:util").inspect(error)})`;
    throw Object.assign(new Error(message), { code: "ERR_UNHANDLED_ERROR", context: error });
  }
}

EventEmitter.prototype = Object.assign(Library.prototype, {
  emit(this: Emitter, name: Name, ...values: unknown[]): boolean {
    if (name === "error") {
      prepareForError(this, values);
    } else if (this[CAPTURES]) {
      return emitAndCapture(this, name, values);
    }
    return emit.call(this, name, ...values);
  },

  listenerCount(this: Emitter, name: Name, listener?: Listener): number {
    if (!listener) {
      return listenerCount.call(this, name);
    }
    return this.listeners(name).filter((other) => other === listener).length;
  },
});
EventEmitter.prototype.constructor = EventEmitter;

Object.assign(EventEmitter, {
  EventEmitter,
  init: Library.init,
  listenerCount: Library.listenerCount,
  captureRejections: false,
  captureRejectionSymbol: REJECTION,
  errorMonitor: ERROR_MONITOR,
});
Object.defineProperty(
  EventEmitter,
  "defaultMaxListeners",
  Object.getOwnPropertyDescriptor(Library, "defaultMaxListeners")!,
);
