// The standard streams and /dev/null, as open files.

import { Buffer } from "node:buffer";
import { failure } from "./errors";
import type { OpenFile } from "./volume";

function device(send: (source: Uint8Array) => void, read: () => number): OpenFile {
  return {
    read,
    write: send,
    append: send,
    setSize() {},
    describe: () => ({ kind: "device", size: 0, links: 1, identity: 0, accessed: 0, modified: 0, changed: 0 }),
    sync() {},
    close() {},
  };
}

function discard(): void {}

function refuseToRead(): never {
  throw failure("EAGAIN", "The sandbox gives a server its input only through process.stdin.");
}

export const standardInput = device(discard, refuseToRead);
export const standardOutput = device((source) => process.stdout.write(Buffer.from(source)), refuseToRead);
export const standardError = device((source) => process.stderr.write(Buffer.from(source)), refuseToRead);

export const DEVICES = new Map([
  ["/dev/null", device(discard, () => 0)],
  ["/dev/stdin", standardInput],
  ["/dev/stdout", standardOutput],
  ["/dev/stderr", standardError],
]);
