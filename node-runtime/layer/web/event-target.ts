import { invalidType, withCode } from "../argument-errors";
import { dispatchOf, Event } from "./event";
import { defineInterface } from "./interface";

export type Callback = ((event: Event) => unknown) | { handleEvent?(event: Event): unknown };

interface ListenerOptions {
  capture?: boolean;
  once?: boolean;
  signal?: EventTarget & { aborted: boolean };
}

interface Listener {
  callback: Callback;
  capture: boolean;
  once: boolean;
  isRemoved: boolean;
}

/** A subclass may have this method, which is called with the type and the count when listeners come or go. */
export const LISTENERS_CHANGED = Symbol("listenersChanged");

export let callbacksOf: (target: EventTarget, type: string) => Callback[];

export class EventTarget {
  /** A list is replaced and never changed, so that a dispatch can go through it undisturbed. */
  #listeners?: Map<string, Listener[]>;

  static {
    callbacksOf = (target, type) => target.#listenersOf(type).map((listener) => listener.callback);
  }

  addEventListener(type: string, callback: Callback | null, options?: ListenerOptions | boolean | null): void {
    if (callback === null || callback === undefined) {
      return;
    }
    if (typeof callback !== "function" && typeof callback !== "object") {
      throw invalidType("listener", "an instance of EventListener", callback);
    }
    const { capture = false, once = false, signal } = readOptions(options);
    if (signal?.aborted || this.#find(type, callback, capture)) {
      return;
    }
    signal?.addEventListener("abort", () => this.removeEventListener(type, callback, capture), { once: true });
    const listener = { callback, capture: Boolean(capture), once, isRemoved: false };
    this.#setListeners(type, [...this.#listenersOf(type), listener]);
  }

  removeEventListener(type: string, callback: Callback | null, options?: ListenerOptions | boolean | null): void {
    const listener = this.#find(type, callback, readOptions(options).capture);
    if (listener) {
      this.#remove(type, listener);
    }
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) {
      throw invalidType("event", "an instance of Event", event);
    }
    const dispatch = dispatchOf(event);
    if (dispatch.isInProgress) {
      throw withCode(new Error(`The event "${event.type}" is already being dispatched`), "ERR_EVENT_RECURSION");
    }
    dispatch.target = this;
    dispatch.isInProgress = true;
    for (const listener of this.#listenersOf(event.type)) {
      if (dispatch.isStopped || listener.isRemoved) {
        continue;
      }
      if (listener.once) {
        this.#remove(event.type, listener);
      }
      notify(listener.callback, this, event);
    }
    dispatch.isInProgress = false;
    return !event.defaultPrevented;
  }

  [LISTENERS_CHANGED]?(type: string, count: number): void;

  #listenersOf(type: string): Listener[] {
    return this.#listeners?.get(`${type}`) ?? [];
  }

  #find(type: string, callback: Callback | null, capture: unknown): Listener | undefined {
    const isCapturing = Boolean(capture);
    return this.#listenersOf(type).find((other) => other.callback === callback && other.capture === isCapturing);
  }

  #remove(type: string, listener: Listener): void {
    listener.isRemoved = true;
    const remaining = this.#listenersOf(type).filter((other) => other !== listener);
    this.#setListeners(type, remaining);
  }

  #setListeners(type: string, listeners: Listener[]): void {
    this.#listeners ??= new Map();
    if (listeners.length === 0) {
      this.#listeners.delete(`${type}`);
    } else {
      this.#listeners.set(`${type}`, listeners);
    }
    this[LISTENERS_CHANGED]?.(`${type}`, listeners.length);
  }
}

defineInterface(EventTarget, "EventTarget");
// This is how Node's own code recognizes the class.
Object.defineProperty(EventTarget, Symbol.for("nodejs.event_target"), { value: true });

/** Gives a class a property such as `onabort`. */
export function defineEventHandler(constructor: { prototype: EventTarget }, type: string): void {
  const handlers = new WeakMap<EventTarget, (event: Event) => unknown>();
  function callHandler(this: EventTarget, event: Event): unknown {
    return handlers.get(this)?.call(this, event);
  }
  Object.defineProperty(constructor.prototype, `on${type}`, {
    enumerable: true,
    configurable: true,
    get(this: EventTarget) {
      return handlers.get(this) ?? null;
    },
    set(this: EventTarget, handler: unknown) {
      if (typeof handler === "function") {
        handlers.set(this, handler as (event: Event) => unknown);
        this.addEventListener(type, callHandler);
      } else {
        handlers.delete(this);
        this.removeEventListener(type, callHandler);
      }
    },
  });
}

function readOptions(options: ListenerOptions | boolean | null | undefined): ListenerOptions {
  return typeof options === "boolean" ? { capture: options } : (options ?? {});
}

/** A listener's error is an uncaught exception, and does not stop the other listeners. */
function notify(callback: Callback, target: EventTarget, event: Event): void {
  try {
    if (typeof callback === "function") {
      callback.call(target, event);
    } else {
      callback.handleEvent?.(event);
    }
  } catch (error) {
    process.nextTick(() => {
      throw error;
    });
  }
}
