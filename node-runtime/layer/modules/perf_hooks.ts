import library from "unenv/node/perf_hooks";
import { now } from "../process/clock";

const performance = Object.assign(new library.Performance(), { now, timeOrigin: Date.now() - now() });

export default { ...library, performance };
