// QuickJS's own clock, taken before `performance` is replaced by Node's.

const clock = globalThis.performance;

/** Milliseconds since the server started. */
export const now: () => number = clock.now.bind(clock);
