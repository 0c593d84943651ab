// Bundles the project in the working directory into the file `process.argv[2]`, which the runtime then compiles.
// `toolbay build` runs this.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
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

try {
  install();
  const { bundle } = await import("./bundle.js");
  writeFileSync(process.argv[2], JSON.stringify(await bundle()));
} catch (error) {
  // esbuild has printed its own.
  if (!error.errors) console.error(error.message);
  process.exit(1);
}
