// `require`, and the `Module` class whose parts packages read and patch.

import process from "../modules/process";
import { host } from "../process/native";
import { unsupportedFunction } from "../unsupported";
import { loadBuiltin } from "./builtins";
import { folderOf } from "./file-urls";
import { loading } from "./native";

type Loader = (module: Module, path: string) => void;

export class Module {
  static _cache: Record<string, Module | undefined> = Object.create(null);
  static _extensions: Record<string, Loader> = { ".js": loadScript, ".json": loadJson, ".node": loadAddOn };

  exports: unknown = {};
  filename: string;
  path: string;
  loaded = false;
  children: Module[] = [];
  paths: string[] = [];

  constructor(
    public id = "",
    public parent: Module | null = null,
  ) {
    this.filename = id;
    this.path = folderOf(id);
  }

  static _resolveFilename(specifier: string, parent: Module | null): string {
    return loading.resolve(parent?.filename || `${process.cwd()}/index.js`, specifier, false);
  }

  static _load(specifier: string, parent: Module | null): unknown {
    // An add-on that an install script would have built is not there at all.
    if (/^[./].*\.node$/.test(specifier) && !exists(specifier, parent)) {
      return standInForAddOn(specifier);
    }
    return requireResolved(Module._resolveFilename(specifier, parent), parent);
  }

  require(specifier: string): unknown {
    return Module._load(specifier, this);
  }

  _compile(source: string, path: string): void {
    const wrapped = `(function (exports, require, module, __filename, __dirname) {${source}\n})`;
    run(this, loading.evaluate(wrapped, path) as () => void);
  }
}

let programPath = "";

function run(module: Module, body: (...parameters: unknown[]) => void): void {
  body.call(module.exports, module.exports, makeRequire(module), module, module.filename, module.path);
}

function loadScript(module: Module, path: string): void {
  if (loading.isEsModule(path)) {
    module.exports = requireEsModule(path);
  } else {
    run(module, loading.commonJsBody(path));
  }
}

function loadJson(module: Module, path: string): void {
  module.exports = JSON.parse(loading.readSource(path));
}

function loadAddOn(module: Module, path: string): void {
  module.exports = standInForAddOn(path);
}

/** Packages load an add-on at their top, for a feature that the server may never use. So only using it fails. */
function standInForAddOn(path: string): object {
  const refuse = unsupportedFunction(`run a native add-on (${path})`);
  const isExport = (name: string | symbol) => typeof name === "string" && name !== "then" && name !== "__esModule";
  return new Proxy(refuse, { get: (_, name) => (isExport(name) ? refuse : undefined) });
}

function exists(specifier: string, parent: Module | null): boolean {
  try {
    Module._resolveFilename(specifier, parent);
    return true;
  } catch {
    return false;
  }
}

function requireEsModule(path: string): unknown {
  let namespace: Record<string, unknown> | undefined;
  const finished = loading.importNow(path, (received) => (namespace = received));
  // The failure is thrown below, so it must not also count as unhandled.
  finished.catch(() => {});
  host.throwIfRejected(finished);
  if (!namespace) {
    const message = `require() cannot load ${path}, which has a top-level await. Use import() instead.`;
    throw Object.assign(new Error(message), { code: "ERR_REQUIRE_ASYNC_MODULE" });
  }
  if ("module.exports" in namespace) {
    return namespace["module.exports"];
  }
  // Code that a compiler made from `import` finds the default export by this mark.
  return "default" in namespace ? { __esModule: true, ...namespace } : namespace;
}

export function requireResolved(path: string, parent: Module | null = null): unknown {
  if (path.startsWith("node:")) {
    return loadBuiltin(path);
  }
  const cached = Module._cache[path];
  if (cached) {
    return cached.exports;
  }
  const module = new Module(path, parent);
  if (path === programPath) {
    module.id = ".";
    process.mainModule = module;
  }
  Module._cache[path] = module;
  const load = Module._extensions[path.slice(path.lastIndexOf("."))] ?? Module._extensions[".js"];
  try {
    load(module, path);
    module.loaded = true;
  } finally {
    if (!module.loaded) {
      delete Module._cache[path];
    }
  }
  return module.exports;
}

function resolve(module: Module, specifier: string, options?: { paths?: string[] }): string {
  const parents = options?.paths?.map((folder) => new Module(`${folder}/index.js`)) ?? [module];
  let failure: unknown;
  for (const parent of parents) {
    try {
      const path = Module._resolveFilename(specifier, parent);
      return path.startsWith("node:") ? specifier : path;
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

export function makeRequire(module: Module): (specifier: string) => unknown {
  const require = (specifier: string) => module.require(specifier);
  require.resolve = (specifier: string, options?: { paths?: string[] }) => resolve(module, specifier, options);
  require.main = process.mainModule;
  require.cache = Module._cache;
  require.extensions = Module._extensions;
  return require;
}

export function isProgram(path: string): boolean {
  return path === programPath;
}

/** For an ES module, it gives the promise of the end of its top level. */
export function runProgram(path: string): Promise<void> | undefined {
  programPath = path;
  if (loading.isEsModule(path)) {
    return loading.importNow(path, () => {});
  }
  requireResolved(path);
  return undefined;
}
