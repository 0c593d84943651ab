// The streams of `node:zlib`.

import { Buffer } from "node:buffer";
import { Transform, type TransformCallback, type TransformOptions } from "node:stream";
import { Codec, type CodecOptions, type Format, FORMATS } from "./codec";
import { constants } from "./constants";

/** The empty chunks that `flush` writes, each with its kind of flush. */
const flushes = new WeakMap<Buffer, number>();

class ZlibStream extends Transform {
  #codec: Codec;
  readonly #format: Format;
  readonly #options: CodecOptions;
  /** Goes on with a chunk whose output has had to wait for the reader. */
  #resume?: () => void;

  constructor(format: Format, options: CodecOptions = {}) {
    // To `Transform`, the option `flush` would be a method.
    super({ ...options, flush: undefined, encoding: undefined, objectMode: false } as TransformOptions);
    this.#codec = new Codec(format, options);
    this.#format = format;
    this.#options = options;
  }

  get bytesWritten(): number {
    return this.#codec.bytesWritten;
  }

  #pushAll(pieces: Iterator<Buffer>, callback: TransformCallback): void {
    for (;;) {
      let piece;
      try {
        piece = pieces.next();
      } catch (error) {
        callback(error as Error);
        return;
      }
      if (piece.done || this.destroyed) {
        break;
      }
      if (!this.push(piece.value)) {
        this.#resume = () => this.#pushAll(pieces, callback);
        return;
      }
    }
    if (this.#codec.hasTrailingBytes) {
      this.push(null);
    }
    callback();
  }

  override _read(size: number): void {
    const resume = this.#resume;
    this.#resume = undefined;
    resume?.();
    super._read(size);
  }

  override _transform(chunk: Buffer, _encoding: string, callback: TransformCallback): void {
    const flush = flushes.get(chunk) ?? this.#options.flush ?? constants.Z_NO_FLUSH;
    // Node does this work on another thread, and callers count on seeing no output before `write` returns.
    process.nextTick(() => this.#pushAll(this.#codec.process(chunk, flush), callback));
  }

  override _flush(callback: TransformCallback): void {
    this.#pushAll(this.#codec.finish(), callback);
  }

  flush(kind?: number | (() => void), callback?: () => void): void {
    if (typeof kind === "function") {
      this.flush(undefined, kind);
    } else if (!this.writableEnded) {
      const marker = Buffer.alloc(0);
      flushes.set(marker, kind ?? constants.Z_FULL_FLUSH);
      this.write(marker, callback);
    } else if (callback && this.writableFinished) {
      process.nextTick(callback);
    } else if (callback) {
      this.once("end", callback);
    }
  }

  reset(): void {
    this.#codec = new Codec(this.#format, this.#options);
  }

  close(callback?: () => void): void {
    if (callback && this.closed) {
      process.nextTick(callback);
    } else if (callback) {
      this.once("close", callback);
    }
    this.destroy();
  }

  /** Not documented, but the way in which tar's minizlib works without waiting. */
  _processChunk(chunk: Buffer, flush: number): Buffer {
    const pieces = [...this.#codec.process(chunk, flush)];
    return Buffer.concat(pieces);
  }

  /** minizlib swaps this object's `close` for a moment, and needs nothing else of it. */
  _handle = { close() {} };
}

type StreamClass = new (options?: CodecOptions) => Transform;

export const streamClasses = {} as Record<Format, StreamClass>;

for (const format of FORMATS) {
  class Stream extends ZlibStream {
    constructor(options?: CodecOptions) {
      super(format, options);
    }
  }
  // In Node these are functions, which may be called without `new`, or on an object that extends them.
  streamClasses[format] = new Proxy(Stream, {
    apply(_target, self, [options = {}]) {
      if (!(self instanceof Stream)) {
        return new Stream(options);
      }
      const { setUpWithHandle } = require("./private-handle") as typeof import("./private-handle");
      setUpWithHandle(self, new Codec(format, options), options.chunkSize);
    },
  });
}
