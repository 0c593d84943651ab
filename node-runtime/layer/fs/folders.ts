// The functions of `node:fs` that list folders, and that add, move and remove their entries.

import type { PathLike } from "node:fs";
import { dirname, join } from "node:path";
import { withCode } from "../argument-errors";
import { absolute, atPath, encodedName, type Options, optionsOf, pathText, permissionsOf } from "./arguments";
import { copyContents } from "./contents";
import { attempt, failure, isFailure } from "./errors";
import { lstatSync } from "./metadata";
import { factsIfPresent, listFolder, volumeForFolder, volumeOf, volumeToChange } from "./places";
import { noteIfPrivate } from "./private-files";
import { Dirent } from "./stats";
import type { Kind } from "./volume";

const RANDOM_NAME_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/** A folder's entries, in the order of their names, as libuv gives them. */
function entriesOf(folder: string): [string, Kind][] {
  const entries = atPath("scandir", folder, listFolder);
  return entries.sort((one, other) => (one[0] < other[0] ? -1 : 1));
}

export function readdirSync(
  path: PathLike,
  options?: Options<{ withFileTypes?: boolean; recursive?: boolean }>,
): (string | Buffer | Dirent)[] {
  const { encoding, withFileTypes, recursive } = optionsOf(options);
  const top = pathText(path);
  const results = [];
  // The loop also visits what is added while it runs.
  const folders = [""];
  for (const inner of folders) {
    const folder = inner ? join(top, inner) : top;
    for (const [name, kind] of entriesOf(folder)) {
      const relative = inner ? `${inner}/${name}` : name;
      results.push(
        withFileTypes ? new Dirent(encodedName(name, encoding), kind, folder) : encodedName(relative, encoding),
      );
      if (recursive && kind === "folder") {
        folders.push(relative);
      }
    }
  }
  return results;
}

/** Makes a folder and those above it, and returns the first that it made. */
function makeFolders(path: string): string | undefined {
  const missing = [];
  let existing = path;
  let facts = factsIfPresent(existing, true);
  while (!facts) {
    missing.unshift(existing);
    existing = dirname(existing);
    facts = factsIfPresent(existing, true);
  }
  if (facts.kind !== "folder") {
    throw failure(existing === path ? "EEXIST" : "ENOTDIR");
  }
  for (const folder of missing) {
    volumeForFolder(path).makeFolder(folder);
  }
  return missing[0];
}

export function mkdirSync(
  given: PathLike,
  options?: { recursive?: boolean; mode?: string | number } | string | number | null,
): string | undefined {
  const { recursive, mode } = typeof options === "object" ? (options ?? {}) : { recursive: false, mode: options };
  return atPath("mkdir", given, (path) => {
    if (!recursive && factsIfPresent(path, false)) {
      throw failure("EEXIST");
    }
    let firstMade: string | undefined = path;
    if (recursive) {
      firstMade = makeFolders(path);
    } else {
      volumeForFolder(path).makeFolder(path);
    }
    if (firstMade && mode !== undefined) {
      volumeForFolder(path).setPermissions(path, permissionsOf(mode) & ~0o022);
    }
    return recursive ? firstMade : undefined;
  });
}

export function mkdtempSync(prefix: PathLike, options?: Options<object>): string | Buffer {
  const start = pathText(prefix, "prefix");
  const randomLetter = () => RANDOM_NAME_LETTERS[Math.floor(Math.random() * RANDOM_NAME_LETTERS.length)];
  const name = start + Array.from({ length: 6 }, randomLetter).join("");
  attempt("mkdtemp", [`${start}XXXXXX`], () => {
    const path = absolute(name);
    volumeToChange(path).makeFolder(path);
  });
  return encodedName(name, optionsOf(options).encoding);
}

/** What does not exist is missing, and not refused, even where nothing may be written. */
function volumeToRemoveFrom(path: string) {
  volumeOf(path).describe(path, false);
  return volumeToChange(path);
}

export function unlinkSync(path: PathLike): void {
  atPath("unlink", path, (path) => volumeToRemoveFrom(path).removeFile(path));
}

export function rmdirSync(path: PathLike, options?: { recursive?: boolean }): void {
  if (options?.recursive && lstatSync(path)?.isDirectory()) {
    removeTree(pathText(path));
  } else {
    atPath("rmdir", path, (path) => volumeToRemoveFrom(path).removeFolder(path));
  }
}

function removeTree(folder: string): void {
  for (const [name, kind] of entriesOf(folder)) {
    if (kind === "folder") {
      removeTree(`${folder}/${name}`);
    } else {
      unlinkSync(`${folder}/${name}`);
    }
  }
  rmdirSync(folder);
}

export function rmSync(given: PathLike, options?: { recursive?: boolean; force?: boolean }): void {
  const path = pathText(given);
  // Without its final slash, a symlink to a folder is removed itself, and the folder's files are left alone.
  const entry = path.replace(/(?<=[^/])\/+$/, "");
  const stats = lstatSync(entry, { throwIfNoEntry: !options?.force });
  if (!stats) {
    return;
  }
  if (!stats.isDirectory()) {
    unlinkSync(path);
  } else if (options?.recursive) {
    removeTree(entry);
  } else {
    const error = new Error(`Path is a directory: rm returned EISDIR (is a directory) ${path}`);
    throw Object.assign(withCode(error, "ERR_FS_EISDIR"), { errno: 21, syscall: "rm", path });
  }
}

function move(from: string, to: string): void {
  const source = volumeToRemoveFrom(from);
  try {
    source.rename(from, volumeToChange(to), to);
  } catch (thrown) {
    // Servers draft a file in /tmp and then move it into place, which works on a machine with one disk.
    if (!isFailure(thrown, "EXDEV") || source.describe(from, false).kind !== "file") {
      throw thrown;
    }
    moveByCopying(from, to);
    source.removeFile(from);
  }
  noteIfPrivate(to);
}

/** Copies beside the destination first, so that a failure leaves what was there. */
function moveByCopying(from: string, to: string): void {
  const destination = volumeToChange(to);
  const draft = `${dirname(to)}/.moving-${Math.random().toString(36).slice(2)}`;
  try {
    copyContents(from, draft, true);
    destination.rename(draft, destination, to);
  } finally {
    if (factsIfPresent(draft, false)) {
      destination.removeFile(draft);
    }
  }
}

export function renameSync(oldPath: PathLike, newPath: PathLike): void {
  const from = pathText(oldPath, "oldPath");
  const to = pathText(newPath, "newPath");
  attempt("rename", [from, to], () => move(absolute(from), absolute(to)));
}
