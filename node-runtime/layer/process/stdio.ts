// The server's stdin, stdout and stderr. Each is made when it is first used.

import type { Readable, Writable } from "node:stream";
import { now } from "./clock";
import { host } from "./native";

let stdin: Readable | undefined;
let lastInputAt = 0;

function streams(): typeof import("node:stream") {
  return require("node:stream");
}

export function getStdin(): Readable {
  if (!stdin) {
    const keepsNothingAlive = () => stdin;
    const stream = new (streams().Readable)({ read() {} });
    stdin = Object.assign(stream, { fd: 0, ref: keepsNothingAlive, unref: keepsNothingAlive });
  }
  return stdin;
}

export function writeToStdin(line: string): void {
  lastInputAt = now();
  getStdin().push(line);
}

export function timeOfLastInput(): number {
  return lastInputAt;
}

export function isReadingStdin(): boolean {
  return stdin !== undefined && stdin.listenerCount("data") + stdin.listenerCount("readable") > 0;
}

export function makeOutput(fd: 1 | 2): Writable {
  const send = fd === 1 ? host.writeToStdout : host.writeToStderr;
  const stream = new (streams().Writable)({
    decodeStrings: false,
    write(chunk: string | Uint8Array, encoding, done) {
      const isInOtherEncoding = typeof chunk === "string" && encoding !== "utf8";
      send(isInOtherEncoding ? Buffer.from(chunk, encoding) : chunk);
      done();
    },
  });
  return Object.assign(stream, { fd });
}
