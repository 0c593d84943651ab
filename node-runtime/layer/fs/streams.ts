// `fs.ReadStream` and `fs.WriteStream`.
//
// They are functions and not classes, because graceful-fs and others extend them by calling them on an object.

import { Buffer } from "node:buffer";
import type { PathLike } from "node:fs";
import { Readable, Writable } from "node:stream";
import { checkInteger } from "../argument-errors";
import type { Callback } from "../deferred";
import { type Options, optionsOf, pathText } from "./arguments";
import { closeSync, fsyncSync, openSync, readSync, writeSync } from "./descriptors";

interface Handle {
  fd: number;
  close(): Promise<void>;
}

export type StreamOptions = Options<{
  flags?: string;
  mode?: number;
  fd?: number | Handle | null;
  start?: number;
  end?: number;
  autoClose?: boolean;
  flush?: boolean;
  highWaterMark?: number;
}>;

const HANDLE = Symbol("handle");

interface FileFields {
  fd: number | null;
  path?: string | Buffer;
  flags: string;
  mode?: number;
  start?: number;
  /** Where the next transfer starts, unless that is the descriptor's own position. */
  pos?: number;
  flush?: boolean;
  [HANDLE]?: Handle;
}

type FileStream = (Readable | Writable) & FileFields;
type FileReader = Readable & FileFields & { end: number; bytesRead: number };
type FileWriter = Writable & FileFields & { bytesWritten: number };

const USUAL_CHUNK_BYTES = 64 * 1024;

/** Sets the fields that both kinds of stream have, and returns the options for the base class. */
function setUp(stream: FileStream, path: PathLike, given: StreamOptions, usualFlags: string): object {
  const options = optionsOf(given);
  if (options.fd === undefined || options.fd === null) {
    stream.fd = null;
    stream.path = Buffer.isBuffer(path) ? path : pathText(path);
  } else if (typeof options.fd === "number") {
    stream.fd = options.fd;
  } else {
    stream.fd = options.fd.fd;
    stream[HANDLE] = options.fd;
  }
  stream.flags = options.flags ?? usualFlags;
  stream.mode = options.mode;
  stream.flush = options.flush;
  stream.start = options.start === undefined ? undefined : checkInteger("start", options.start, 0);
  stream.pos = stream.start;
  return { highWaterMark: USUAL_CHUNK_BYTES, ...options, autoDestroy: options.autoClose ?? true };
}

/** Calls back with the error that `work` throws, if it throws one. */
function report(callback: Callback, work: () => void): void {
  let failure = null;
  try {
    work();
  } catch (error) {
    failure = error;
  }
  callback(failure);
}

const sharedMethods = {
  _construct(this: FileStream, callback: Callback): void {
    if (this.fd !== null) {
      callback(null);
      return;
    }
    const announce: Callback = (error) => {
      callback(error);
      if (!error) {
        this.emit("open", this.fd);
        this.emit("ready");
      }
    };
    report(announce, () => {
      this.fd = openSync(this.path!, this.flags, this.mode);
    });
  },

  _destroy(this: FileStream, error: Error | null, callback: Callback): void {
    const finish: Callback = (closingError) => callback(error ?? closingError);
    const { fd, [HANDLE]: handle } = this;
    this.fd = null;
    if (handle) {
      handle.close().then(() => finish(null), finish);
    } else if (fd === null) {
      finish(null);
    } else {
      report(finish, () => {
        if (this.flush) {
          fsyncSync(fd);
        }
        closeSync(fd);
      });
    }
  },

  get pending(): boolean {
    return (this as unknown as FileStream).fd === null;
  },
};

function inherit(constructor: { prototype: object }, base: { prototype: object }, methods: object): void {
  Object.setPrototypeOf(constructor, base);
  Object.setPrototypeOf(constructor.prototype, base.prototype);
  Object.defineProperties(constructor.prototype, Object.getOwnPropertyDescriptors(sharedMethods));
  Object.assign(constructor.prototype, methods);
}

function callWhenClosed(stream: FileStream, callback?: () => void): void {
  if (callback && stream.closed) {
    process.nextTick(callback);
  } else if (callback) {
    stream.once("close", callback);
  }
}

export function ReadStream(this: FileReader | void, path: PathLike, options?: StreamOptions): Readable {
  const stream: FileReader = this instanceof ReadStream ? this : Object.create(ReadStream.prototype);
  const baseOptions = setUp(stream, path, options, "r");
  const end = optionsOf(options).end ?? Infinity;
  stream.end = end === Infinity ? end : checkInteger("end", end, stream.start ?? 0);
  stream.bytesRead = 0;
  Reflect.apply(Readable, stream, [baseOptions]);
  return stream;
}

inherit(ReadStream, Readable, {
  _read(this: FileReader, size: number): void {
    const remaining = this.end - (this.pos ?? this.bytesRead) + 1;
    const buffer = Buffer.alloc(Math.max(0, Math.min(size, remaining)));
    let count;
    try {
      count = readSync(this.fd!, buffer, { position: this.pos });
    } catch (error) {
      this.destroy(error as Error);
      return;
    }
    this.bytesRead += count;
    if (this.pos !== undefined) {
      this.pos += count;
    }
    const chunk = count === buffer.length ? buffer : Buffer.from(buffer.subarray(0, count));
    setImmediate(() => this.push(count === 0 ? null : chunk));
  },

  close(this: FileReader, callback?: () => void): void {
    callWhenClosed(this, callback);
    this.destroy();
  },
});

export function WriteStream(this: FileWriter | void, path: PathLike, options?: StreamOptions): Writable {
  const stream: FileWriter = this instanceof WriteStream ? this : Object.create(WriteStream.prototype);
  const baseOptions = setUp(stream, path, options, "w");
  stream.bytesWritten = 0;
  Reflect.apply(Writable, stream, [{ ...baseOptions, decodeStrings: true }]);
  const { encoding } = optionsOf(options);
  if (encoding && encoding !== "buffer") {
    stream.setDefaultEncoding(encoding);
  }
  return stream;
}

function closeWriter(this: FileWriter, callback?: () => void): void {
  callWhenClosed(this, callback);
  this.once("finish", () => this.destroy());
  this.end();
}

inherit(WriteStream, Writable, {
  _write(this: FileWriter, chunk: Buffer, _encoding: string, callback: Callback): void {
    report(callback, () => {
      this.bytesWritten += writeSync(this.fd!, chunk, { position: this.pos });
      if (this.pos !== undefined) {
        this.pos += chunk.length;
      }
    });
  },

  close: closeWriter,
  destroySoon: closeWriter,
});
