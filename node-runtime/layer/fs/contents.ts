// The functions of `node:fs` that read, write or copy a whole file.

import { Buffer } from "node:buffer";
import type { PathLike } from "node:fs";
import { checkSignal } from "../argument-errors";
import { absolute, dataOf, type Options, optionsOf, pathText } from "./arguments";
import { constants } from "./constants";
import { atDescriptor, closeSync, ftruncateSync, openFile, openSync, readSync, writeSync } from "./descriptors";
import { attempt, failure } from "./errors";
import { factsIfPresent, volumeOf } from "./places";
import type { OpenFile } from "./volume";

/** A path, a descriptor or a `FileHandle`. */
export type FileLike = PathLike | number | { fd: number };
export type WriteOptions = Options<{ flag?: string | number; mode?: number; flush?: boolean; signal?: AbortSignal }>;

const COPY_BYTES = 1 << 20;

/** Opens a path for as long as `operation` runs. A file that is open already stays so. */
function withOpen<T>(
  file: FileLike,
  flags: string | number,
  mode: number | undefined,
  operation: (fd: number) => T,
): T {
  if (typeof file === "number") {
    return operation(file);
  }
  if (typeof file === "object" && file !== null && "fd" in file) {
    return operation(file.fd);
  }
  const fd = openSync(file, flags, mode);
  try {
    return operation(fd);
  } finally {
    closeSync(fd);
  }
}

export function readFileSync(
  file: FileLike,
  options?: Options<{ flag?: string | number; signal?: AbortSignal }>,
): string | Buffer {
  const { encoding, flag, signal } = optionsOf(options);
  checkSignal(signal);
  const contents = withOpen(file, flag ?? "r", undefined, (fd) => {
    const remaining = atDescriptor("fstat", fd, ({ file, position }) => file.describe().size - position);
    // A folder may have a size of zero, and only a read of some bytes fails for it.
    const buffer = Buffer.alloc(Math.max(remaining, 1));
    const count = readSync(fd, buffer);
    return count === buffer.length ? buffer : Buffer.from(buffer.subarray(0, count));
  });
  return encoding && encoding !== "buffer" ? contents.toString(encoding) : contents;
}

function writeWhole(file: FileLike, data: unknown, options: WriteOptions, usualFlag: string): void {
  const { encoding, flag, mode, flush, signal } = optionsOf(options);
  const bytes = dataOf(data, encoding);
  checkSignal(signal);
  withOpen(file, flag ?? usualFlag, mode, (fd) => {
    writeSync(fd, bytes);
    if (flush) {
      atDescriptor("fsync", fd, ({ file }) => file.sync());
    }
  });
}

export function writeFileSync(file: FileLike, data: unknown, options?: WriteOptions): void {
  writeWhole(file, data, options, "w");
}

export function appendFileSync(file: FileLike, data: unknown, options?: WriteOptions): void {
  writeWhole(file, data, options, "a");
}

export function truncateSync(file: FileLike, length = 0): void {
  withOpen(file, "r+", undefined, (fd) => ftruncateSync(fd, length));
}

function copyBytes(source: OpenFile, destination: OpenFile): void {
  const chunk = new Uint8Array(Math.min(source.describe().size + 1, COPY_BYTES));
  let position = 0;
  for (let count = source.read(chunk, 0); count > 0; count = source.read(chunk, position)) {
    destination.write(chunk.subarray(0, count), position);
    position += count;
  }
}

/** Copies between absolute paths, in any two volumes. */
export function copyContents(from: string, to: string, mustBeNew: boolean): void {
  const source = openFile(from, constants.O_RDONLY);
  try {
    const facts = source.describe();
    if (facts.kind === "folder") {
      throw failure("EISDIR");
    }
    // To open the destination would empty the source, if they are one file.
    const haveOneKindOfVolume = volumeOf(from).constructor === volumeOf(to).constructor;
    if (!mustBeNew && haveOneKindOfVolume && factsIfPresent(to, true)?.identity === facts.identity) {
      return;
    }
    const flags = constants.O_WRONLY | constants.O_CREAT | (mustBeNew ? constants.O_EXCL : constants.O_TRUNC);
    const destination = openFile(to, flags);
    try {
      copyBytes(source, destination);
    } finally {
      destination.close();
    }
  } finally {
    source.close();
  }
}

export function copyFileSync(source: PathLike, destination: PathLike, mode = 0): void {
  const from = pathText(source, "src");
  const to = pathText(destination, "dest");
  const mustBeNew = (mode & constants.COPYFILE_EXCL) !== 0;
  attempt("copyfile", [from, to], () => copyContents(absolute(from), absolute(to), mustBeNew));
}
