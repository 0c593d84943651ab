// `toWeb` and `fromWeb`, between Node's streams and the web's.

import { Buffer } from "node:buffer";
import { Duplex, type DuplexOptions, finished, Readable, Writable } from "node:stream";
import { copyBytes } from "../web/bytes";

type Done = (error?: Error | null) => void;

export function readableToWeb(readable: Readable): ReadableStream {
  let isCancelled = false;
  const isBinary = !readable.readableObjectMode;
  return new ReadableStream(
    {
      start(controller) {
        readable.pause();
        readable.on("data", (chunk) => {
          if (isCancelled) {
            return;
          }
          controller.enqueue(isBinary && Buffer.isBuffer(chunk) ? copyBytes(chunk) : chunk);
          if (controller.desiredSize! <= 0) {
            readable.pause();
          }
        });
        finished(readable, { writable: false }, (error) => {
          if (error) {
            controller.error(error);
          } else if (!isCancelled) {
            controller.close();
          }
        });
      },
      pull() {
        readable.resume();
      },
      cancel(reason) {
        isCancelled = true;
        readable.destroy(reason);
      },
    },
    { highWaterMark: readable.readableHighWaterMark, size: (chunk) => (isBinary ? chunk.length : 1) },
  );
}

export function writableToWeb(writable: Writable): WritableStream {
  const untilDone = (start: (done: Done) => void) =>
    new Promise<void>((resolve, reject) => start((error) => (error ? reject(error) : resolve())));
  return new WritableStream({
    start(controller) {
      finished(writable, { readable: false }, (error) => error && controller.error(error));
    },
    write(chunk) {
      // A chunk that is taken at once is not waited for, since nobody may be reading the other end yet.
      return untilDone((done) => {
        const hasRoom = writable.write(chunk instanceof ArrayBuffer ? new Uint8Array(chunk) : chunk, done);
        if (hasRoom) {
          done();
        }
      });
    },
    close: () => untilDone((done) => writable.end(done)),
    abort(reason) {
      writable.destroy(reason);
    },
  });
}

export function duplexToWeb(duplex: Duplex): { readable: ReadableStream; writable: WritableStream } {
  return { readable: readableToWeb(duplex), writable: writableToWeb(duplex) };
}

export function readableFromWeb(stream: ReadableStream, options?: object): Readable {
  return new Readable({ ...options, ...readingMethods(stream) });
}

export function writableFromWeb(stream: WritableStream, options?: object): Writable {
  return new Writable({ ...options, ...writingMethods(stream) });
}

export function duplexFromWeb(pair: { readable: ReadableStream; writable: WritableStream }, options?: object): Duplex {
  const reading = readingMethods(pair.readable);
  const writing = writingMethods(pair.writable);
  const destroy: DuplexOptions["destroy"] = (error, done) => reading.destroy(error, () => writing.destroy(error, done));
  return new Duplex({ ...options, ...reading, ...writing, destroy });
}

function readingMethods(stream: ReadableStream) {
  const reader = stream.getReader();
  return {
    read(this: Readable): void {
      reader.read().then(
        ({ done, value }) => this.push(done ? null : value),
        (error) => this.destroy(error),
      );
    },
    destroy(error: Error | null, done: (error: Error | null) => void): void {
      const finish = () => done(error);
      reader.cancel(error).then(finish, finish);
    },
  };
}

function writingMethods(stream: WritableStream) {
  const writer = stream.getWriter();
  return {
    write(chunk: unknown, _encoding: string, done: Done): void {
      writer.write(chunk).then(() => done(), done);
    },
    final(done: Done): void {
      writer.close().then(() => done(), done);
    },
    destroy(error: Error | null, done: (error: Error | null) => void): void {
      const finish = () => done(error);
      writer.abort(error).then(finish, finish);
    },
  };
}
