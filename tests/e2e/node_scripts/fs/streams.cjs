const { once } = require("events");
const fs = require("fs");
const { pipeline } = require("stream/promises");

module.exports = async (print) => {
  const writer = fs.createWriteStream("file");
  const events = [];
  for (const name of ["open", "ready", "finish", "close"]) {
    writer.on(name, () => events.push(name));
  }
  print(writer.pending, writer.path, writer instanceof fs.WriteStream);
  writer.write("é".repeat(100_000));
  writer.end(Buffer.from("end"));
  await once(writer, "close");
  print(events, writer.bytesWritten);

  await pipeline(fs.createReadStream("file"), fs.createWriteStream("copy"));
  await pipeline(
    fs.createReadStream("file", { start: 199_998, end: 200_001 }),
    fs.createWriteStream("copy", { flags: "a" }),
  );
  await pipeline(["XX"], fs.createWriteStream("copy", { flags: "r+", start: 2 }));
  const pieces = await fs.createReadStream("copy", { encoding: "utf8", highWaterMark: 50_001 }).toArray();
  print(pieces.length, pieces.join("").slice(0, 5), pieces.join("").slice(-8));

  for (const open of [
    () => fs.createReadStream("absent"),
    () => fs.createReadStream(".").resume(),
    () => fs.createWriteStream("a/b"),
  ]) {
    const [error] = await once(open(), "error");
    print(error.message);
  }

  const changed = new Promise((done) => fs.watchFile("watched", { interval: 5 }, done));
  setTimeout(() => fs.renameSync("file", "watched"), 20);
  await changed;
  fs.unwatchFile("watched");
};
