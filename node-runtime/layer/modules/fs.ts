// `node:fs`. Where each path leads is in ../fs/places.ts.

import type { PathLike } from "node:fs";
import { checkCallback } from "../argument-errors";
import { type Callback, type Operation, promiseOf, withCallback, withPromise } from "../deferred";
import { constants } from "../fs/constants";
import { readFileSync } from "../fs/contents";
import { closeSync, readSync, readvSync, writeSync, writevSync } from "../fs/descriptors";
import { existsSync, realpathSync } from "../fs/metadata";
import { descriptorOperations, pathOperations } from "../fs/operations";
import { Dirent, Stats } from "../fs/stats";
import type { StreamOptions } from "../fs/streams";
import { transfers, transferWithCallback } from "../fs/transfers";
import { defineLazily } from "../lazy";
import { unsupported } from "../unsupported";

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

const copyTree = () => require("../fs/copy-tree") as typeof import("../fs/copy-tree");
const polling = () => require("../fs/polling") as typeof import("../fs/polling");
const streams = () => require("../fs/streams") as typeof import("../fs/streams");

function exists(path: PathLike, callback: (exists: boolean) => void): void {
  checkCallback(callback, "cb");
  setImmediate(callback, existsSync(path));
}

function throwIfFailed(error: unknown): void {
  if (error) {
    throw error;
  }
}

const fs: Record<string, unknown> = {
  constants,
  F_OK: constants.F_OK,
  R_OK: constants.R_OK,
  W_OK: constants.W_OK,
  X_OK: constants.X_OK,
  Dirent,
  Stats,
  existsSync,
  readSync,
  readvSync,
  writeSync,
  writevSync,
  exists: Object.assign(exists, { [PROMISIFIED]: withPromise(existsSync) }),
  createReadStream: (path: PathLike, options?: StreamOptions) => streams().ReadStream.call(undefined, path, options),
  createWriteStream: (path: PathLike, options?: StreamOptions) => streams().WriteStream.call(undefined, path, options),
  cpSync: (source: PathLike, destination: PathLike, options?: object) =>
    copyTree().cpSync(source, destination, options),
  watchFile: (path: PathLike, ...rest: unknown[]) => polling().watchFile(path, ...rest),
  unwatchFile: (path: PathLike, listener?: () => void) => polling().unwatchFile(path, listener),

  cp(source: PathLike, destination: PathLike, ...rest: unknown[]): void {
    const callback = rest.pop();
    checkCallback(callback, "cb");
    const copied = copyTree().cp(source, destination, rest[0] as object | undefined);
    copied.then(
      () => setImmediate(callback, null),
      (error) => setImmediate(callback, error),
    );
  },

  openAsBlob(path: PathLike, options?: { type?: string }): Promise<Blob> {
    return promiseOf(() => new Blob([readFileSync(path) as Uint8Array<ArrayBuffer>], options));
  },

  watch(): never {
    throw unsupported("watch files (fs.watch)");
  },
};

for (const [name, operation] of Object.entries({ ...pathOperations, ...descriptorOperations })) {
  fs[`${name}Sync`] = operation;
  fs[name] = withCallback(operation);
}
for (const [name, transfer] of Object.entries<Operation>(transfers)) {
  fs[name] = Object.assign(transferWithCallback(transfer), { [PROMISIFIED]: withPromise(transfer) });
}

// Of all these functions, only this one may be given no callback.
fs.close = (fd: number, callback: Callback = throwIfFailed) => withCallback(closeSync)(fd, callback);
Object.assign(fs.realpath as Operation, { native: withCallback(realpathSync) });
Object.assign(realpathSync, { native: realpathSync });

defineLazily(fs, {
  promises: () => require("node:fs/promises"),
  Dir: () => (require("../fs/dir") as typeof import("../fs/dir")).Dir,
  ReadStream: () => streams().ReadStream,
  WriteStream: () => streams().WriteStream,
  FileReadStream: () => streams().ReadStream,
  FileWriteStream: () => streams().WriteStream,
});

export default fs;
