import type { TimerOptions } from "node:timers";
import timers from "../timers";

type Timer = ReturnType<typeof timers.setTimeout>;

function waitFor<Value>(start: (done: () => void) => Timer, value: Value, options: TimerOptions = {}): Promise<Value> {
  const signal = options.signal;
  return new Promise((resolve, reject) => {
    const abort = () => {
      timer.close();
      const error = new Error("The operation was aborted", { cause: signal?.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    const timer = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    if (options.ref === false) {
      timer.unref();
    }
    if (signal?.aborted) {
      abort();
    } else {
      signal?.addEventListener("abort", abort, { once: true });
    }
  });
}

function setTimeout(delay?: number, value?: unknown, options?: TimerOptions): Promise<unknown> {
  return waitFor((done) => timers.setTimeout(done, delay), value, options);
}

function setImmediate(value?: unknown, options?: TimerOptions): Promise<unknown> {
  return waitFor(timers.setImmediate, value, options);
}

async function* setInterval(delay?: number, value?: unknown, options?: TimerOptions): AsyncGenerator<unknown> {
  for (;;) {
    yield await setTimeout(delay, value, options);
  }
}

const scheduler = {
  wait: (delay: number, options?: TimerOptions) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
};

export default { setTimeout, setImmediate, setInterval, scheduler };
