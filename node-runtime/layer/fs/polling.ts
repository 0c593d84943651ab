// `fs.watchFile`, which looks at a file again at an interval.

import { EventEmitter } from "node:events";
import type { PathLike } from "node:fs";
import { resolve } from "node:path";
import { checkCallback } from "../argument-errors";
import { pathText } from "./arguments";
import { statSync } from "./metadata";
import { type Stats, statsOf } from "./stats";

type Listener = (current: Stats, previous: Stats) => void;

const USUAL_INTERVAL = 5007;

const watchers = new Map<string, StatWatcher>();

/** A file that does not exist is described with zeros. */
function look(path: string): Stats {
  const missing = { kind: "file", size: 0, links: 0, identity: 0, accessed: 0, modified: 0, changed: 0 } as const;
  return statSync(path, { throwIfNoEntry: false }) ?? Object.assign(statsOf(missing), { mode: 0 });
}

class StatWatcher extends EventEmitter {
  readonly #timer: NodeJS.Timeout;

  constructor(path: string, interval: number) {
    super();
    let previous = look(path);
    this.#timer = setInterval(() => {
      const earlier = previous;
      previous = look(path);
      if (previous.mtimeMs !== earlier.mtimeMs || previous.size !== earlier.size) {
        this.emit("change", previous, earlier);
      }
    }, interval);
  }

  ref(): this {
    this.#timer.ref();
    return this;
  }

  unref(): this {
    this.#timer.unref();
    return this;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}

export function watchFile(file: PathLike, ...rest: unknown[]): StatWatcher {
  const listener = rest.pop();
  checkCallback(listener, "listener");
  const options = (rest[0] ?? {}) as { interval?: number; persistent?: boolean };
  const path = resolve(pathText(file));
  const watcher = watchers.get(path) ?? new StatWatcher(path, options.interval ?? USUAL_INTERVAL);
  watchers.set(path, watcher);
  if (options.persistent === false) {
    watcher.unref();
  }
  return watcher.on("change", listener);
}

export function unwatchFile(file: PathLike, listener?: Listener): void {
  const path = resolve(pathText(file));
  const watcher = watchers.get(path);
  if (listener) {
    watcher?.off("change", listener);
  }
  if (!listener || watcher?.listenerCount("change") === 0) {
    watcher?.stop();
    watchers.delete(path);
  }
}
