const fs = require("fs");

module.exports = async (print) => {
  fs.mkdirSync("folder/inner", { recursive: true });
  fs.writeFileSync("file", "x");
  const closed = fs.openSync("file");
  const readOnly = fs.openSync("file");
  fs.closeSync(closed);

  const attempts = [
    () => fs.readFileSync("absent"),
    () => fs.readFileSync(""),
    () => fs.readFileSync("folder"),
    () => fs.readFileSync("file/below"),
    () => fs.readFileSync(undefined),
    () => fs.readFileSync("file", "no such encoding"),
    () => fs.readFileSync("a\0b"),
    () => fs.writeFileSync("folder", ""),
    () => fs.writeFileSync("absent/file", ""),
    () => fs.writeFileSync("file", "", { flag: "wx" }),
    () => fs.writeFileSync("file", {}),
    () => fs.openSync("file", "q"),
    () => fs.statSync("absent"),
    () => fs.lstatSync("file/below"),
    () => fs.accessSync("absent"),
    () => fs.mkdirSync("folder"),
    () => fs.mkdirSync("absent/folder"),
    () => fs.mkdirSync("file", { recursive: true }),
    () => fs.mkdirSync("file/a/b", { recursive: true }),
    () => fs.readdirSync("file"),
    () => fs.readdirSync("absent"),
    () => fs.rmdirSync("folder"),
    () => fs.rmdirSync("file"),
    () => fs.unlinkSync("absent"),
    () => fs.unlinkSync("folder"),
    () => fs.rmSync("absent"),
    () => fs.rmSync("folder"),
    () => fs.renameSync("absent", "other"),
    () => fs.renameSync("file", "folder"),
    () => fs.renameSync("folder", "file"),
    () => fs.renameSync("folder", "folder/inner/deeper"),
    () => fs.copyFileSync("absent", "other"),
    () => fs.copyFileSync("file", "file", fs.constants.COPYFILE_EXCL),
    () => fs.readlinkSync("file"),
    () => fs.realpathSync.native("absent"),
    () => fs.chmodSync("absent", 0o644),
    () => fs.fstatSync(closed),
    () => fs.writeSync(readOnly, "x"),
    () => fs.stat("file", {}, 1),
  ];
  for (const attempt of attempts) {
    try {
      print(String(attempt), "succeeded", attempt());
    } catch (error) {
      print(String(attempt), error.message, error.code, error.errno, error.syscall, error.path, error.dest);
    }
  }
  print(fs.readFileSync("file", "utf8"));
};
