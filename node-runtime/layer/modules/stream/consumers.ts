import { Buffer } from "node:buffer";
import { Blob } from "../../web/blob";
import { readAll, sourceOfIterable } from "../../web/byte-source";
import { copyBytes, decodeText } from "../../web/bytes";

type Chunks = AsyncIterable<unknown>;

function collect(stream: Chunks): Promise<Uint8Array> {
  return readAll(sourceOfIterable(stream));
}

export default {
  arrayBuffer: async (stream: Chunks) => copyBytes(await collect(stream)).buffer,
  blob: async (stream: Chunks) => new Blob([await collect(stream)]),
  buffer: async (stream: Chunks) => Buffer.from(await collect(stream)),
  json: async (stream: Chunks) => JSON.parse(decodeText(await collect(stream))),
  text: async (stream: Chunks) => decodeText(await collect(stream)),
};
