const fs = require("fs");
const path = require("path");

module.exports = async (print) => {
  const tree = (folder) => fs.readdirSync(folder, { recursive: true }).sort();
  print(path.basename(fs.mkdirSync("a/b/c", { recursive: true })), fs.mkdirSync("a/b/", { recursive: true }));
  for (const name of ["a/z", "a/B é", "a/b/c/deep.txt", "a/.hidden"]) {
    fs.writeFileSync(name, name);
  }
  print(fs.readdirSync("a"), tree("a"), fs.readdirSync("a/b", "buffer"));
  const entries = fs.readdirSync("a/b", { withFileTypes: true, recursive: true });
  print(entries.map((entry) => [entry.name, entry.parentPath, entry.isFile(), entry.isDirectory()]));

  const names = [];
  for await (const entry of await fs.promises.opendir("a")) {
    names.push(entry.name);
  }
  print(names.sort());

  fs.cpSync("a", "copy/of/a", { recursive: true, filter: (source) => !source.endsWith("z") });
  await fs.promises.cp("a", "other", { recursive: true, filter: async (source) => !source.endsWith("b") });
  print(tree("copy"), tree("other"), fs.readFileSync("copy/of/a/b/c/deep.txt", "utf8"));
  for (const [to, options] of [
    ["a/b/inside", { recursive: true }],
    ["new", {}],
    ["other", { recursive: true, force: false, errorOnExist: true }],
  ]) {
    print(await fs.promises.cp("a", to, options).catch((error) => error.code));
  }

  const temporary = fs.mkdtempSync("draft-");
  print(/^draft-\w{6}$/.test(temporary), path.relative(".", fs.realpathSync("a/b/../b/c/")));
  fs.renameSync("other", temporary);
  print(tree(temporary));
  for (const name of ["a", "copy/", temporary, "absent"]) {
    fs.rmSync(name, { recursive: true, force: true });
  }
  print(tree("."));
};
