// The `FileHandle` of `node:fs/promises`, and the writing of data that arrives in parts.

import { EventEmitter } from "node:events";
import type { PathLike } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { type Operation, promiseOf } from "../deferred";
import { optionsOf } from "./arguments";
import { type FileLike, readFileSync, writeFileSync, type WriteOptions } from "./contents";
import { closeSync, openSync } from "./descriptors";
import { descriptorOperations } from "./operations";
import { transfers } from "./transfers";

const CLOSED = -1;

function streams(): typeof import("./streams") {
  return require("./streams");
}

export class FileHandle extends EventEmitter {
  #fd: number;

  constructor(fd: number) {
    super();
    this.#fd = fd;
  }

  get fd(): number {
    return this.#fd;
  }

  close(): Promise<void> {
    return promiseOf(() => {
      if (this.#fd !== CLOSED) {
        closeSync(this.#fd);
        this.#fd = CLOSED;
        this.emit("close");
      }
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async writeFile(data: unknown, options?: WriteOptions): Promise<void> {
    await writeParts(openDescriptor(this, "writeFile"), data, options, "w");
  }

  async appendFile(data: unknown, options?: WriteOptions): Promise<void> {
    await this.writeFile(data, options);
  }

  createReadStream(options?: object): Readable {
    return streams().ReadStream.call(undefined, "", { ...options, fd: this });
  }

  createWriteStream(options?: object): Writable {
    return streams().WriteStream.call(undefined, "", { ...options, fd: this });
  }

  readLines(options?: object): unknown {
    const { createInterface } = require("node:readline") as typeof import("node:readline");
    return createInterface({ input: this.createReadStream(options), crlfDelay: Infinity });
  }

  readableWebStream(): unknown {
    const { ReadableStream } = require("node:stream/web") as typeof import("node:stream/web");
    return ReadableStream.from(this.createReadStream({ autoClose: false }));
  }
}

function openDescriptor(handle: FileHandle, syscall: string): number {
  if (handle.fd === CLOSED) {
    throw Object.assign(new Error("file closed"), { code: "EBADF", syscall });
  }
  return handle.fd;
}

const methods: Record<string, Operation> = {
  ...transfers,
  chmod: descriptorOperations.fchmod,
  chown: descriptorOperations.fchown,
  datasync: descriptorOperations.fdatasync,
  readFile: readFileSync,
  stat: descriptorOperations.fstat,
  sync: descriptorOperations.fsync,
  truncate: descriptorOperations.ftruncate,
  utimes: descriptorOperations.futimes,
};

for (const [name, operation] of Object.entries(methods)) {
  function method(this: FileHandle, ...args: unknown[]): Promise<unknown> {
    return promiseOf(() => operation(openDescriptor(this, name), ...args));
  }
  Object.defineProperty(FileHandle.prototype, name, { value: method, writable: true, configurable: true });
}

function comesInParts(data: unknown): data is AsyncIterable<unknown> {
  if (typeof data !== "object" || data === null || ArrayBuffer.isView(data)) {
    return false;
  }
  return Symbol.asyncIterator in data || Symbol.iterator in data;
}

/** Like `writeFileSync`, but the data may also be a stream or another iterable. */
export async function writeParts(file: FileLike, data: unknown, given: WriteOptions, usualFlag: string): Promise<void> {
  const options = { ...optionsOf(given) };
  options.flag ??= usualFlag;
  if (!comesInParts(data)) {
    return promiseOf(() => writeFileSync(file, data, options));
  }
  const isOpen = typeof file === "number" || file instanceof FileHandle;
  const opened = isOpen ? file : openSync(file as PathLike, options.flag, options.mode);
  try {
    for await (const part of data) {
      writeFileSync(opened, part, options);
    }
  } finally {
    if (!isOpen) {
      closeSync(opened as number);
    }
  }
}
