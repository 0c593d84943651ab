// The parts of `node:events` that are newer than the emitter's library, and that few servers call.

import { checkSignal } from "../argument-errors";

type Helper = (...parameters: unknown[]) => unknown;

const library: Record<string, Helper> = require("unenv/node/events");

export const { addAbortListener } = library;

/** The library's error for an aborted signal lacks the name and the code by which callers know it. */
export async function once(emitter: unknown, event: unknown, options?: { signal?: AbortSignal }): Promise<unknown> {
  try {
    return await library.once(emitter, event, options);
  } catch (error) {
    checkSignal(options?.signal);
    throw error;
  }
}

/** The library's `on` is not used, because it writes to `Array.prototype`. */
export function on(
  emitter: NodeJS.EventEmitter,
  event: string | symbol,
  { signal, close = [] }: { signal?: AbortSignal; close?: string[] } = {},
): AsyncIterableIterator<unknown[]> {
  checkSignal(signal);
  const waiting: unknown[][] = [];
  /** Set once no more events will come. It throws if that is for a failure. */
  let finish: (() => void) | undefined;
  let wake = () => {};

  function stop(how: () => void): void {
    finish ??= how;
    listeners.forEach(([name, listener]) => emitter.removeListener(name, listener));
    signal?.removeEventListener("abort", abort);
    wake();
  }
  function receive(...values: unknown[]): void {
    waiting.push(values);
    wake();
  }
  function fail(error: unknown): void {
    stop(() => {
      throw error;
    });
  }
  const end = () => stop(() => {});
  const abort = () => stop(() => checkSignal(signal));

  const listeners: [string | symbol, (...values: unknown[]) => void][] = close.map((name) => [name, end]);
  listeners.push([event, receive]);
  if (event !== "error") {
    listeners.push(["error", fail]);
  }
  listeners.forEach(([name, listener]) => emitter.on(name, listener));
  signal?.addEventListener("abort", abort);

  return (async function* () {
    try {
      while (waiting.length > 0 || !finish) {
        if (waiting.length > 0) {
          yield waiting.shift()!;
        } else {
          await new Promise<void>((resolve) => (wake = resolve));
        }
      }
      finish();
    } finally {
      end();
    }
  })();
}
