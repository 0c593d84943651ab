// Between Node's streams and the web's.

import { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";

export function readableFromWeb(stream: ReadableStream, options?: object): Readable {
  return Readable.from(stream, { objectMode: false, ...options });
}

export function readableToWeb(stream: Readable): ReadableStream {
  const chunks = stream[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) {
        controller.close();
      } else {
        controller.enqueue(value);
      }
    },
    cancel() {
      stream.destroy();
    },
  });
}

export function writableFromWeb(stream: WritableStream, options?: object): Writable {
  const writer = stream.getWriter();
  return new Writable({
    ...options,
    write(chunk, _encoding, done) {
      writer.write(chunk).then(() => done(), done);
    },
    final(done) {
      writer.close().then(() => done(), done);
    },
    destroy(error, done) {
      const finish = () => done(error);
      writer.abort(error).then(finish, finish);
    },
  });
}

export function writableToWeb(stream: Writable): WritableStream {
  return new WritableStream({
    write(chunk) {
      return new Promise((resolve, reject) => stream.write(chunk, (error) => (error ? reject(error) : resolve())));
    },
    close: () => finished(stream.end(), { readable: false }),
    abort(reason) {
      stream.destroy(reason);
    },
  });
}
