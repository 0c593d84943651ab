// The functions of `node:fs` that tell or change what is known of a file.

import type { PathLike } from "node:fs";
import { dirname, resolve } from "node:path";
import { note } from "../notes";
import { absolute, atPath, encodedName, millisecondsOf, type Options, optionsOf } from "./arguments";
import { pathText, permissionsOf } from "./arguments";
import { constants } from "./constants";
import { atDescriptor } from "./descriptors";
import { DEVICES } from "./devices";
import { failure, isFailure, systemError } from "./errors";
import { packageVolume } from "./package";
import { isWritable, reading, volumeForFolder, volumeOf, volumeToChange } from "./places";
import { type Stats, statsOf } from "./stats";
import type { Facts } from "./volume";

type Time = Date | number | string;
type StatOptions = { bigint?: boolean; throwIfNoEntry?: boolean };

/** Linux gives up after as many. */
const MAX_LINKS_FOLLOWED = 40;

/** Describes a path as the server wrote it, in which a final slash asks for a folder. */
function describe(text: string, follow: boolean): Facts {
  const path = absolute(text);
  const mustBeFolder = text.endsWith("/");
  const facts =
    DEVICES.get(path)?.describe() ?? reading(path, (volume) => volume.describe(path, follow || mustBeFolder));
  if (mustBeFolder && facts.kind !== "folder") {
    throw failure("ENOTDIR");
  }
  return facts;
}

function statOrLstat(syscall: "stat" | "lstat", path: PathLike, options?: StatOptions): Stats | undefined {
  const text = pathText(path);
  try {
    return statsOf(describe(text, syscall === "stat"), options);
  } catch (thrown) {
    if (options?.throwIfNoEntry === false && isFailure(thrown, "ENOENT", "ENOTDIR")) {
      return undefined;
    }
    throw isFailure(thrown) ? systemError(thrown, syscall, text) : thrown;
  }
}

export function statSync(path: PathLike, options?: StatOptions): Stats | undefined {
  return statOrLstat("stat", path, options);
}

export function lstatSync(path: PathLike, options?: StatOptions): Stats | undefined {
  return statOrLstat("lstat", path, options);
}

export function existsSync(path: PathLike): boolean {
  try {
    describe(pathText(path), true);
    return true;
  } catch {
    return false;
  }
}

export function accessSync(given: PathLike, mode: number = constants.F_OK): void {
  atPath("access", given, (path) => {
    const facts = describe(pathText(given), true);
    const takesWrites = facts.kind === "device" || isWritable(path);
    const refusesWriting = mode & constants.W_OK && !takesWrites;
    // The sandbox runs no program.
    const refusesRunning = mode & constants.X_OK && facts.kind !== "folder";
    if (refusesWriting || refusesRunning) {
      throw failure("EACCES");
    }
  });
}

export function readlinkSync(path: PathLike, options?: Options<object>): string | Buffer {
  const target = atPath("readlink", path, (path) => reading(path, (volume) => volume.readLink(path)));
  return encodedName(target, optionsOf(options).encoding);
}

function withoutLinks(path: string, linksFollowed: number): string {
  if (path === "/") {
    return path;
  }
  const parent = withoutLinks(dirname(path), linksFollowed);
  const entry = (parent === "/" ? "" : parent) + path.slice(path.lastIndexOf("/"));
  if (describe(entry, false).kind !== "link") {
    return entry;
  }
  if (linksFollowed === MAX_LINKS_FOLLOWED) {
    throw failure("ELOOP");
  }
  return withoutLinks(resolve(parent, volumeOf(entry).readLink(entry)), linksFollowed + 1);
}

export function realpathSync(path: PathLike, options?: Options<object>): string | Buffer {
  const real = atPath("realpath", pathText(path) || ".", (path) => {
    // This names the whole path if it is out of reach, and the walk would name only its first missing folder.
    describe(path, false);
    return withoutLinks(path, 0);
  });
  return encodedName(real, optionsOf(options).encoding);
}

function setTimes(path: string, follow: boolean, accessed: Time, modified: Time): void {
  volumeToChange(path).setTimes(path, follow, millisecondsOf(accessed), millisecondsOf(modified));
}

export function utimesSync(path: PathLike, accessed: Time, modified: Time): void {
  atPath("utime", path, (path) => setTimes(path, true, accessed, modified));
}

export function lutimesSync(path: PathLike, accessed: Time, modified: Time): void {
  atPath("lutime", path, (path) => setTimes(path, false, accessed, modified));
}

export function futimesSync(fd: number, accessed: Time, modified: Time): void {
  atDescriptor("futime", fd, ({ path }) => setTimes(path, true, accessed, modified));
}

function setPermissions(path: string, mode: string | number): void {
  const isFolder = describe(path, true).kind === "folder";
  // A package does this to a program of its own before it runs it, and it is the running that should be refused.
  if (volumeOf(path) !== packageVolume) {
    (isFolder ? volumeForFolder(path) : volumeToChange(path)).setPermissions(path, permissionsOf(mode));
  }
}

export function chmodSync(path: PathLike, mode: string | number): void {
  atPath("chmod", path, (path) => setPermissions(path, mode));
}

export function fchmodSync(fd: number, mode: string | number): void {
  atDescriptor("fchmod", fd, ({ path }) => setPermissions(path, mode));
}

/** As for any user but root, the only owner that can be set is the one that the file has. */
function setOwner(facts: Facts, user: number, group: number): void {
  const { uid, gid } = statsOf(facts) as unknown as { uid: number; gid: number };
  if (![-1, uid].includes(user) || ![-1, gid].includes(group)) {
    throw failure("EPERM", "The sandbox cannot change a file's owner.");
  }
}

export function chownSync(path: PathLike, user: number, group: number): void {
  atPath("chown", path, (path) => setOwner(describe(path, true), user, group));
}

export function lchownSync(path: PathLike, user: number, group: number): void {
  atPath("lchown", path, (path) => setOwner(describe(path, false), user, group));
}

export function fchownSync(fd: number, user: number, group: number): void {
  atDescriptor("fchown", fd, ({ file }) => setOwner(file.describe(), user, group));
}

function refuseLink(syscall: string, target: PathLike, path: PathLike): never {
  const reason = "The sandbox cannot create links.";
  note(reason);
  throw systemError(failure("EPERM", reason), syscall, pathText(target), pathText(path));
}

export function symlinkSync(target: PathLike, path: PathLike): void {
  refuseLink("symlink", target, path);
}

export function linkSync(target: PathLike, path: PathLike): void {
  refuseLink("link", target, path);
}
