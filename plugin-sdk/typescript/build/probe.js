// Decides how much of a plugin can be evaluated once, during the build.
//
// What a module computes then stays in every call. So the dependencies, and then the project's own
// modules, are first run here. Whichever reads the environment, the clock, random numbers or the host
// as it loads is left to load in each call instead.

import { createContext, runInContext } from "node:vm";

/** Packages read these to choose a mode. They need to load again only in a call for which an operator has set one. */
const MODES = ["NODE_ENV", "DEBUG", "NO_COLOR", "FORCE_COLOR"];

/** Gives how many of the stages can be kept, and the modes that the dependencies looked for. */
export async function stagesThatKeep(code) {
  const modes = new Set();
  let [stage, stale] = [0, false];
  const touch = () => void (stale = true);
  const watched = (target) =>
    new Proxy(target, { get: (real, key) => (touch(), real[key]?.bind?.(real) ?? real[key]) });
  const read = (_, key) => (stage === 0 && MODES.includes(key) ? void modes.add(key) : touch());
  const env = new Proxy({}, { get: read, has: (_, key) => Boolean(read(_, key)), ownKeys: () => (touch(), []) });
  const unavailable = () => {
    touch();
    throw new Error("this works only during a call");
  };
  const web = {
    TextEncoder,
    TextDecoder,
    URL,
    URLSearchParams,
    Headers,
    Request,
    Response,
    Blob,
    FormData,
    AbortController,
    AbortSignal,
    Event,
    EventTarget,
  };
  const sandbox = createContext({
    ...{
      ...web,
      ReadableStream,
      WritableStream,
      TransformStream,
      Buffer,
      atob,
      btoa,
      structuredClone,
      queueMicrotask,
      console,
      clearTimeout,
      touch,
    },
    ...{
      process: { env },
      crypto: watched(crypto),
      performance: watched(performance),
      fetch: unavailable,
      setTimeout: unavailable,
      setInterval: unavailable,
    },
  });
  await runInContext(
    `self = globalThis;
    Math.random = new Proxy(Math.random, { apply: (real) => (touch(), real()) });
    Date.now = new Proxy(Date.now, { apply: (real) => (touch(), real()) });
    Date = new Proxy(Date, {
      apply: (real) => (touch(), real()),
      construct: (real, parts, target) => (parts.length || touch(), Reflect.construct(real, parts, target)),
    });
    var probed;
    (async () => { ${code} })()`,
    sandbox,
  );
  const { stages, entries, host } = sandbox.probed;
  for (const name of Object.keys(host)) host[name] = unavailable;
  for (; stage < stages.length; stage++) {
    try {
      await stages[stage]();
    } catch (error) {
      if (!stale) throw new Error(`the plugin fails as it loads: ${error}`, { cause: error });
    }
    if (stale) return { kept: stage, modes: stage === 0 ? [] : [...modes] };
  }
  // A mistake in a schema should stop the build, and not the first list.
  for (const table of Object.values(entries)) for (const entry of table.values()) entry.describe();
  return { kept: stage, modes: [...modes] };
}
