import { now } from "../process/clock";

const performance = { now, timeOrigin: Date.now() - now() };

// The library looks for the global as it loads, and the global is this module's.
globalThis.performance = performance as typeof globalThis.performance;
const library = require("unenv/node/perf_hooks").default as { Performance: new () => object };

export default { ...library, performance: Object.assign(new library.Performance(), performance) };
