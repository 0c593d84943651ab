// Builds the project in the working directory into the component `process.argv[2]`. `toolbay build` runs this.

import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const kit = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

function install() {
  const wanted = () =>
    ["package.json", "package-lock.json", kit("sdk/package.json")]
      .map((file) => existsSync(file) && readFileSync(file, "utf8"))
      .join();
  const record = kit("installed");
  if (existsSync("node_modules") && existsSync(record) && readFileSync(record, "utf8") === wanted()) return;
  console.error("Installing the build tools and the dependencies");
  const npm = spawnSync("npm", ["install", "--no-audit", "--no-fund", "--loglevel=error"], {
    stdio: "inherit",
    shell: process.platform === "win32",
  });
  if (npm.status !== 0)
    throw new Error(
      npm.error
        ? "this project needs npm, which comes with Node"
        : "npm cannot install the dependencies in package.json",
    );
  writeFileSync(record, wanted());
}

/** The contract and its dependencies as one text, since the tool's own reader cannot reach the disk. */
function wit() {
  const read = (path) => readFileSync(kit(`wit/${path}`), "utf8");
  const header = /^package (.*);$/m;
  const nested = readdirSync(kit("wit/deps")).map(
    (name) => `${read(`deps/${name}/${name}.wit`).replace(header, "package $1 {")}}`,
  );
  return [read("plugin.wit"), read("sdk.wit").replace(header, ""), ...nested].join("\n");
}

try {
  install();
  const { bundle } = await import("./bundle.js");
  const { componentize } = await import("@bytecodealliance/componentize-js");
  const sourcePath = kit("stage/plugin.js");
  await bundle(sourcePath);
  const { component } = await componentize({
    sourcePath,
    witWorld: wit(),
    worldName: "js-sdk",
    disableFeatures: ["fetch-event"],
  });
  writeFileSync(process.argv[2], component);
} catch (error) {
  // esbuild has printed its own.
  if (!error.errors) console.error(error.message);
  process.exit(1);
}
