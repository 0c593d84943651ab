// Message ports within the one thread that there is.

import { Event, MessageEvent } from "./event";
import { callbacksOf, defineEventHandler, EventTarget, LISTENERS_CHANGED } from "./event-target";
import { defineInterface } from "./interface";

type Listener = (value?: unknown) => void;

let entangle: (first: MessagePort, second: MessagePort) => void;
export let receiveMessageOnPort: (port: MessagePort) => { message: unknown } | undefined;

export class MessagePort extends EventTarget {
  #other?: MessagePort;
  #inbox: MessageEvent[] = [];
  #isStarted = false;
  #hasRef = false;
  /** For each type, the listeners that were given to `on`, with the event listeners that call them. */
  #wrappers = new Map<string, Map<Listener, (event: Event) => void>>();

  static {
    entangle = (first, second) => {
      first.#other = second;
      second.#other = first;
    };
    receiveMessageOnPort = (port) => {
      const event = port.#inbox.shift();
      return event && { message: event.data };
    };
  }

  postMessage(value: unknown, transfer?: unknown[] | { transfer?: unknown[] }): void {
    const transferred = (Array.isArray(transfer) ? transfer : transfer?.transfer) ?? [];
    const ports = transferred.filter((item) => item instanceof MessagePort);
    // A port cannot be copied, so a message that carries one is passed as it is.
    const data = ports.length > 0 ? value : structuredClone(value);
    if (this.#other) {
      this.#other.#inbox.push(new MessageEvent("message", { data, ports }));
      this.#other.#deliverSoon();
    }
  }

  start(): void {
    this.#isStarted = true;
    this.#deliverSoon();
  }

  close(onClose?: Listener): void {
    if (onClose) {
      this.once("close", onClose);
    }
    if (!this.#other) {
      return;
    }
    for (const port of [this, this.#other]) {
      port.#other = undefined;
      setImmediate(() => port.dispatchEvent(new Event("close")));
    }
  }

  ref(): void {
    this.#hasRef = true;
  }

  unref(): void {
    this.#hasRef = false;
  }

  hasRef(): boolean {
    return this.#hasRef;
  }

  on(type: string, listener: Listener): this {
    return this.#listen(type, listener, false);
  }

  addListener(type: string, listener: Listener): this {
    return this.#listen(type, listener, false);
  }

  once(type: string, listener: Listener): this {
    return this.#listen(type, listener, true);
  }

  off(type: string, listener: Listener): this {
    const wrappers = this.#wrappers.get(type);
    this.removeEventListener(type, wrappers?.get(listener) ?? null);
    wrappers?.delete(listener);
    return this;
  }

  removeListener(type: string, listener: Listener): this {
    return this.off(type, listener);
  }

  listenerCount(type: string): number {
    return callbacksOf(this, type).length;
  }

  override [LISTENERS_CHANGED](type: string, count: number): void {
    if (type === "message") {
      this.#isStarted = count > 0;
      this.#hasRef = count > 0;
      this.#deliverSoon();
    }
  }

  #listen(type: string, listener: Listener, once: boolean): this {
    const wrapper = (event: Event) => {
      if (once) {
        this.off(type, listener);
      }
      listener.call(this, event instanceof MessageEvent ? event.data : event);
    };
    this.off(type, listener);
    this.#wrappers.set(type, (this.#wrappers.get(type) ?? new Map()).set(listener, wrapper));
    this.addEventListener(type, wrapper);
    return this;
  }

  #deliverSoon(): void {
    if (!this.#isStarted || this.#inbox.length === 0) {
      return;
    }
    setImmediate(() => {
      // What a listener posts to this port waits for the next turn.
      for (let count = this.#inbox.length; count > 0 && this.#isStarted && this.#inbox.length > 0; count--) {
        this.dispatchEvent(this.#inbox.shift()!);
      }
    });
  }
}

export class MessageChannel {
  port1 = new MessagePort();
  port2 = new MessagePort();

  constructor() {
    entangle(this.port1, this.port2);
  }
}

const openChannels = new Set<BroadcastChannel>();

export class BroadcastChannel extends EventTarget {
  #name: string;

  constructor(name: string) {
    super();
    this.#name = `${name}`;
    openChannels.add(this);
  }

  get name(): string {
    return this.#name;
  }

  postMessage(value: unknown): void {
    if (!openChannels.has(this)) {
      throw new DOMException("BroadcastChannel is closed.", "InvalidStateError");
    }
    for (const channel of openChannels) {
      if (channel !== this && channel.#name === this.#name) {
        const event = new MessageEvent("message", { data: structuredClone(value) });
        setImmediate(() => openChannels.has(channel) && channel.dispatchEvent(event));
      }
    }
  }

  close(): void {
    openChannels.delete(this);
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

defineInterface(MessagePort, "MessagePort");
defineInterface(MessageChannel, "MessageChannel");
defineInterface(BroadcastChannel, "BroadcastChannel");
for (const type of ["message", "messageerror"]) {
  defineEventHandler(MessagePort, type);
  defineEventHandler(BroadcastChannel, type);
}
