import { invalidType, withCode } from "../argument-errors";
import { sourceOfBytes, streamOfSource } from "./byte-source";
import { copyBytes, decodeText, encodeText, joinBytes, viewBytes } from "./bytes";
import { defineInterface, describe, hasTag, INSPECT, type Inspect, toWellFormed } from "./interface";
import type { ReadableStream } from "./streams";

/** A blob of this file's, or of a package such as fetch-blob. */
export interface BlobLike {
  size: number;
  type: string;
  name?: string;
  lastModified?: number;
  arrayBuffer?(): Promise<ArrayBuffer>;
  stream?(): unknown;
}

interface BlobOptions {
  type?: string;
  endings?: string;
  lastModified?: number;
}

/** Gives a blob's own memory, which must not be changed. */
export let bytesOfBlob: (blob: Blob) => Uint8Array;

export class Blob {
  #bytes: Uint8Array;
  #type: string;

  static {
    bytesOfBlob = (blob) => blob.#bytes;
  }

  constructor(parts: Iterable<unknown> = [], options?: BlobOptions | null) {
    if (typeof parts !== "object" || typeof parts?.[Symbol.iterator] !== "function") {
      throw invalidType("sources", "a sequence", parts);
    }
    this.#bytes = joinBytes(Array.from(parts, (part) => bytesOfPart(part, options?.endings === "native")));
    const type = `${options?.type ?? ""}`;
    this.#type = /[^ -~]/.test(type) ? "" : type.toLowerCase();
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return copyBytes(this.#bytes).buffer;
  }

  async bytes(): Promise<Uint8Array> {
    return copyBytes(this.#bytes);
  }

  async text(): Promise<string> {
    return decodeText(this.#bytes);
  }

  stream(): ReadableStream<Uint8Array> {
    return streamOfSource(sourceOfBytes(this.#bytes));
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    return describe<Blob>(this, ["size", "type"], options, inspect);
  }
}

export class File extends Blob {
  #name: string;
  #lastModified: number;

  constructor(parts: Iterable<unknown>, name: string, options?: BlobOptions | null) {
    if (arguments.length < 2) {
      const message = 'The "fileBits" and "fileName" arguments must be specified';
      throw withCode(new TypeError(message), "ERR_MISSING_ARGS");
    }
    super(parts, options);
    this.#name = toWellFormed(name);
    this.#lastModified = Number(options?.lastModified ?? Date.now()) || 0;
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }

  override [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    return describe<File>(this, ["size", "type", "name", "lastModified"], options, inspect);
  }
}

defineInterface(Blob, "Blob");
defineInterface(File, "File");

export function isBlobLike(value: unknown): value is BlobLike {
  return hasTag(value, "Blob") || hasTag(value, "File");
}

/** The bytes of a package's own kind of blob can only be had later. */
export function readBlob(blob: BlobLike): Uint8Array | Promise<Uint8Array> {
  return blob instanceof Blob ? bytesOfBlob(blob) : readForeignBlob(blob);
}

async function readForeignBlob(blob: BlobLike): Promise<Uint8Array> {
  if (blob.arrayBuffer) {
    return new Uint8Array(await blob.arrayBuffer());
  }
  return joinBytes(await Array.fromAsync(blob.stream?.() as AsyncIterable<Uint8Array>));
}

function bytesOfPart(part: unknown, hasNativeEndings: boolean): Uint8Array {
  if (part instanceof Blob) {
    return bytesOfBlob(part);
  }
  const bytes = viewBytes(part);
  if (bytes) {
    return copyBytes(bytes);
  }
  return encodeText(hasNativeEndings ? `${part}`.replace(/\r\n?/g, "\n") : `${part}`);
}
