// Collects the licences of the libraries that are bundled into the layer, which `make install` ships.

import fs from "node:fs";
import path from "node:path";

/** `inputs` are the paths, below `root`, of the files that the bundler read. */
export function licensesOf(root, inputs) {
  const folders = inputs.map((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0]).filter(Boolean);
  const sections = [...new Set(folders)].sort().map((folder) => describe(path.join(root, folder)));
  return sections.join(`\n${"-".repeat(80)}\n\n`);
}

function describe(folder) {
  const read = (file) => fs.readFileSync(path.join(folder, file), "utf8");
  const { name, version, license, author } = JSON.parse(read("package.json"));
  const texts = fs
    .readdirSync(folder)
    .filter((file) => /^(licen[sc]e|copying|notice)/i.test(file))
    .map(read);
  if (texts.length === 0) {
    texts.push(
      `The package has no licence file. It names the licence ${license}, and the author ${author?.name ?? author}.`,
    );
  }
  return `${name} ${version}\n\n${texts.join("\n").trim()}\n`;
}
