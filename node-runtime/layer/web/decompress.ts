// Undoes a response's Content-Encoding.

import type { Transform } from "node:stream";
import zlib from "node:zlib";
import { type ByteSource, readAll } from "./byte-source";

interface Decoder {
  decodeAll(bytes: Uint8Array): Uint8Array;
  createStream(): Transform;
}

/** Servers often leave out the last bytes, which clients forgive. */
const LENIENT = { finishFlush: zlib.constants.Z_SYNC_FLUSH };
const LENIENT_BROTLI = { finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH };
const MAX_CODINGS = 5;

const GZIP: Decoder = {
  decodeAll: (bytes) => zlib.gunzipSync(bytes, LENIENT),
  createStream: () => zlib.createGunzip(LENIENT),
};
const DEFLATE: Decoder = {
  decodeAll: (bytes) => zlib.inflateSync(bytes, LENIENT),
  createStream: () => zlib.createInflate(LENIENT),
};
const RAW_DEFLATE: Decoder = {
  decodeAll: (bytes) => zlib.inflateRawSync(bytes, LENIENT),
  createStream: () => zlib.createInflateRaw(LENIENT),
};
const BROTLI: Decoder = {
  decodeAll: (bytes) => zlib.brotliDecompressSync(bytes, LENIENT_BROTLI),
  createStream: () => zlib.createBrotliDecompress(LENIENT_BROTLI),
};

/** A body with a coding that is not known is left as it is. */
export function decompress(body: ByteSource, contentEncoding: string): ByteSource {
  const codings = contentEncoding.split(",").map((coding) => coding.trim().toLowerCase());
  if (codings.length > MAX_CODINGS) {
    body.cancel();
    throw new Error(`too many content-encodings in response: ${codings.length}, maximum allowed is ${MAX_CODINGS}`);
  }
  if (!codings.every((coding) => ["gzip", "x-gzip", "deflate", "br"].includes(coding))) {
    return body;
  }
  return codings.reduceRight(decode, body);
}

function chooseDecoder(coding: string, firstByte: number): Decoder {
  if (coding === "deflate") {
    // Some servers leave out zlib's header, which begins with the method 8.
    return (firstByte & 0x0f) === 8 ? DEFLATE : RAW_DEFLATE;
  }
  return coding === "br" ? BROTLI : GZIP;
}

function decode(source: ByteSource, coding: string): ByteSource {
  let stream: Transform | undefined;
  let output: AsyncIterator<Uint8Array> | undefined;
  return {
    async read() {
      if (!output) {
        const first = await source.read();
        if (!first) {
          output = (async function* () {})();
          return null;
        }
        stream = chooseDecoder(coding, first[0]).createStream();
        output = stream[Symbol.asyncIterator]();
        void feed(stream, first, source);
      }
      return (await output.next()).value ?? null;
    },
    async readAll() {
      const bytes = await readAll(source);
      return bytes.length === 0 ? bytes : chooseDecoder(coding, bytes[0]).decodeAll(bytes);
    },
    cancel(reason) {
      source.cancel(reason);
      stream?.destroy();
    },
  };
}

/** A write is done only once its output has room, so this goes no faster than the reader. */
async function feed(stream: Transform, first: Uint8Array, source: ByteSource): Promise<void> {
  stream.once("close", () => source.cancel());
  try {
    for (let chunk: Uint8Array | null = first; chunk; chunk = await source.read()) {
      await new Promise((resolve) => stream.write(chunk, resolve));
    }
    stream.end();
  } catch (error) {
    stream.destroy(error as Error);
  }
}
