// Makes Node's asynchronous functions out of synchronous ones.
//
// There is one thread, so the work is done at once. Its outcome is delivered in a later turn of the event loop, as in
// Node, so that a loop of such calls starves no timer.

import { checkCallback } from "./argument-errors";

/* eslint-disable @typescript-eslint/no-explicit-any -- These wrap functions of every signature. */
export type Operation = (...args: any[]) => unknown;
export type Callback = (error: any, ...results: any[]) => void;

/** Node throws these at once, even from a function that has a callback. */
function isArgumentError(error: unknown): boolean {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === "string" && /^ERR_(INVALID_|OUT_OF_RANGE|CRYPTO_INVALID_)/.test(code);
}

/** Runs `work`, and later calls back with its error, or with the results that it returns. */
export function callBackLater(callback: unknown, work: () => unknown[]): void {
  checkCallback(callback, "cb");
  let outcome: unknown[];
  try {
    outcome = [null, ...work()];
  } catch (error) {
    if (isArgumentError(error)) {
      throw error;
    }
    outcome = [error];
  }
  setImmediate(callback, ...outcome);
}

/** The form of `operation` that takes a callback as its last argument. */
export function withCallback(operation: Operation): Operation {
  return function (...args) {
    // Wrappers often pass on more arguments than they were given.
    while (args.length > 0 && args.at(-1) === undefined) {
      args.pop();
    }
    callBackLater(args.pop(), () => {
      const result = operation(...args);
      return result === undefined ? [] : [result];
    });
  };
}

export function promiseOf<T>(work: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    try {
      setImmediate(resolve, work());
    } catch (error) {
      setImmediate(reject, error);
    }
  });
}

/** The form of `operation` that returns a promise. */
export function withPromise<A extends unknown[], T>(operation: (...args: A) => T): (...args: A) => Promise<T> {
  return (...args) => promiseOf(() => operation(...args));
}
