const fs = require("fs");
const { pathToFileURL } = require("url");

module.exports = async (print) => {
  fs.writeFileSync("a.txt", "é€😀");
  fs.appendFileSync("a.txt", Buffer.from("!"));
  fs.appendFileSync("a.txt", "4142", "hex");
  print(fs.readFileSync("a.txt", "utf8"), fs.readFileSync("./a.txt"), fs.statSync("a.txt").size);
  print(fs.readFileSync(pathToFileURL("a.txt"), { encoding: "base64" }), fs.readFileSync(Buffer.from("a.txt"), "hex"));

  fs.writeFileSync("empty", new DataView(new ArrayBuffer(0)));
  print(fs.readFileSync("empty").length, fs.readFileSync("empty", "utf8"));

  const large = Buffer.alloc(3_000_001, "abcdefg");
  fs.writeFileSync("large", large);
  fs.copyFileSync("large", "copy");
  fs.copyFileSync("copy", "copy");
  fs.appendFileSync("copy", large.subarray(0, 10_000));
  print(fs.readFileSync("copy").subarray(0, large.length).equals(large), fs.statSync("copy").size);
  fs.truncateSync("copy", 3);
  fs.truncateSync("copy", 5);
  fs.renameSync("copy", "a.txt");
  print(fs.readFileSync("a.txt"), fs.existsSync("copy"), fs.existsSync(), fs.existsSync("a.txt/"));

  fs.utimesSync("a.txt", new Date(1_600_000_000_250), 1_700_000_000.5);
  const stats = fs.statSync("a.txt");
  print(stats.atimeMs, stats.mtime, stats.isFile(), stats.isDirectory(), stats instanceof fs.Stats);
  const exact = fs.statSync("a.txt", { bigint: true });
  print(String(exact.mtimeNs), typeof exact.ino, exact.isFile(), stats.ino === fs.statSync("large").ino);
  print(fs.statSync("absent", { throwIfNoEntry: false }), Object.keys(fs.statSync("a.txt")));

  fs.writeFileSync("/dev/null", "nothing");
  print(fs.readFileSync("/dev/null", "utf8"), await (await fs.openAsBlob("a.txt")).text());
};
