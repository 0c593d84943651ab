// Joins the compiled engine and the layer into the runtime: node build.mjs ENGINE.wasm OUTPUT.wasm

import { build } from "esbuild";
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import fs from "node:fs";
import { isBuiltin } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { deflateRawSync } from "node:zlib";
import { licensesOf } from "./licenses.mjs";

const [engineFile, outputFile] = process.argv.slice(2);
const root = path.dirname(fileURLToPath(import.meta.url));
const layer = path.join(root, "layer");

/** Leaves the layer's own files and Node's modules to be required as it runs, and bundles only libraries. */
const keepFilesApart = {
  name: "keep-files-apart",
  setup(builder) {
    builder.onResolve({ filter: /.*/ }, ({ path: specifier, importer, kind }) => {
      if (kind === "entry-point" || specifier.endsWith(".json")) {
        return undefined;
      }
      if (specifier.startsWith(".") && importer.startsWith(layer)) {
        const file = path.resolve(path.dirname(importer), specifier);
        return { path: nameOf(file), external: true };
      }
      // readable-stream asks for a package wherever an old Node lacked something.
      if (specifier === "abort-controller") {
        return { path: specifier, external: true };
      }
      const name = specifier.replace(/^node:|\/$/g, "");
      if (specifier.startsWith("node:") || isBuiltin(name)) {
        return { path: `node:${name}`, external: true };
      }
      return undefined;
    });
  },
};

function nameOf(file) {
  return path
    .relative(layer, file)
    .replaceAll(path.sep, "/")
    .replace(/\.[jt]s$/, "");
}

function leb128(number) {
  const bytes = [];
  for (; number >= 128; number >>>= 7) {
    bytes.push((number & 127) | 128);
  }
  return Buffer.from([...bytes, number]);
}

function customSection(name, data) {
  const contents = Buffer.concat([leb128(name.length), Buffer.from(name), data]);
  return Buffer.concat([Buffer.from([0]), leb128(contents.length), contents]);
}

/** The layer's files of data for `Intl`. To record them takes seconds, so they are kept until the recorder changes. */
async function localeFiles() {
  const entryPoints = [path.join(root, "locales", "record.ts")];
  const recorder = (await build({ absWorkingDir: root, entryPoints, write: false, bundle: true })).outputFiles[0].text;
  const digest = hash("sha256", process.version + recorder);
  const kept = path.join(root, "node_modules", `.locales-${digest.slice(0, 16)}.json`);
  if (!fs.existsSync(kept)) {
    fs.writeFileSync(kept, execFileSync(process.execPath, { input: recorder, maxBuffer: Infinity }));
  }
  // Every plugin carries these, so they are compressed. layer/intl/locales.ts reads them.
  const asModule = (data) => `exports.packed = "${deflateRawSync(JSON.stringify(data)).toString("base64")}";`;
  const recorded = Object.entries(JSON.parse(fs.readFileSync(kept, "utf8")));
  return Object.fromEntries(recorded.map(([name, data]) => [name, asModule(data)]));
}

const sources = fs.readdirSync(layer, { recursive: true }).filter((file) => /(?<!\.d)\.ts$/.test(file));
const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: sources.sort().map((file) => path.join(layer, file)),
  outbase: layer,
  outdir: layer,
  write: false,
  bundle: true,
  format: "cjs",
  platform: "neutral",
  mainFields: ["main", "module"],
  target: "es2024",
  metafile: true,
  // A server may make up a `window`, and a library must not then take this for a browser.
  define: { window: "undefined" },
  plugins: [keepFilesApart],
});
const files = Object.fromEntries(outputFiles.map((file) => [nameOf(file.path), file.text]));
Object.assign(files, await localeFiles());
const section = customSection("toolbay.attachment.layer", Buffer.from(JSON.stringify(files)));

// It is renamed into place, since a running server may be reading the old one.
fs.mkdirSync(path.dirname(outputFile), { recursive: true });
fs.writeFileSync(`${outputFile}.new`, Buffer.concat([fs.readFileSync(engineFile), section]));
fs.writeFileSync(`${outputFile}.licenses`, licensesOf(root, Object.keys(metafile.inputs)));
fs.renameSync(`${outputFile}.new`, outputFile);
