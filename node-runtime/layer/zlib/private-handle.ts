// The undocumented fields of Node's zlib streams. pngjs, and so jimp, extends a stream in order to read through them.

import { Buffer } from "node:buffer";
import { Transform } from "node:stream";
import type { Codec } from "./codec";
import { constants } from "./constants";

/** Sets up an object whose constructor has called that of a zlib stream as a function. */
export function setUpWithHandle(stream: object, codec: Codec, chunkSize = constants.Z_DEFAULT_CHUNK): void {
  let pieces: Iterator<Buffer, void> = [].values();
  let waiting: Buffer = Buffer.alloc(0);

  /** Takes all the input, and fills what it can of the output. Returns how much of each is left. */
  function writeSync(
    flush: number,
    input: Buffer,
    from: number,
    length: number,
    output: Buffer,
    at: number,
    room: number,
  ) {
    if (length > 0) {
      pieces = codec.process(input.subarray(from, from + length), flush);
    }
    const end = at + room;
    while (at < end) {
      if (waiting.length === 0) {
        const piece = pieces.next();
        if (piece.done) {
          break;
        }
        waiting = piece.value;
      }
      const copied = Math.min(waiting.length, end - at);
      output.set(waiting.subarray(0, copied), at);
      waiting = waiting.subarray(copied);
      at += copied;
    }
    return [0, end - at];
  }

  Reflect.apply(Transform, stream, []);
  const handle = { writeSync, close() {} };
  Object.assign(stream, { _chunkSize: chunkSize, _outBuffer: Buffer.alloc(chunkSize), _outOffset: 0, _handle: handle });
}
