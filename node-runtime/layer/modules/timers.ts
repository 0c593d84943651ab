import { defineLazily } from "../lazy";
import { context, schedule, type Task, unschedule } from "../process/tasks";

type Callback = (...parameters: unknown[]) => void;

const LONGEST_DELAY = 2 ** 31 - 1;
/** The timers that have been turned into numbers, by which they can be cleared too. */
const numbered = new Map<number, Timeout>();
let lastNumber = 0;

class Timeout implements Task {
  dueAt = 0;
  isReferenced = true;
  _destroyed = false;
  private isCleared = false;
  private number = 0;

  constructor(
    private callback: Callback,
    private parameters: unknown[],
    readonly delay: number,
    readonly repeats: boolean,
  ) {
    if (typeof callback !== "function") {
      throw Object.assign(new TypeError('The "callback" argument must be a function'), {
        code: "ERR_INVALID_ARG_TYPE",
      });
    }
    this.callback = context.bind(callback);
    schedule(this);
  }

  run(): void {
    if (this.repeats) {
      schedule(this);
    } else {
      this._destroyed = true;
      numbered.delete(this.number);
    }
    this.callback(...this.parameters);
  }

  ref(): this {
    this.isReferenced = true;
    return this;
  }

  unref(): this {
    this.isReferenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.isReferenced;
  }

  refresh(): this {
    if (!this.isCleared) {
      unschedule(this);
      schedule(this);
      this._destroyed = false;
    }
    return this;
  }

  close(): this {
    unschedule(this);
    numbered.delete(this.number);
    this.isCleared = true;
    this._destroyed = true;
    return this;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.toPrimitive](): number {
    this.number ||= ++lastNumber;
    if (!this._destroyed) {
      numbered.set(this.number, this);
    }
    return this.number;
  }
}

function checkedDelay(delay: unknown): number {
  const milliseconds = Number(delay);
  return milliseconds >= 1 && milliseconds <= LONGEST_DELAY ? milliseconds : 1;
}

function setTimeout(callback: Callback, delay?: number, ...parameters: unknown[]): Timeout {
  return new Timeout(callback, parameters, checkedDelay(delay), false);
}

function setInterval(callback: Callback, delay?: number, ...parameters: unknown[]): Timeout {
  return new Timeout(callback, parameters, checkedDelay(delay), true);
}

function setImmediate(callback: Callback, ...parameters: unknown[]): Timeout {
  return new Timeout(callback, parameters, 0, false);
}

function clear(timer: unknown): void {
  if (timer instanceof Timeout) {
    timer.close();
  } else if (typeof timer === "number" || typeof timer === "string") {
    numbered.get(Number(timer))?.close();
  }
}

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");
Object.defineProperty(setTimeout, PROMISIFIED, { get: () => require("node:timers/promises").setTimeout });
Object.defineProperty(setImmediate, PROMISIFIED, { get: () => require("node:timers/promises").setImmediate });

const timers = {
  setTimeout,
  setInterval,
  setImmediate,
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};
defineLazily(timers, { promises: () => require("node:timers/promises") });

export default timers;
