// Bundles the project, its dependencies and the SDK into the body of one function, which the runtime calls.

import { build } from "esbuild";
import { existsSync, readFileSync } from "node:fs";
import { builtinModules, SourceMap } from "node:module";
import { extname, resolve } from "node:path";
import { filesBeside } from "./files-beside.js";
import { mentionsIn } from "./mentions.js";
import { isOwn, pathInPlugin } from "./sources.js";

const SDK = "./.toolbay/sdk/src";
/** The runtime has its own of these packages, which need sockets or threads. */
const REPLACED_PACKAGES = ["thread-stream", "undici"];
const USES_META = /\bimport\.meta\b|\b__(dirname|filename)\b/;
const LOADERS = { ".ts": "ts", ".mts": "ts", ".cts": "ts", ".tsx": "tsx", ".jsx": "jsx" };

const OPTIONS = {
  bundle: true,
  write: false,
  // No other format allows a top-level await. The entry neither exports nor leaves an import, so this is a body too.
  format: "esm",
  platform: "node",
  mainFields: ["module", "main"],
  target: "es2024",
  define: { "import.meta": "TOOLBAY_META", __dirname: "TOOLBAY_META.dirname", __filename: "TOOLBAY_META.filename" },
  // The runtime fails where an add-on is used, and not where it is loaded.
  external: ["*.node"],
  outfile: "bundle.js",
  logLevel: "error",
};

function anyOf(texts) {
  return texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
}

/** Makes each of Node's modules a file that asks the runtime for it, so that it loads only when its importer does. */
const builtins = {
  name: "builtins",
  setup(bundler) {
    const filter = new RegExp(`^(node:.*|${anyOf([...builtinModules, ...REPLACED_PACKAGES])})$`);
    bundler.onResolve({ filter }, ({ path }) => ({ path: path.replace(/^(node:)?/, "node:"), namespace: "builtin" }));
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = TOOLBAY_RUNTIME.require(${JSON.stringify(path)});`,
    }));
  },
};

/** Gives each file that asks where it is an `import.meta` of its own. That goes on its first line, so no line moves. */
function locations(sources) {
  const paths = [...sources.keys()].filter((path) => !path.endsWith(".json") && USES_META.test(sources.get(path)));
  const byAbsolutePath = new Map(paths.map((path) => [resolve(path), path]));
  return {
    name: "locations",
    setup(bundler) {
      if (paths.length === 0) return;
      bundler.onLoad({ filter: new RegExp(`^(${anyOf([...byAbsolutePath.keys()])})$`) }, ({ path: absolute }) => {
        const path = byAbsolutePath.get(absolute);
        const meta = `var TOOLBAY_META = TOOLBAY_RUNTIME.metaOf(${JSON.stringify(`/toolbay/${pathInPlugin(path)}`)});`;
        return {
          contents: meta + sources.get(path).replace(/^\ufeff?#!/, "//"),
          loader: LOADERS[extname(path)] ?? "js",
        };
      });
    },
  };
}

function bundled(contents, options) {
  return build({ ...OPTIONS, stdin: { contents, resolveDir: process.cwd() }, ...options });
}

/** Finds the text of each file that the project reaches, and the packages that its own files import. */
async function survey(main) {
  const { metafile } = await bundled(`import(${JSON.stringify(main)});`, { plugins: [builtins], metafile: true });
  const sources = new Map();
  const dependencies = new Set();
  for (const [path, { imports }] of Object.entries(metafile.inputs)) {
    if (existsSync(path)) sources.set(path, readFileSync(path, "utf8"));
    if (!isOwn(path)) continue;
    for (const { path: target, external } of imports) {
      if (!external && !isOwn(target))
        dependencies.add(target.replace(/^builtin:|^/, (prefix) => (prefix ? "" : "./")));
    }
  }
  return { sources, dependencies: [...dependencies] };
}

/** Each line of the bundle that comes from the project, with its file and line there. */
function placesOf(code, mapText) {
  const map = new SourceMap(JSON.parse(mapText));
  const places = {};
  code.split("\n").forEach((text, index) => {
    const { generatedLine, originalSource, originalLine } = map.findEntry(index, text.length);
    if (generatedLine === index && isOwn(originalSource)) {
      places[index + 1] = `${decodeURIComponent(originalSource)}:${originalLine + 1}`;
    }
  });
  return places;
}

/** Gives the function's body, and the files that go with it. */
export async function bundle() {
  const main = ["./plugin.ts", "./plugin.js"].find((file) => existsSync(file));
  if (!main) throw new Error("the project has neither plugin.ts nor plugin.js");
  const { sources, dependencies } = await survey(main);
  const loaderOf = (path) => `() => import(${JSON.stringify(path)})`;
  const entry = `
    import { start } from "${SDK}/wasm/main.ts";
    TOOLBAY_RUNTIME.sdk = start({
      main: ${loaderOf(main)},
      dependencies: [${dependencies.map(loaderOf)}],
      mentions: ${JSON.stringify(mentionsIn(sources))},
    });`;
  const options = { plugins: [builtins, locations(sources)], sourcemap: "external", sourcesContent: false };
  const [map, code] = (await bundled(entry, options)).outputFiles;
  const places = `TOOLBAY_RUNTIME.places = ${JSON.stringify(placesOf(code.text, map.text))};`;
  return { source: `${code.text}${places}`, files: filesBeside(sources) };
}
