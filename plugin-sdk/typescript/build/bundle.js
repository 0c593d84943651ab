// Bundles the project, its dependencies and the SDK into one module that the engine can run.

import { tokenizer, tokTypes } from "acorn";
import { build } from "esbuild";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname } from "node:path";
import rewritePattern from "regexpu-core";
import { stagesThatKeep } from "./probe.js";

const SDK = "./.toolbay/sdk/src";
const isOwn = (path) => !/(^|\/)(node_modules|\.toolbay)\/|^<|^\(disabled\)|^shared:/.test(path);
const OPTIONS = {
  bundle: true,
  write: false,
  format: "esm",
  platform: "browser",
  target: "es2022",
  // For a browser, esbuild would put a constant in its place.
  define: { "process.env.NODE_ENV": "process.env.NODE_ENV" },
  external: ["toolbay:*", "wasi:*"],
  logLevel: "error",
};

/** Says what to use in place of a Node module, where esbuild would only say that it is missing. */
const noNode = {
  name: "no-node",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path, kind, resolveDir }) =>
      path === "node:buffer"
        ? bundler.resolve("buffer", { kind, resolveDir })
        : {
            errors: [
              {
                text: `a plugin does not run on Node, and has no ${path}; use fetch, crypto, or files and storage from "toolbay"`,
              },
            ],
          },
    );
  },
};

const bundled = (contents, more) =>
  build({ ...OPTIONS, plugins: [noNode], stdin: { contents, resolveDir: process.cwd() }, ...more });

/** The packages that the project's own files import. */
async function dependencies(main) {
  const { inputs } = (await bundled(`import ${JSON.stringify(main)}`, { metafile: true })).metafile;
  const own = Object.keys(inputs).filter(isOwn);
  const hasPolyfill = Object.keys(inputs).some((path) => /node_modules\/(@formatjs|intl)\b/.test(path));
  for (const path of hasPolyfill ? [] : own) {
    const line =
      readFileSync(path, "utf8")
        .split("\n")
        .findIndex((text) => /\bIntl\./.test(text.split("//")[0])) + 1;
    if (line)
      throw new Error(
        `${path}, line ${line}: a plugin has no Intl; import a polyfill such as @formatjs/intl-numberformat`,
      );
  }
  return [
    ...new Set(
      own.flatMap((path) =>
        inputs[path].imports.filter((each) => !each.external && !isOwn(each.path)).map((each) => `./${each.path}`),
      ),
    ),
  ];
}

/** The engine has no `\p{…}`, so literals that use it are spelled out. */
function expandProperties(code) {
  const literals = /\\[pP]\{/.test(code) ? [...tokenizer(code, { ecmaVersion: "latest", sourceType: "module" })] : [];
  for (const { start, end, value } of literals
    .filter(({ type, value }) => type === tokTypes.regexp && /\\[pP]\{/.test(value.pattern))
    .reverse()) {
    const pattern = rewritePattern(value.pattern, value.flags, { unicodePropertyEscapes: "transform" });
    code = `${code.slice(0, start)}/${pattern}/${value.flags}${code.slice(end)}`;
  }
  return code;
}

/** Each line of the bundle that comes from the project, with its file and line there. */
function origins(code, map, linesBefore) {
  const sources = new SourceMap(JSON.parse(map));
  const places = code.split("\n").map((text, index) => [index, sources.findEntry(index, text.length)]);
  const own = places.filter(([index, place]) => place.generatedLine === index && isOwn(place.originalSource));
  return Object.fromEntries(
    own.map(([index, place]) => [
      linesBefore + index + 1,
      `${decodeURIComponent(place.originalSource)}:${place.originalLine + 1}`,
    ]),
  );
}

/** The modules that a second copy of the project shares with the first. */
const SHARED = /^(toolbay|(node:)?buffer|(toolbay|wasi):.*)$/;

/**
 * Bundles the stages as the body of a function, which can evaluate them anew.
 *
 * The result's `shared` names the modules that this function must be given.
 */
async function secondCopy(stages) {
  const shared = new Set();
  const share = {
    name: "share",
    setup(bundler) {
      bundler.onResolve({ filter: SHARED }, ({ path }) => ({ path, namespace: "shared" }));
      bundler.onLoad({ filter: /./, namespace: "shared" }, ({ path }) => {
        shared.add(path);
        return { contents: `module.exports = { ...TOOLBAY_SHARED[${JSON.stringify(path)}] };` };
      });
    },
  };
  const options = { plugins: [share, noNode], sourcemap: "external", outfile: "plugin.js" };
  const [map, { text }] = (await bundled(`TOOLBAY_STAGES.push(...${stages});`, options)).outputFiles;
  return { text, map: map.text, shared: [...shared] };
}

export async function bundle(output) {
  const main = ["./plugin.ts", "./plugin.js"].find((file) => existsSync(file));
  if (!main) throw new Error("the project has neither plugin.ts nor plugin.js");
  const imports = (await dependencies(main)).map((path) => `await import(${JSON.stringify(path)});`).join("");
  const stages = `[async () => { ${imports} }, () => import(${JSON.stringify(main)})]`;

  const probe = await bundled(
    `import { entries } from "${SDK}/registry.ts"; import { host } from "${SDK}/host.ts"; probed = { stages: ${stages}, entries, host };`,
  );
  const { kept, modes } = await stagesThatKeep(probe.outputFiles[0].text);
  const copy = modes.length ? await secondCopy(stages) : undefined;
  const shared = copy?.shared.map((path) => `${JSON.stringify(path)}: await import(${JSON.stringify(path)})`);
  const loadAgainInMode = `
    if (${JSON.stringify(modes)}.some((name) => name in process.env)) {
      clear();
      stages.length = 0;
      TOOLBAY_SECOND_COPY({ ${shared} }, stages);
    }`;
  const entry = `
    import "${SDK}/wasm/globals.ts";
    import "${SDK}/wasm/locales.ts";
    import { clear } from "${SDK}/registry.ts";
    import { start } from "${SDK}/wasm/exports.ts";
    export { tools, prompts, resources, completions } from "${SDK}/wasm/exports.ts";
    const stages = ${stages};
    for (const stage of stages.splice(0, ${kept})) await stage();
    await start(async () => {
      ${copy ? loadAgainInMode : ""}
      for (const stage of stages) await stage();
    });`;
  const [map, { text }] = (await bundled(entry, { sourcemap: "external", outfile: "plugin.js" })).outputFiles;
  let code = text;
  const lines = origins(text, map.text, 0);
  if (copy) {
    code += "function TOOLBAY_SECOND_COPY(TOOLBAY_SHARED, TOOLBAY_STAGES) {\n";
    Object.assign(lines, origins(copy.text, copy.map, code.split("\n").length - 1));
    code += `${copy.text}}\n`;
  }
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(output, `${expandProperties(code)}\nvar TOOLBAY_LINES = ${JSON.stringify(lines)};\n`);
}
