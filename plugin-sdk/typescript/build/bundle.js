// Bundles the project, its dependencies and the SDK into the body of one function, which the runtime calls.

import { build } from "esbuild";
import { existsSync, readFileSync } from "node:fs";
import { builtinModules, SourceMap } from "node:module";
import { extname, posix, relative, resolve, sep } from "node:path";
import { filesBeside, findRelativeReads } from "./files-beside.js";
import { mentionsIn } from "./mentions.js";
import { patched } from "./patches.js";
import { isOwn, pathInPlugin } from "./sources.js";

const SDK = "./.toolbay/sdk/src";
/** The runtime has its own of these packages, which need sockets or threads. */
const REPLACED_PACKAGES = ["thread-stream", "undici"];
const SCRIPT = /\.[cm]?[jt]sx?$/;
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

function pathInProject(absolute) {
  return relative(".", absolute).replaceAll(sep, "/");
}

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

/**
 * Puts the text of each source file in `sources`, by its path. One that asks where it is gets an `import.meta` of its
 * own, on its first line so that no line moves.
 */
function readSources(sources) {
  const load = ({ path: absolute }) => {
    const path = pathInProject(absolute);
    const original = readFileSync(absolute, "utf8");
    const text = patched(path, original);
    const loader = LOADERS[extname(path)] ?? "js";
    sources.set(path, text);
    if (!USES_META.test(text)) return text === original ? undefined : { contents: text, loader };
    const meta = `var TOOLBAY_META = TOOLBAY_RUNTIME.metaOf(${JSON.stringify(`/toolbay/${pathInPlugin(path)}`)});`;
    return { contents: meta + text.replace(/^#!/, "//"), loader };
  };
  return {
    name: "sources",
    setup: (bundler) => bundler.onLoad({ filter: SCRIPT, namespace: "file" }, load),
  };
}

/** Finds each package that is imported, and takes it for an empty one, so that only the project's own files are read. */
const emptyPackages = {
  name: "empty-packages",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (pluginData?.isFinding) return undefined;
      const found = await bundler.resolve(path, { kind, importer, resolveDir, pluginData: { isFinding: true } });
      if (found.external || !SCRIPT.test(found.path) || isOwn(pathInProject(found.path))) return undefined;
      // With its own ending it might count as an ES module, from which a name cannot be imported unless it is there.
      return { path: `${found.path}.cjs`, namespace: "package" };
    });
    bundler.onLoad({ filter: /./, namespace: "package" }, () => ({ contents: "module.exports = {};" }));
  },
};

function bundled(contents, options) {
  return build({ ...OPTIONS, stdin: { contents, resolveDir: process.cwd() }, ...options });
}

/** How the bundle's entry can import an input that is not the project's own. */
function specifierOf(input) {
  if (input.startsWith("builtin:")) return input.slice("builtin:".length);
  if (input.startsWith("package:")) return input.slice("package:".length, -".cjs".length);
  return resolve(input);
}

/**
 * The packages and the modules of Node that are sure to load with the project, in the order in which they do. One that
 * only `import()` or `require` reaches may not be meant to.
 */
async function dependenciesOf(main) {
  const options = { plugins: [builtins, emptyPackages], metafile: true };
  const { inputs } = (await bundled(`import(${JSON.stringify(main)});`, options)).metafile;
  const reached = new Set();
  const visit = (path) => {
    if (reached.has(path)) return;
    reached.add(path);
    for (const imported of isOwn(path) ? inputs[path].imports : []) {
      if (imported.kind === "import-statement" && !imported.external) visit(imported.path);
    }
  };
  visit(inputs["<stdin>"].imports[0].path);
  const isDependency = (path) => path.startsWith("builtin:") || (SCRIPT.test(path) && !isOwn(path));
  return [...reached].filter(isDependency).map(specifierOf);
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
  const loaderOf = (path) => `() => import(${JSON.stringify(path)})`;
  const entry = `
    import { start } from "${SDK}/wasm/main.ts";
    TOOLBAY_RUNTIME.sdk = start({
      mainPath: ${JSON.stringify(posix.join("/toolbay", main))},
      main: ${loaderOf(main)},
      dependencies: [${(await dependenciesOf(main)).map(loaderOf)}],
    });`;
  const sources = new Map();
  const options = { plugins: [builtins, readSources(sources)], sourcemap: "external", sourcesContent: false };
  const [map, code] = (await bundled(entry, options)).outputFiles;
  const findings = {
    places: placesOf(code.text, map.text),
    mentions: mentionsIn(sources),
    relativeReads: findRelativeReads(sources),
  };
  const source = `${code.text}Object.assign(TOOLBAY_RUNTIME, ${JSON.stringify(findings)});`;
  return { source, files: filesBeside(sources) };
}
