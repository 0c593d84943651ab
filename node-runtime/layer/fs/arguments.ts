// Reads the arguments of `node:fs` in each form that Node takes.

import { Buffer } from "node:buffer";
import type { PathLike } from "node:fs";
import { resolve } from "node:path";
import { invalidType, invalidValue } from "../argument-errors";
import { bytesOfView } from "../bytes";
import { constants } from "./constants";
import { attempt, failure } from "./errors";

export type Encoding = BufferEncoding | "buffer" | null | undefined;
export type Options<T> = (T & { encoding?: Encoding }) | Encoding;

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = constants;

const FLAGS = new Map([
  ["r", O_RDONLY],
  ["r+", O_RDWR],
  ["w", O_WRONLY | O_CREAT | O_TRUNC],
  ["w+", O_RDWR | O_CREAT | O_TRUNC],
  ["a", O_WRONLY | O_CREAT | O_APPEND],
  ["a+", O_RDWR | O_CREAT | O_APPEND],
]);

/** The path as the server wrote it, which is how errors name it. */
export function pathText(path: PathLike, name = "path"): string {
  let text;
  if (typeof path === "string") {
    text = path.toWellFormed();
  } else if (path instanceof Uint8Array) {
    text = Buffer.from(path).toString();
  } else if (typeof path?.href === "string" && typeof path.protocol === "string") {
    text = (require("node:url") as typeof import("node:url")).fileURLToPath(path);
  } else {
    throw invalidType(name, "of type string or an instance of Buffer or URL", path);
  }
  if (text.includes("\0")) {
    throw invalidValue(name, text, "must be a string, Uint8Array, or URL without null bytes");
  }
  return text;
}

export function absolute(text: string): string {
  if (text === "") {
    throw failure("ENOENT");
  }
  const isPlain = text[0] === "/" && !text.includes("/.") && !text.includes("//") && !text.endsWith("/");
  return isPlain ? text : resolve(text);
}

/** Runs an operation on a path made absolute, and gives its failure as Node's error for that system call. */
export function atPath<T>(syscall: string, path: PathLike, operation: (path: string) => T): T {
  const text = pathText(path);
  return attempt(syscall, [text], () => operation(absolute(text)));
}

export function optionsOf<T extends object>(options: Options<T>): Partial<T> & { encoding?: Encoding } {
  if (options === undefined || options === null || typeof options === "function") {
    return {};
  }
  if (typeof options !== "string" && typeof options !== "object") {
    throw invalidType("options", "one of type string or object", options);
  }
  const encoding = typeof options === "string" ? options : options.encoding;
  if (encoding && encoding !== "buffer" && !Buffer.isEncoding(encoding)) {
    throw invalidValue("encoding", encoding, "is invalid encoding");
  }
  return typeof options === "string" ? ({ encoding } as Partial<T> & { encoding: Encoding }) : options;
}

export function flagsOf(flags: string | number | null | undefined): number {
  if (typeof flags === "number") {
    return flags;
  }
  const letters = String(flags ?? "r");
  // An "s" asks for writes that wait for the disk, and here every write reaches the system before it returns.
  const basic = FLAGS.get(letters.replace("x", "").replace("s", ""));
  const isExclusive = letters.includes("x");
  if (basic === undefined || (isExclusive && !(basic & O_CREAT))) {
    throw invalidValue("flags", flags);
  }
  return isExclusive ? basic | O_EXCL : basic;
}

export function permissionsOf(mode: string | number): number {
  const value = typeof mode === "string" ? Number.parseInt(mode, 8) : mode;
  if (!Number.isInteger(value)) {
    throw invalidValue("mode", mode, "must be a 32-bit unsigned integer or an octal string");
  }
  return value & 0o7777;
}

export function dataOf(data: unknown, encoding: Encoding, name = "data"): Uint8Array {
  if (typeof data === "string") {
    return Buffer.from(data, !encoding || encoding === "buffer" ? "utf8" : encoding);
  }
  if (!ArrayBuffer.isView(data)) {
    throw invalidType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
  }
  return bytesOfView(data);
}

export function millisecondsOf(time: Date | number | string): number {
  const milliseconds = time instanceof Date ? time.getTime() : Number(time) * 1000;
  if (!Number.isFinite(milliseconds)) {
    throw invalidType("time", "an instance of Date or an Time in seconds", time);
  }
  return milliseconds;
}

/** A file's name or path, in the encoding that the caller asked for. */
export function encodedName(name: string, encoding: Encoding): string | Buffer {
  if (!encoding || encoding === "utf8" || encoding === "utf-8") {
    return name;
  }
  return encoding === "buffer" ? Buffer.from(name) : Buffer.from(name).toString(encoding);
}
