// A light stand-in for a stream of bytes, which lets `fetch` work without the web's streams.

import { copyBytes, encodeText, joinBytes, viewBytes } from "./bytes";
import type { ReadableStream } from "./streams";

export interface ByteSource {
  /** Gives null at the end. The caller waits for one read before it begins the next. */
  read(): Promise<Uint8Array | null>;
  cancel(reason?: unknown): void;
  /** Where it exists, this is quicker than reading chunk by chunk. */
  readAll?(): Promise<Uint8Array>;
}

export async function readAll(source: ByteSource): Promise<Uint8Array> {
  if (source.readAll) {
    return source.readAll();
  }
  const chunks: Uint8Array[] = [];
  for (let chunk = await source.read(); chunk; chunk = await source.read()) {
    chunks.push(chunk);
  }
  return joinBytes(chunks);
}

export function sourceOfBytes(bytes: Uint8Array | Promise<Uint8Array>): ByteSource {
  let isDone = false;
  return {
    async read() {
      const chunk = isDone ? null : bytes;
      isDone = true;
      return chunk;
    },
    cancel() {
      isDone = true;
    },
  };
}

/** Takes a stream of Node's, a generator, or anything else that yields bytes or text. */
export function sourceOfIterable(iterable: AsyncIterable<unknown>): ByteSource {
  let iterator: AsyncIterator<unknown> | undefined;
  return {
    async read() {
      iterator ??= iterable[Symbol.asyncIterator]();
      const { done, value } = await iterator.next();
      return done ? null : chunkToBytes(value);
    },
    cancel() {
      Promise.resolve(iterator?.return?.()).catch(() => {});
    },
  };
}

/** Locks the stream. */
export function sourceOfStream(stream: ReadableStream): ByteSource {
  const reader = stream.getReader();
  return {
    async read() {
      const { done, value } = await reader.read();
      return done ? null : chunkToBytes(value);
    },
    cancel(reason) {
      reader.cancel(reason).catch(() => {});
    },
  };
}

export function streamOfSource(source: ByteSource): ReadableStream<Uint8Array> {
  const { ReadableStream } = require("./streams") as typeof import("./streams");
  let isCancelled = false;
  return new ReadableStream({
    type: "bytes",
    async pull(controller) {
      let chunk = await source.read();
      while (chunk?.length === 0) {
        chunk = await source.read();
      }
      if (isCancelled) {
        return;
      }
      if (chunk) {
        // A stream of bytes takes the memory away from whoever else has it.
        controller.enqueue(copyBytes(chunk));
      } else {
        controller.close();
        controller.byobRequest?.respond(0);
      }
    },
    cancel(reason) {
      isCancelled = true;
      source.cancel(reason);
    },
  });
}

function chunkToBytes(chunk: unknown): Uint8Array {
  const bytes = typeof chunk === "string" ? encodeText(chunk) : viewBytes(chunk);
  if (!bytes) {
    throw new TypeError("Received non-Uint8Array chunk");
  }
  return bytes;
}
