import { withCode } from "../argument-errors";
import { now } from "../process/clock";
import { defineInterface, describe, INSPECT, type Inspect } from "./interface";

export interface EventInit {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

/** The part of an event that its target changes and reads. */
interface Dispatch {
  target: object | null;
  isInProgress: boolean;
  isStopped: boolean;
}

export let dispatchOf: (event: Event) => Dispatch;

export class Event {
  static readonly NONE = 0;
  static readonly CAPTURING_PHASE = 1;
  static readonly AT_TARGET = 2;
  static readonly BUBBLING_PHASE = 3;

  #type: string;
  #init: EventInit;
  #timeStamp = now();
  #isCancelled = false;
  #dispatch: Dispatch = { target: null, isInProgress: false, isStopped: false };

  cancelBubble = false;

  static {
    dispatchOf = (event) => event.#dispatch;
  }

  constructor(type: string, init?: EventInit | null) {
    if (arguments.length === 0) {
      throw withCode(new TypeError('The "type" argument must be specified'), "ERR_MISSING_ARGS");
    }
    this.#type = `${type}`;
    this.#init = { ...init };
    Object.defineProperty(this, "cancelBubble", { enumerable: false });
  }

  get type(): string {
    return this.#type;
  }

  get target(): object | null {
    return this.#dispatch.target;
  }

  get srcElement(): object | null {
    return this.#dispatch.target;
  }

  get currentTarget(): object | null {
    return this.#dispatch.isInProgress ? this.#dispatch.target : null;
  }

  get eventPhase(): number {
    return this.#dispatch.isInProgress ? Event.AT_TARGET : Event.NONE;
  }

  get bubbles(): boolean {
    return Boolean(this.#init.bubbles);
  }

  get cancelable(): boolean {
    return Boolean(this.#init.cancelable);
  }

  get composed(): boolean {
    return Boolean(this.#init.composed);
  }

  get defaultPrevented(): boolean {
    return this.cancelable && this.#isCancelled;
  }

  get returnValue(): boolean {
    return !this.defaultPrevented;
  }

  get isTrusted(): boolean {
    return false;
  }

  get timeStamp(): number {
    return this.#timeStamp;
  }

  composedPath(): object[] {
    return this.currentTarget ? [this.currentTarget] : [];
  }

  preventDefault(): void {
    this.#isCancelled = true;
  }

  stopPropagation(): void {
    this.cancelBubble = true;
  }

  stopImmediatePropagation(): void {
    this.cancelBubble = true;
    this.#dispatch.isStopped = true;
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    return describe<Event>(this, ["type", "defaultPrevented", "cancelable", "timeStamp"], options, inspect);
  }
}

export class CustomEvent extends Event {
  #detail: unknown;

  constructor(type: string, init?: EventInit & { detail?: unknown }) {
    super(type, init);
    this.#detail = init?.detail ?? null;
  }

  get detail(): unknown {
    return this.#detail;
  }
}

interface MessageEventInit extends EventInit {
  data?: unknown;
  origin?: string;
  lastEventId?: string;
  source?: object | null;
  ports?: object[];
}

export class MessageEvent extends Event {
  #message: MessageEventInit;

  constructor(type: string, init?: MessageEventInit) {
    super(type, init);
    this.#message = { ...init };
  }

  get data(): unknown {
    return this.#message.data ?? null;
  }

  get origin(): string {
    return this.#message.origin ?? "";
  }

  get lastEventId(): string {
    return this.#message.lastEventId ?? "";
  }

  get source(): object | null {
    return this.#message.source ?? null;
  }

  get ports(): object[] {
    return this.#message.ports ?? [];
  }
}

defineInterface(Event, "Event");
defineInterface(CustomEvent, "CustomEvent");
defineInterface(MessageEvent, "MessageEvent");
