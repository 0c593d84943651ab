// The globals `CompressionStream` and `DecompressionStream`.

import { TransformStream, type TransformStreamDefaultController } from "node:stream/web";
import { invalidValue } from "../argument-errors";
import { bytesOf } from "../bytes";
import { checkOutputLength, Codec, type Format } from "./codec";
import { constants } from "./constants";

const COMPRESSING: Record<string, Format> = { gzip: "gzip", deflate: "deflate", "deflate-raw": "deflateRaw" };
const DECOMPRESSING: Record<string, Format> = {
  gzip: "gunzip",
  deflate: "inflate",
  "deflate-raw": "inflateRaw",
  brotli: "brotliDecompress",
};

/** A web stream cannot pause within a chunk, so all that one chunk becomes is held at once. */
function enqueueAll(pieces: Iterable<Uint8Array>, controller: TransformStreamDefaultController): void {
  let length = 0;
  for (const piece of pieces) {
    length += piece.length;
    checkOutputLength(length);
    controller.enqueue(new Uint8Array(piece.buffer, piece.byteOffset, piece.length));
  }
}

class CodecStream {
  readonly #stream: TransformStream;

  constructor(formats: Record<string, Format>, name: string) {
    if (!Object.hasOwn(formats, name)) {
      throw invalidValue("format", name);
    }
    const codec = new Codec(formats[name], {});
    this.#stream = new TransformStream({
      transform: (chunk, controller) =>
        enqueueAll(codec.process(bytesOf(chunk, "chunk"), constants.Z_NO_FLUSH), controller),
      flush: (controller) => enqueueAll(codec.finish(), controller),
    });
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

export class CompressionStream extends CodecStream {
  constructor(format: string) {
    super(COMPRESSING, format);
  }
}

export class DecompressionStream extends CodecStream {
  constructor(format: string) {
    super(DECOMPRESSING, format);
  }
}
