// The web's ready-made pairs of streams, for text and for compression.

import { invalidValue } from "../argument-errors";
import { encodeText } from "./bytes";
import { defineInterface } from "./interface";

interface Ends {
  readable: ReadableStream;
  writable: WritableStream;
}

class StreamPair {
  #ends: Ends;

  constructor(ends: Ends) {
    this.#ends = ends;
  }

  get readable(): ReadableStream {
    return this.#ends.readable;
  }

  get writable(): WritableStream {
    return this.#ends.writable;
  }
}

export class TextDecoderStream extends StreamPair {
  #decoder: InstanceType<typeof TextDecoder>;

  constructor(encoding?: string, options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const decoder = new TextDecoder(encoding, options);
    const decodeChunk = (chunk: Uint8Array) => decoder.decode(chunk, { stream: true });
    super(convertChunks(decodeChunk, () => decoder.decode()));
    this.#decoder = decoder;
  }

  get encoding(): string {
    return this.#decoder.encoding;
  }

  get fatal(): boolean {
    return this.#decoder.fatal;
  }

  get ignoreBOM(): boolean {
    return this.#decoder.ignoreBOM;
  }
}

export class TextEncoderStream extends StreamPair {
  constructor() {
    // A chunk may end with the first half of a character.
    let held = "";
    const encodeChunk = (chunk: unknown) => {
      const text = `${held}${chunk}`;
      held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
      return encodeText(text.slice(0, text.length - held.length));
    };
    super(convertChunks(encodeChunk, () => encodeText(held)));
  }

  get encoding(): string {
    return "utf-8";
  }
}

const COMPRESSORS = {
  gzip: "createGzip",
  deflate: "createDeflate",
  "deflate-raw": "createDeflateRaw",
  brotli: "createBrotliCompress",
} as const;

const DECOMPRESSORS = {
  gzip: "createGunzip",
  deflate: "createInflate",
  "deflate-raw": "createInflateRaw",
  brotli: "createBrotliDecompress",
} as const;

export class CompressionStream extends StreamPair {
  constructor(format: string) {
    super(wrapZlib(COMPRESSORS, format));
  }
}

export class DecompressionStream extends StreamPair {
  constructor(format: string) {
    super(wrapZlib(DECOMPRESSORS, format));
  }
}

defineInterface(TextDecoderStream, "TextDecoderStream");
defineInterface(TextEncoderStream, "TextEncoderStream");
defineInterface(CompressionStream, "CompressionStream");
defineInterface(DecompressionStream, "DecompressionStream");

function convertChunks<Input, Output extends { length: number }>(
  convert: (chunk: Input) => Output,
  finish: () => Output,
): Ends {
  const pass = (output: Output, controller: { enqueue(chunk: Output): void }) => {
    if (output.length > 0) {
      controller.enqueue(output);
    }
  };
  return new TransformStream<Input, Output>({
    transform: (chunk, controller) => pass(convert(chunk), controller),
    flush: (controller) => pass(finish(), controller),
  });
}

function wrapZlib(factories: typeof COMPRESSORS | typeof DECOMPRESSORS, format: string): Ends {
  if (!Object.hasOwn(factories, format)) {
    throw invalidValue("format", format);
  }
  const zlib = require("node:zlib") as typeof import("node:zlib");
  const { duplexToWeb } = require("../streams/web-adapters") as typeof import("../streams/web-adapters");
  return duplexToWeb(zlib[factories[format as keyof typeof factories]]());
}
