import { checkInteger, invalidType, withCode } from "../argument-errors";
import { Event } from "./event";
import { defineEventHandler, EventTarget, LISTENERS_CHANGED } from "./event-target";
import { defineInterface, describe, INSPECT, type Inspect } from "./interface";

/** Only this file can make a signal. */
const CONSTRUCTOR_KEY = Symbol();

let abortSignal: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  #isAborted = false;
  #reason: unknown;
  /** For a signal from `any`: the signals that abort it, none of which is itself from `any`. */
  #sources?: AbortSignal[];
  /** A source can live as long as the program, so it holds a follower firmly only while that has listeners. */
  #followers?: Set<WeakRef<AbortSignal>>;
  #followersWithListeners?: Set<AbortSignal>;
  #followerCountForPruning = 16;

  static {
    abortSignal = (signal, reason) => signal.#abort(reason);
  }

  constructor(key?: symbol) {
    if (key !== CONSTRUCTOR_KEY) {
      throw withCode(new TypeError("Illegal constructor"), "ERR_ILLEGAL_CONSTRUCTOR");
    }
    super();
  }

  static abort(reason: unknown = defaultReason()): AbortSignal {
    const signal = new AbortSignal(CONSTRUCTOR_KEY);
    signal.#abort(reason);
    return signal;
  }

  static timeout(milliseconds: number): AbortSignal {
    checkInteger("delay", milliseconds, 0, 2 ** 32 - 1);
    const signal = new AbortSignal(CONSTRUCTOR_KEY);
    const expire = () => signal.#abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, milliseconds).unref();
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const given = [...signals];
    if (!given.every((signal) => signal instanceof AbortSignal)) {
      throw invalidType("signals", "a list of instances of AbortSignal", signals);
    }
    const aborted = given.find((signal) => signal.#isAborted);
    if (aborted) {
      return AbortSignal.abort(aborted.#reason);
    }
    const follower = new AbortSignal(CONSTRUCTOR_KEY);
    follower.#sources = given.flatMap((signal) => signal.#sources ?? [signal]);
    for (const source of follower.#sources) {
      source.#addFollower(follower);
    }
    return follower;
  }

  get aborted(): boolean {
    return this.#isAborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.#isAborted) {
      throw this.#reason;
    }
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    return describe<AbortSignal>(this, ["aborted"], options, inspect);
  }

  override [LISTENERS_CHANGED](type: string, count: number): void {
    if (type === "abort") {
      this.#setHeldBySources(count > 0 && !this.#isAborted);
    }
  }

  #setHeldBySources(isHeld: boolean): void {
    for (const source of this.#sources ?? []) {
      if (isHeld) {
        source.#followersWithListeners?.add(this);
      } else {
        source.#followersWithListeners?.delete(this);
      }
    }
  }

  #addFollower(follower: AbortSignal): void {
    this.#followers ??= new Set();
    this.#followersWithListeners ??= new Set();
    if (this.#followers.size >= this.#followerCountForPruning) {
      this.#followers = new Set([...this.#followers].filter((reference) => reference.deref()?.aborted === false));
      this.#followerCountForPruning = 2 * this.#followers.size + 16;
    }
    this.#followers.add(new WeakRef(follower));
  }

  #abort(reason: unknown): void {
    const followers = [...(this.#followers ?? [])].map((reference) => reference.deref());
    const affected: AbortSignal[] = [];
    // Every signal is marked before any listener runs.
    for (const signal of [this, ...followers]) {
      if (signal && !signal.#isAborted) {
        signal.#isAborted = true;
        signal.#reason = reason;
        signal.#setHeldBySources(false);
        affected.push(signal);
      }
    }
    this.#followers = undefined;
    for (const signal of affected) {
      signal.dispatchEvent(new Event("abort"));
    }
  }
}

export class AbortController {
  #signal = new AbortSignal(CONSTRUCTOR_KEY);

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason: unknown = defaultReason()): void {
    abortSignal(this.#signal, reason);
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    return describe<AbortController>(this, ["signal"], options, inspect);
  }
}

defineInterface(AbortSignal, "AbortSignal");
defineInterface(AbortController, "AbortController");
defineEventHandler(AbortSignal, "abort");

function defaultReason(): DOMException {
  return new DOMException("This operation was aborted", "AbortError");
}
