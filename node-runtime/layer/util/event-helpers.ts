// The parts of `node:events` that are newer than the emitter's library, and that few servers call.

type Helper = (...parameters: unknown[]) => unknown;

const library: Record<string, Helper> = require("unenv/node/events");

export const { on, once, addAbortListener } = library;
