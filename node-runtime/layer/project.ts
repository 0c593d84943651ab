// Starts the bundle of a TypeScript project. src/project/running.rs is the other side.

import { installErrorStacks } from "./error-stacks";
import { installGlobals } from "./globals";
import { loadAhead } from "./load-ahead";
import { makeRequire, Module } from "./loader/commonjs";
import { describeModule } from "./loader/es-modules";
import { loading } from "./loader/native";
import { mode } from "./mode";
import process from "./modules/process";
import { native } from "./native";
import { hasUnhandledRejections } from "./process/failures";
import { hasTicks } from "./process/tasks";

const BUNDLE = "/toolbay/bundle";

/** The `import.meta` of a file in the bundle. */
function metaOf(path: string): object {
  const meta = {};
  describeModule(meta, path);
  return meta;
}

/** Runs the SDK, and gives its functions. The SDK's `src/wasm/runtime.ts` has the type of what it is given. */
export function openBundle(): unknown {
  mode.isProject = true;
  installErrorStacks();
  installGlobals();
  Object.assign(globalThis, { self: globalThis });
  const { random, withHarmlessClock } = native<{ random(): number; withHarmlessClock: unknown }>("fresh_values");
  Math.random = random;
  process.argv.splice(1, 0, BUNDLE);

  const requireInBundle = makeRequire(new Module(BUNDLE));
  const runtime = {
    bundle: BUNDLE,
    process,
    require: requireInBundle,
    native,
    metaOf,
    loadAhead,
    withHarmlessClock,
    sdk: undefined,
  };
  loading.commonJsBody(BUNDLE)(requireInBundle, runtime);
  return runtime.sdk;
}

/** Whether the event loop has anything to do at once, apart from the jobs of promises. */
export function hasPendingWork(): boolean {
  return hasTicks() || hasUnhandledRejections();
}
