// `fs.Dir`, which hands out a folder's entries one at a time.

import type { PathLike } from "node:fs";
import { withCode } from "../argument-errors";
import { type Callback, callBackLater, promiseOf } from "../deferred";
import { type Options, optionsOf, pathText } from "./arguments";
import { readdirSync } from "./folders";
import type { Dirent } from "./stats";

export class Dir {
  /** The entries that are still to come, until the folder is closed. */
  #entries: Iterator<Dirent, undefined> | undefined;

  constructor(
    readonly path: string,
    entries: Dirent[],
  ) {
    this.#entries = entries.values();
  }

  #open(): Iterator<Dirent, undefined> {
    if (!this.#entries) {
      throw withCode(new Error("Directory handle was closed"), "ERR_DIR_CLOSED");
    }
    return this.#entries;
  }

  readSync(): Dirent | null {
    return this.#open().next().value ?? null;
  }

  closeSync(): void {
    this.#open();
    this.#entries = undefined;
  }

  read(callback?: Callback): Promise<Dirent | null> | void {
    return callback ? callBackLater(callback, () => [this.readSync()]) : promiseOf(() => this.readSync());
  }

  close(callback?: Callback): Promise<void> | void {
    return callback ? callBackLater(callback, () => [this.closeSync()]) : promiseOf(() => this.closeSync());
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) {
        yield entry;
      }
    } finally {
      this.#entries = undefined;
    }
  }
}

export function opendirSync(path: PathLike, options?: Options<{ recursive?: boolean }>): Dir {
  return new Dir(pathText(path), readdirSync(path, { ...optionsOf(options), withFileTypes: true }) as Dirent[]);
}
