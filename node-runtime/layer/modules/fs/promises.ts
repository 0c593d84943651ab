// `node:fs/promises`.

import type { PathLike } from "node:fs";
import { type Operation, promiseOf, withPromise } from "../../deferred";
import { constants } from "../../fs/constants";
import type { FileLike, WriteOptions } from "../../fs/contents";
import { pathOperations } from "../../fs/operations";
import { unsupported } from "../../unsupported";

const copyTree = () => require("../../fs/copy-tree") as typeof import("../../fs/copy-tree");
const handles = () => require("../../fs/file-handle") as typeof import("../../fs/file-handle");

const promises: Record<string, unknown> = { constants };

for (const [name, operation] of Object.entries<Operation>(pathOperations)) {
  promises[name] = withPromise(operation);
}

export default Object.assign(promises, {
  open(path: PathLike, flags?: string | number, mode?: number) {
    return promiseOf(() => new (handles().FileHandle)(pathOperations.open(path, flags, mode)));
  },

  writeFile: (file: FileLike, data: unknown, options?: WriteOptions) => handles().writeParts(file, data, options, "w"),
  appendFile: (file: FileLike, data: unknown, options?: WriteOptions) => handles().writeParts(file, data, options, "a"),
  cp: (source: PathLike, destination: PathLike, options?: object) => copyTree().cp(source, destination, options),

  watch(): never {
    throw unsupported("watch files (fs.watch)");
  },
});
