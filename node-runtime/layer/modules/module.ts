import { builtinModules, isBuiltin } from "../loader/builtins";
import { makeRequire, Module } from "../loader/commonjs";
import { pathOfUrl } from "../loader/file-urls";

function createRequire(pathOrUrl: string | URL): unknown {
  return makeRequire(new Module(pathOfUrl(pathOrUrl)));
}

function nodeModulePaths(folder: string): string[] {
  const parts = folder.split("/");
  return parts.map((_, dropped) => [...parts.slice(0, parts.length - dropped), "node_modules"].join("/"));
}

export default Object.assign(Module, {
  Module,
  builtinModules,
  isBuiltin,
  createRequire,
  globalPaths: [],
  _nodeModulePaths: nodeModulePaths,
  // The code is compiled ahead, and has no source maps.
  enableCompileCache: () => ({ status: 3 }),
  flushCompileCache() {},
  findSourceMap: () => undefined,
  syncBuiltinESMExports() {},
});
