// One run of compression or decompression, which the functions and the streams of `node:zlib` share.

import { Buffer } from "node:buffer";
import { checkInteger, withCode } from "../argument-errors";
import { asBuffer } from "../bytes";
import { native } from "../native";
import { unsupported } from "../unsupported";
import { constants } from "./constants";

/** Takes some of the input, and gives at most `capacity` bytes. See src/native/compression.rs. */
type Step = (input: Uint8Array, flush: number, capacity: number) => [output: Uint8Array, read: number, ended: boolean];

export const compression = native<{
  start(format: Format, level: number, windowBits: number): Step;
  crc32(data: Uint8Array, earlier: number): number;
}>("compression");

const COMPRESSING = ["gzip", "deflate", "deflateRaw", "brotliCompress"] as const;
export const FORMATS = [...COMPRESSING, "gunzip", "inflate", "inflateRaw", "unzip", "brotliDecompress"] as const;
export type Format = (typeof FORMATS)[number];

export interface CodecOptions {
  level?: number;
  windowBits?: number;
  dictionary?: unknown;
  flush?: number;
  /** With any kind but the finishing one, input that stops short is no error. */
  finishFlush?: number;
  maxOutputLength?: number;
  info?: boolean;
}

const PIECE_BYTES = 64 * 1024;
const USUAL_LEVEL = 6;
const GZIP_FIRST_BYTE = 0x1f;

function zlibError(message: string, code: "Z_DATA_ERROR" | "Z_BUF_ERROR"): Error {
  return Object.assign(withCode(new Error(message), code), { errno: constants[code] });
}

export class Codec {
  /** How much of the input has been used. Node calls this the bytes written. */
  bytesWritten = 0;
  /** Whether the compressed data has ended, and something else has followed it. */
  hasTrailingBytes = false;
  private step?: Step;
  private hasEnded = false;
  private readonly compresses: boolean;
  private readonly level: number;
  private readonly windowBits: number;

  constructor(
    private format: Format,
    private readonly options: CodecOptions,
  ) {
    if (format === "brotliCompress") {
      throw unsupported("compress with Brotli");
    }
    if (options.dictionary) {
      throw unsupported("use a dictionary with zlib");
    }
    this.compresses = COMPRESSING.some((compressing) => compressing === format);
    const level = checkInteger("options.level", options.level ?? -1, -1, 9);
    this.level = level === -1 ? USUAL_LEVEL : level;
    const windowBits = checkInteger("options.windowBits", options.windowBits || 15, 8, 15);
    // The widest window reads whatever a narrower one wrote.
    this.windowBits = this.compresses ? Math.max(windowBits, 9) : 15;
  }

  /** Yields what the input becomes, a piece at a time, so that the caller can stop or wait. */
  *process(input: Uint8Array, flush: number): Generator<Buffer, void> {
    if (input.length === 0 && !this.compresses) {
      return;
    }
    if (this.format === "unzip") {
      this.format = input[0] === GZIP_FIRST_BYTE ? "gunzip" : "inflate";
    }
    let mayHaveMore = true;
    while (mayHaveMore && this.canTake(input)) {
      const [output, read, ended] = this.takeStep(input, flush);
      input = input.subarray(read);
      this.bytesWritten += read;
      this.hasEnded = ended;
      mayHaveMore = input.length > 0 || output.length === PIECE_BYTES;
      if (output.length > 0) {
        yield asBuffer(output);
      }
    }
  }

  /** Yields the rest of the output, once all the input has been given. */
  *finish(): Generator<Buffer, void> {
    const finishing = this.format === "brotliDecompress" ? constants.BROTLI_OPERATION_FINISH : constants.Z_FINISH;
    const flush = this.options.finishFlush ?? finishing;
    yield* this.process(new Uint8Array(0), flush);
    if (!this.hasEnded && flush === finishing) {
      throw zlibError("unexpected end of file", "Z_BUF_ERROR");
    }
  }

  private canTake(input: Uint8Array): boolean {
    if (!this.hasEnded) {
      return true;
    }
    // A gzip file may be several in a row, and may be padded with zeros.
    if (this.format === "gunzip" && !this.hasTrailingBytes && input.length > 0 && input[0] !== 0) {
      this.step = undefined;
      return true;
    }
    this.hasTrailingBytes ||= input.length > 0;
    return false;
  }

  private takeStep(input: Uint8Array, flush: number): ReturnType<Step> {
    this.step ??= compression.start(this.format, this.level, this.windowBits);
    try {
      return this.step(input, flush, PIECE_BYTES);
    } catch (error) {
      throw zlibError((error as Error).message, "Z_DATA_ERROR");
    }
  }
}

/** No more than this is made of one input, since a few kilobytes can otherwise fill the plugin's memory. */
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

export function checkOutputLength(length: number, callersLimit = MAX_OUTPUT_BYTES): void {
  const limit = Math.min(callersLimit, MAX_OUTPUT_BYTES);
  if (length > limit) {
    throw withCode(new RangeError(`Cannot create a Buffer larger than ${limit} bytes`), "ERR_BUFFER_TOO_LARGE");
  }
}

export function processWhole(format: Format, input: Uint8Array, options: CodecOptions): Buffer | object {
  const codec = new Codec(format, options);
  const pieces = [];
  let length = 0;
  for (const stage of [codec.process(input, constants.Z_NO_FLUSH), codec.finish()]) {
    for (const piece of stage) {
      length += piece.length;
      checkOutputLength(length, options.maxOutputLength);
      pieces.push(piece);
    }
  }
  const buffer = pieces.length === 1 ? pieces[0] : Buffer.concat(pieces, length);
  return options.info ? { buffer, engine: codec } : buffer;
}
