const { promisify } = require("util");
const zlib = require("zlib");

// "Brotli, Brotli, Brotli, and the words of its dictionary", as Node compresses it.
const BROTLI = Buffer.from("GzYA+MVtbF35ntV6QUeIgjI3AUefdEAVm2bcukWQU/c78iMC", "base64");

module.exports = async (print) => {
  const text = Array.from({ length: 40_000 }, (_, number) => `é${number * number}`).join();
  for (const [compress, decompress] of [
    ["gzip", "gunzip"],
    ["deflate", "inflate"],
    ["deflateRaw", "inflateRaw"],
    ["gzip", "unzip"],
    ["deflate", "unzip"],
  ]) {
    const packed = zlib[`${compress}Sync`](text, { level: 1 });
    print(packed.length < text.length / 1.5, String(await promisify(zlib[decompress])(packed)) === text);
    print(zlib[`${decompress}Sync`](await promisify(zlib[compress])("")));
  }
  print(zlib.deflateSync("stored", { level: 0 }), String(zlib.brotliDecompressSync(BROTLI)));
  print(zlib.crc32("text"), zlib.crc32("xt", zlib.crc32("te")), zlib.crc32("a"));

  const short = zlib.gzipSync("short");
  const attempts = [
    () => zlib.gunzipSync(Buffer.concat([short, short, Buffer.alloc(3)])),
    () => zlib.inflateSync(Buffer.concat([zlib.deflateSync("short"), short])),
    () => zlib.gunzipSync(short.subarray(0, -4)),
    () => zlib.gunzipSync(short.subarray(0, -4), { finishFlush: zlib.constants.Z_SYNC_FLUSH }),
    () => zlib.gunzipSync(Buffer.concat([short.subarray(0, -8), Buffer.alloc(8)])),
    () => zlib.gunzipSync(Buffer.from("not compressed")),
    () => zlib.inflateSync(Buffer.from("not compressed")),
    () => zlib.gunzipSync(Buffer.alloc(0)),
    () => zlib.gunzipSync(short, { maxOutputLength: 4 }),
    () => zlib.brotliDecompressSync(BROTLI.subarray(0, 9)),
    () => zlib.gzipSync("", { level: 10 }),
  ];
  for (const attempt of attempts) {
    try {
      print(String(attempt()));
    } catch (error) {
      print(String(attempt), error.errno && error.message, error.code, error.errno);
    }
  }
};
