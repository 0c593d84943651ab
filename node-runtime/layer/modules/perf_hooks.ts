import { native } from "../native";
import { now as sinceStart } from "../process/clock";

const { noteFreshValue } = native<{ noteFreshValue(): void }>("fresh_values");

function now(): number {
  noteFreshValue();
  return sinceStart();
}

// The library looks for the global as it loads, and the global is this module's.
globalThis.performance = { now, timeOrigin: 0 } as typeof globalThis.performance;
const library = require("unenv/node/perf_hooks").default as { Performance: new () => object };
const performance = Object.assign(new library.Performance(), { now });

// Many packages load this module and read no clock, so a project's calls can share their loading.
let timeOrigin: number | undefined;
Object.defineProperty(performance, "timeOrigin", { get: () => (timeOrigin ??= Date.now() - sinceStart()) });
globalThis.performance = performance as typeof globalThis.performance;

export default { ...library, performance };
