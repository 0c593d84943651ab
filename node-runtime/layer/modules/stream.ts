import type NodeStream from "node:stream";

/** The package's main file would export `Readable`, where Node exports `Stream`. */
const Stream: typeof NodeStream = require("readable-stream/lib/stream.js");

// Node 22 raised this from 16 KiB.
Stream.setDefaultHighWaterMark(false, 64 * 1024);

function adapters(): typeof import("../streams/web-adapters") {
  return require("../streams/web-adapters");
}

Object.assign(Stream.Readable, {
  fromWeb: (stream: ReadableStream, options?: object) => adapters().readableFromWeb(stream, options),
  toWeb: (stream: NodeStream.Readable) => adapters().readableToWeb(stream),
});
Object.assign(Stream.Writable, {
  fromWeb: (stream: WritableStream, options?: object) => adapters().writableFromWeb(stream, options),
  toWeb: (stream: NodeStream.Writable) => adapters().writableToWeb(stream),
});
Object.assign(Stream.Duplex, {
  fromWeb: (pair: TransformStream, options?: object) => adapters().duplexFromWeb(pair, options),
  toWeb: (stream: NodeStream.Duplex) => adapters().duplexToWeb(stream),
});

export default Stream;
