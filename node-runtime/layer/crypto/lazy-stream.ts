// The base of hashes and ciphers, which in Node are also streams.
//
// Nearly all code calls `update` and never uses them as streams, so `node:stream` is loaded, and an object is set up
// as a stream, only when one of a stream's methods is called.

import type { Transform } from "node:stream";

const STREAM_METHODS = ["addListener", "destroy", "end", "on", "once", "pipe", "read", "setEncoding", "write"] as const;

function transformClass(): typeof Transform {
  return (require("node:stream") as typeof import("node:stream")).Transform;
}

export abstract class LazyStream {
  /** Takes a chunk, and may give output for it. */
  protected abstract takeChunk(chunk: Buffer): Uint8Array | undefined;
  /** Gives the last output. */
  protected abstract takeEnd(): Uint8Array | undefined;

  _transform(chunk: Buffer, _encoding: string, callback: (error: unknown, output?: Uint8Array) => void): void {
    report(callback, () => this.takeChunk(chunk));
  }

  _flush(callback: (error: unknown, output?: Uint8Array) => void): void {
    report(callback, () => this.takeEnd());
  }
}

function report(callback: (error: unknown, output?: Uint8Array) => void, work: () => Uint8Array | undefined): void {
  let output;
  try {
    output = work();
  } catch (error) {
    callback(error);
    return;
  }
  callback(null, output);
}

function becomeStream(object: object): void {
  if (!Object.hasOwn(object, "_writableState")) {
    const base = transformClass();
    Object.setPrototypeOf(LazyStream.prototype, base.prototype);
    // The base's constructor looks at these, which would otherwise lead back here.
    Object.defineProperty(object, "_writableState", { value: undefined, writable: true, configurable: true });
    Reflect.apply(base, object, []);
  }
}

for (const name of [...STREAM_METHODS, Symbol.asyncIterator]) {
  function method(this: LazyStream, ...args: unknown[]): unknown {
    becomeStream(this);
    return Reflect.apply(Reflect.get(transformClass().prototype, name), this, args);
  }
  Object.defineProperty(LazyStream.prototype, name, { value: method, writable: true, configurable: true });
}

// `pipeline` and `finished` look at these before they call any method.
for (const name of ["_readableState", "_writableState"]) {
  Object.defineProperty(LazyStream.prototype, name, {
    configurable: true,
    get() {
      becomeStream(this);
      return this[name];
    },
    set(value) {
      Object.defineProperty(this, name, { value, writable: true, configurable: true });
    },
  });
}
