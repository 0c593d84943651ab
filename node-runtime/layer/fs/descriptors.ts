// The table of open files, and the functions of `node:fs` that open, read, write and close them.

import type { PathLike } from "node:fs";
import { checkInteger, invalidType } from "../argument-errors";
import { bytesOfView } from "../bytes";
import { atPath, dataOf, type Encoding, flagsOf, permissionsOf } from "./arguments";
import { constants } from "./constants";
import { DEVICES, standardError, standardInput, standardOutput } from "./devices";
import { attempt, failure } from "./errors";
import { MemoryEntry } from "./memory";
import { factsIfPresent, isLog, reading, volumeToChange } from "./places";
import { noteIfPrivate } from "./private-files";
import { type Stats, statsOf } from "./stats";
import { type OpenFile, opensForWriting } from "./volume";

export interface Descriptor {
  file: OpenFile;
  /** The absolute path at which the file was opened. */
  path: string;
  flags: number;
  position: number;
}

type Position = number | bigint | null | undefined;

/** Which part of a buffer to read into or write from, and where in the file. */
export interface Span {
  offset?: number | null;
  length?: number | null;
  position?: Position;
}

/** An instance may live for weeks, and a log that nobody can read must not fill its memory. */
const MAX_PRIVATE_LOG_BYTES = 1 << 20;

const descriptors: (Descriptor | undefined)[] = [
  { file: standardInput, path: "/dev/stdin", flags: constants.O_RDONLY, position: 0 },
  { file: standardOutput, path: "/dev/stdout", flags: constants.O_WRONLY, position: 0 },
  { file: standardError, path: "/dev/stderr", flags: constants.O_WRONLY, position: 0 },
];
const STANDARD_DESCRIPTORS = descriptors.length;

/** Runs an operation on an open file, and gives its failure as Node's error for that system call. */
export function atDescriptor<T>(syscall: string, fd: number, operation: (descriptor: Descriptor) => T): T {
  const descriptor = descriptors[checkInteger("fd", fd, 0, 2 ** 31 - 1)];
  return attempt(syscall, [], () => {
    if (!descriptor) {
      throw failure("EBADF");
    }
    return operation(descriptor);
  });
}

export function openFile(path: string, flags: number, mode?: string | number | null): OpenFile {
  const device = DEVICES.get(path);
  if (device) {
    return device;
  }
  if (!opensForWriting(flags) && !(flags & (constants.O_CREAT | constants.O_TRUNC))) {
    return reading(path, (volume) => volume.open(path, flags));
  }
  const volume = volumeToChange(path);
  const permissions = mode === undefined || mode === null ? undefined : permissionsOf(mode);
  const isNewWithPermissions = permissions !== undefined && !factsIfPresent(path, true);
  const file = volume.open(path, flags);
  if (isNewWithPermissions) {
    volume.setPermissions(path, permissions & ~0o022);
  }
  if (file instanceof MemoryEntry && isLog(path)) {
    file.limit = MAX_PRIVATE_LOG_BYTES;
  }
  noteIfPrivate(path);
  return file;
}

export function openSync(path: PathLike, flags?: string | number | null, mode?: string | number | null): number {
  const bits = flagsOf(flags);
  return atPath("open", path, (path) => {
    const descriptor = { file: openFile(path, bits, mode), path, flags: bits, position: 0 };
    const free = descriptors.indexOf(undefined);
    const fd = free === -1 ? descriptors.length : free;
    descriptors[fd] = descriptor;
    return fd;
  });
}

export function closeSync(fd: number): void {
  atDescriptor("close", fd, ({ file }) => file.close());
  if (fd >= STANDARD_DESCRIPTORS) {
    descriptors[fd] = undefined;
  }
}

/** The position that a caller gave, or nothing if it means the descriptor's own. */
function givenPosition(position: Position): number | undefined {
  if (position === undefined || position === null || Number(position) === -1) {
    return undefined;
  }
  return checkInteger("position", typeof position === "bigint" ? Number(position) : position, -1);
}

/** Reads the arguments that follow a buffer, which are a `Span` or its three parts. */
function spanOf(buffer: ArrayBufferView, rest: unknown[]): { part: Uint8Array; position?: number } {
  if (!ArrayBuffer.isView(buffer)) {
    throw invalidType("buffer", "an instance of Buffer, TypedArray, or DataView", buffer);
  }
  const isObject = typeof rest[0] === "object" && rest[0] !== null;
  const span = (isObject ? rest[0] : { offset: rest[0], length: rest[1], position: rest[2] }) as Span;
  const offset = checkInteger("offset", span.offset ?? 0, 0, buffer.byteLength);
  const room = buffer.byteLength - offset;
  const length = checkInteger("length", span.length ?? room, 0, room);
  return { part: bytesOfView(buffer).subarray(offset, offset + length), position: givenPosition(span.position) };
}

export function readSync(fd: number, buffer: ArrayBufferView, ...rest: unknown[]): number {
  const { part, position } = spanOf(buffer, rest);
  return atDescriptor("read", fd, (descriptor) => {
    if (descriptor.flags & constants.O_WRONLY) {
      throw failure("EBADF");
    }
    const count = descriptor.file.read(part, position ?? descriptor.position);
    if (position === undefined) {
      descriptor.position += count;
    }
    return count;
  });
}

export function writeSync(fd: number, data: ArrayBufferView | string, ...rest: unknown[]): number {
  if (typeof data === "string") {
    const position = typeof rest[0] === "number" ? rest[0] : null;
    // Node takes an encoding in place of the position, and so ignores it, and sonic-boom relies on that.
    return writeSync(fd, dataOf(data, rest[1] as Encoding), { position });
  }
  const { part, position } = spanOf(dataOf(data, null, "buffer"), rest);
  atDescriptor("write", fd, (descriptor) => {
    if (!opensForWriting(descriptor.flags)) {
      throw failure("EBADF");
    }
    if (descriptor.flags & constants.O_APPEND) {
      descriptor.file.append(part);
      descriptor.position = descriptor.file.describe().size;
    } else if (position === undefined) {
      descriptor.file.write(part, descriptor.position);
      descriptor.position += part.length;
    } else {
      descriptor.file.write(part, position);
    }
  });
  return part.length;
}

function transferEach(transfer: typeof readSync, fd: number, buffers: ArrayBufferView[], start: Position): number {
  const position = givenPosition(start);
  let total = 0;
  for (const buffer of buffers) {
    total += transfer(fd, buffer, { position: position === undefined ? null : position + total });
  }
  return total;
}

export function readvSync(fd: number, buffers: ArrayBufferView[], position?: Position): number {
  return transferEach(readSync, fd, buffers, position);
}

export function writevSync(fd: number, buffers: ArrayBufferView[], position?: Position): number {
  return transferEach(writeSync, fd, buffers, position);
}

export function fstatSync(fd: number, options?: { bigint?: boolean }): Stats {
  return atDescriptor("fstat", fd, ({ file }) => statsOf(file.describe(), options));
}

export function ftruncateSync(fd: number, length = 0): void {
  const size = Math.max(0, checkInteger("len", length, Number.MIN_SAFE_INTEGER));
  atDescriptor("ftruncate", fd, ({ file, flags }) => {
    if (!opensForWriting(flags)) {
      throw failure("EINVAL");
    }
    file.setSize(size);
  });
}

export function fsyncSync(fd: number): void {
  atDescriptor("fsync", fd, ({ file }) => file.sync());
}

export function fdatasyncSync(fd: number): void {
  atDescriptor("fdatasync", fd, ({ file }) => file.sync());
}
