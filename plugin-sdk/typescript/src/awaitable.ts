// Most tools never wait. One that returns at once is served without a promise, and so without the event loop.

export type Awaitable<T> = T | Promise<T>;

export function isThenable<T>(value: Awaitable<T>): value is Promise<T> {
  return typeof (value as Promise<T> | undefined)?.then === "function";
}

/** Calls `next` with the value: at once, or once the value has settled if it is a promise. */
export function andThen<T, Next>(value: Awaitable<T>, next: (value: T) => Awaitable<Next>): Awaitable<Next> {
  return isThenable(value) ? Promise.resolve(value).then(next) : next(value);
}
