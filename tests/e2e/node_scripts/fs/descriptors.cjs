const fs = require("fs");
const { Readable } = require("stream");
const { promisify } = require("util");

module.exports = async (print) => {
  const fd = fs.openSync("file", "w+");
  print(fs.writeSync(fd, "héllo"), fs.writeSync(fd, Buffer.from("..world.."), 2, 5), fs.writeSync(fd, "H", 0));
  print(
    fs.writevSync(fd, [Buffer.from("1"), Buffer.from("2")]),
    fs.writeSync(fd, Buffer.from("far"), { position: 20 }),
  );
  const buffer = Buffer.alloc(6, "-");
  print(fs.readSync(fd, buffer, 1, 4, 3n), buffer, fs.readSync(fd, buffer), fs.readSync(fd, buffer, { position: 99 }));
  print(fs.readFileSync(fd), fs.fstatSync(fd).size);
  print(await promisify(fs.read)(fd, Buffer.alloc(2), 0, 2, 0), await promisify(fs.write)(fd, "end"));
  print(await new Promise((done) => fs.read(fd, { position: 0, length: 1 }, (...all) => done(all.slice(0, 2)))));
  await promisify(fs.ftruncate)(fd, 4);
  await promisify(fs.fsync)(fd);
  await promisify(fs.close)(fd);

  const order = [];
  await new Promise((done) => {
    fs.readFile("file", "utf8", (...outcome) => done(order.push(outcome)));
    Promise.resolve().then(() => order.push("first"));
  });
  print(order, await promisify(fs.exists)("file"), await promisify(fs.stat)("absent").catch((error) => error.code));

  const handle = await fs.promises.open("file", "a+");
  await handle.appendFile("\nsecond\n");
  print(await handle.write("third"), (await handle.stat()).size, await handle.read(Buffer.alloc(2), 0, 2, 0));
  const lines = [];
  for await (const line of handle.readLines({ start: 0 })) {
    lines.push(line);
  }
  await handle.close();
  print(lines, await handle.stat().catch((error) => error.code));

  await fs.promises.writeFile("parts", Readable.from(["a", Buffer.from("b")]));
  await fs.promises.appendFile("parts", ["c", "d"]);
  print(await fs.promises.readFile("parts", "utf8"), fs.promises === require("fs/promises"));
  print(await fs.promises.readFile("parts", { signal: AbortSignal.abort() }).catch((error) => error.name));
};
