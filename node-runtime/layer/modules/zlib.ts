// `node:zlib`.

import { bytesOf } from "../bytes";
import { withCallback } from "../deferred";
import { defineLazily } from "../lazy";
import { type CodecOptions, compression, FORMATS, processWhole } from "../zlib/codec";
import { constants } from "../zlib/constants";

const streamClasses = () => (require("../zlib/streams") as typeof import("../zlib/streams")).streamClasses;

const zlib: Record<string, unknown> = {
  ...constants,
  constants,
  crc32: (data: unknown, earlier = 0) => compression.crc32(bytesOf(data, "data"), earlier),
  // HTTP clients ask servers for Zstandard if they find these, as they do from Node 22.15 on.
  createZstdDecompress: undefined,
  zstdDecompress: undefined,
  zstdDecompressSync: undefined,
};

for (const format of FORMATS) {
  const className = format[0].toUpperCase() + format.slice(1);
  const whole = (data: unknown, options?: CodecOptions) => processWhole(format, bytesOf(data, "buffer"), options ?? {});
  zlib[`${format}Sync`] = whole;
  zlib[format] = withCallback(whole);
  zlib[`create${className}`] = (options?: CodecOptions) => new (streamClasses()[format])(options ?? {});
  defineLazily(zlib, { [className]: () => streamClasses()[format] });
}

export default zlib;
