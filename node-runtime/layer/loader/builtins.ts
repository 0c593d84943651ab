// Node's built-in modules. Each one loads, and a function that the layer lacks fails by name when it is called.

import { unsupportedFunction } from "../unsupported";
import { loading } from "./native";
import nodeExports from "./node-exports.json";

type Builtin = Record<string, unknown>;

/** For each module of Node 22, the names of its functions and then of its other exports, with spaces between. */
const NODE_EXPORTS: Record<string, string[] | undefined> = nodeExports;
const ONLY_WITH_PREFIX = ["sea", "sqlite", "test"];
const loaded = new Map<string, Builtin>();

export const builtinModules = Object.keys(NODE_EXPORTS).filter((name) => !ONLY_WITH_PREFIX.includes(name));

export function isBuiltin(specifier: string): boolean {
  if (specifier.startsWith("node:")) {
    return Object.hasOwn(NODE_EXPORTS, specifier.slice("node:".length));
  }
  return builtinModules.includes(specifier);
}

function split(names: string | undefined): string[] {
  return names ? names.split(" ") : [];
}

/** `specifier` starts with `node:`. */
export function loadBuiltin(specifier: string): Builtin {
  const known = loaded.get(specifier);
  if (known) {
    return known;
  }
  const name = specifier.slice("node:".length);
  let builtin: Builtin = {};
  if (loading.hasLayerFile(`modules/${name}`)) {
    builtin = require(`modules/${name}`).default;
  } else if (!isBuiltin(specifier)) {
    throw Object.assign(new Error(`No such built-in module: ${specifier}`), { code: "ERR_UNKNOWN_BUILTIN_MODULE" });
  }
  // A module that is required in a cycle has nothing yet.
  if (builtin === undefined) {
    throw new Error(`${specifier} was required while it was loading`);
  }
  for (const key of split(NODE_EXPORTS[name]?.[0])) {
    if (!(key in builtin)) {
      builtin[key] = unsupportedFunction(`run ${key} of ${specifier}`);
    }
  }
  loaded.set(specifier, builtin);
  return builtin;
}

export function namesOfBuiltin(specifier: string): string[] {
  const builtin = loadBuiltin(specifier);
  const names = NODE_EXPORTS[specifier.slice("node:".length)];
  return names ? names.flatMap(split) : Object.keys(builtin);
}
