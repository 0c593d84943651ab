const { once } = require("events");
const { Readable } = require("stream");
const { setTimeout } = require("timers/promises");
const zlib = require("zlib");

module.exports = async (print) => {
  const textOf = async (stream) => String(Buffer.concat(await stream.toArray()));
  const text = "line of text\n".repeat(50_000);
  print((await textOf(Readable.from([text, text]).pipe(zlib.createGzip()).pipe(new zlib.Unzip()))) === text + text);
  const singleBytes = [...zlib.gzipSync("one"), ...zlib.gzipSync("two")].map((byte) => Buffer.of(byte));
  print(await textOf(Readable.from(singleBytes).pipe(zlib.createGunzip())));

  const deflate = zlib.createDeflate();
  deflate.write("so far");
  await new Promise((done) => deflate.flush(done));
  print(String(zlib.inflateSync(deflate.read(), { finishFlush: zlib.constants.Z_SYNC_FLUSH })), deflate.bytesWritten);

  for (const input of [zlib.gzipSync(text).subarray(0, 30), "not compressed"]) {
    const [error] = await once(zlib.createGunzip().end(input).resume(), "error");
    print(error.code);
  }

  // This is how pngjs reads without waiting.
  const extended = Object.create(zlib.Inflate.prototype);
  zlib.Inflate.call(extended, { chunkSize: 64 });
  const packedText = zlib.deflateSync(text);
  extended._handle.writeSync(0, packedText, 0, packedText.length, extended._outBuffer, 0, extended._chunkSize);
  print(String(extended._outBuffer), zlib.Gzip() instanceof zlib.Gzip);

  // A stream that nobody reads holds little, however much its input would become.
  const unread = zlib.createGunzip().end(zlib.gzipSync(Buffer.alloc(20_000_000)));
  await setTimeout(20);
  print(unread.readableLength < 200_000);
  let length = 0;
  for await (const piece of unread) {
    length += piece.length;
  }
  print(length);

  for (const format of ["gzip", "deflate", "deflate-raw"]) {
    const packed = new Blob([text]).stream().pipeThrough(new CompressionStream(format));
    print((await new Response(packed.pipeThrough(new DecompressionStream(format))).text()) === text);
  }
};
