// The asynchronous reads and writes of a descriptor, which give back their buffer as well as a count.

import { Buffer } from "node:buffer";
import { callBackLater, type Operation } from "../deferred";
import { readSync, readvSync, type Span, writeSync, writevSync } from "./descriptors";

const USUAL_READ_BYTES = 16384;

/** A read that may be given no buffer, or one among its options. */
function read(fd: number, ...args: unknown[]): { bytesRead: number; buffer: ArrayBufferView } {
  if (ArrayBuffer.isView(args[0])) {
    return { bytesRead: readSync(fd, args[0], ...args.slice(1)), buffer: args[0] };
  }
  const options = (args[0] ?? {}) as Span & { buffer?: ArrayBufferView };
  return read(fd, options.buffer ?? Buffer.alloc(USUAL_READ_BYTES), options);
}

function write(fd: number, buffer: ArrayBufferView | string, ...rest: unknown[]) {
  return { bytesWritten: writeSync(fd, buffer, ...rest), buffer };
}

function readv(fd: number, buffers: ArrayBufferView[], position?: number) {
  return { bytesRead: readvSync(fd, buffers, position), buffers };
}

function writev(fd: number, buffers: ArrayBufferView[], position?: number) {
  return { bytesWritten: writevSync(fd, buffers, position), buffers };
}

/** Each returns what its promise resolves to. */
export const transfers = { read, write, readv, writev };

/** The form of a transfer whose callback gets the count and the buffer. */
export function transferWithCallback(transfer: Operation): Operation {
  return (...args) => {
    const callbackAt = args.findLastIndex((argument) => typeof argument === "function");
    callBackLater(args[callbackAt], () => Object.values(transfer(...args.slice(0, callbackAt)) as object));
  };
}
