// Decides which volume a path is in, and whether it may be changed.
//
// What is neither the package's nor granted is in memory. That volume has /tmp and logs, which can be written,
// and the empty folders that lead to the grants, to the home folder and to the working directory.

import { homedir } from "node:os";
import { dirname } from "node:path";
import { mode } from "../mode";
import { note, noteIfFailed, noteIfNamed } from "../notes";
import { canBeGranted, howToGrant, howToGrantAnother, NO_WORKING_FOLDER } from "./advice";
import { GrantedFolder } from "./disk";
import { failure, isFailure } from "./errors";
import { MemoryVolume } from "./memory";
import { isInPackage, PACKAGE_FOLDER, packageVolume } from "./package";
import { type Facts, isWithin, type Kind, type Volume, type WritableVolume } from "./volume";

const TEMPORARY_FOLDER = "/tmp";
/** A project has this one too, which is on the disk. */
const HOSTS_TEMPORARY_FOLDER = "/.tmp";

interface Outside {
  /** The inner folders come before those around them. */
  grants: GrantedFolder[];
  memory: MemoryVolume;
  workingFolder: string;
}

let outside: Outside | undefined;

/** Many servers read only their own files, and so never make the host open their grants. */
function outsideThePackage(): Outside {
  if (!outside) {
    const grants = GrantedFolder.all();
    // What a relative path saved in the host's temporary folder would vanish unnoticed.
    const lasting = grants.filter((grant) => grant.path !== HOSTS_TEMPORARY_FOLDER);
    const workingFolder = (lasting.find((grant) => grant.isWritable) ?? lasting[0])?.path ?? NO_WORKING_FOLDER;
    const memory = new MemoryVolume();
    for (const path of [
      TEMPORARY_FOLDER,
      PACKAGE_FOLDER,
      homedir(),
      workingFolder,
      ...grants.map(({ path }) => path),
    ]) {
      memory.addFolders(path);
    }
    outside = { grants: grants.sort((one, other) => other.path.length - one.path.length), memory, workingFolder };
  }
  return outside;
}

/** Where relative paths start: the first folder that is granted for writing, or else the first that is granted. */
export function firstWorkingFolder(): string {
  return outsideThePackage().workingFolder;
}

export function volumeOf(path: string): Volume {
  if (isWithin(path, PACKAGE_FOLDER)) {
    const isServersLog = !mode.isProject && isLog(path) && !isInPackage(path);
    return isServersLog ? memoryBesideThePackage(path) : packageVolume;
  }
  const { grants, memory } = outsideThePackage();
  return grants.find((grant) => isWithin(path, grant.path)) ?? memory;
}

/** The volume for a log that a server keeps among its own files, with the package's folders that lead to it. */
function memoryBesideThePackage(path: string): MemoryVolume {
  const { memory } = outsideThePackage();
  let folder = dirname(path);
  while (!isInPackage(folder)) {
    folder = dirname(folder);
  }
  memory.addFolders(folder);
  return memory;
}

/** Whether the path is a log, a folder named for logs, or something in such a folder. */
export function isLog(path: string): boolean {
  return /\.log([.-][\d.-]+)?$|\/\.?logs?(\/[^/]+)?$/i.test(path);
}

/**
 * Whether the path is in the instance's memory and may be written there, where the user cannot see it. That is /tmp,
 * and also logs: many servers open one as they start, and no user would grant a folder for it.
 *
 * A project has neither. Its memory ends with the call, and it has the host's temporary folder.
 */
export function isPrivate(path: string): boolean {
  if (mode.isProject) {
    return false;
  }
  return (isWithin(path, TEMPORARY_FOLDER) || isLog(path)) && volumeOf(path) instanceof MemoryVolume;
}

export function isWritable(path: string): boolean {
  const volume = volumeOf(path);
  return volume instanceof GrantedFolder ? volume.isWritable : isPrivate(path);
}

/** The volume in which to change `path`. A refusal advises a grant of `folder`. */
export function volumeToChange(path: string, folder = dirname(path)): WritableVolume {
  const volume = volumeOf(path);
  if (isWritable(path)) {
    return volume as WritableVolume;
  }
  const isOwnFile = volume === packageVolume;
  const advice = isOwnFile
    ? `The package's own files are read-only, so no grant alone will help. Grant another folder, and point the server to it with the variable (--env) or the argument that its README names.\n${howToGrantAnother()}`
    : howToGrant("write", folder);
  // A server may hide the error, and the user must still learn that nothing was saved.
  note(`The sandbox did not let the server write ${path}.\n${advice}`.trimEnd());
  throw failure(isOwnFile ? "EROFS" : "EACCES", advice.trimEnd());
}

/**
 * The volume in which to make a folder, or to set its mode. Many servers make their hidden folders as they start, and
 * may never save anything there. So those are made in memory, and it is the first file in one that is refused.
 */
export function volumeForFolder(path: string): WritableVolume {
  const volume = volumeOf(path);
  const isServersOwn = path.startsWith(`${homedir()}/.`) || isWithin(path, NO_WORKING_FOLDER);
  return isServersOwn && volume instanceof MemoryVolume ? volume : volumeToChange(path, path);
}

/** Runs an operation that reads `path`. If it is missing for want of a grant, a call that then fails says so. */
export function reading<T>(path: string, operation: (volume: Volume) => T): T {
  const volume = volumeOf(path);
  try {
    return operation(volume);
  } catch (thrown) {
    if (volume instanceof MemoryVolume && isFailure(thrown, "ENOENT")) {
      noteMissingGrant(path);
    }
    throw thrown;
  }
}

export function listFolder(path: string): [string, Kind][] {
  const entries = reading(path, (volume) => volume.list(path));
  if (volumeOf(path) instanceof MemoryVolume && !isPrivate(path)) {
    const advice = howToGrant("read", path);
    // Nearly any text has a slash in it, so the root counts only as a whole argument.
    const name = path === "/" ? '"/"' : path;
    noteIfNamed(name, `${path} is not granted, so the server does not see what is in it.\n${advice}`.trimEnd());
  }
  return entries;
}

function noteMissingGrant(path: string): void {
  // Servers look for hidden files, settings and the system's files as a matter of course, and do without them.
  if (/\/\.|\.config\.\w+$|^\/(etc|usr|run|var\/run|bin|lib)(\/|$)/.test(path)) {
    return;
  }
  // Some libraries ask for a file of their own in other letters, to learn whether case matters.
  if (isWithin(path.toLowerCase(), PACKAGE_FOLDER)) {
    return;
  }
  if (/\/(chrome|chromium|firefox|msedge)$/.test(path)) {
    noteIfFailed("The sandbox cannot start a browser, whatever is granted.");
    return;
  }
  const looksLikeFile = /\.\w+$/.test(path);
  const folder = looksLikeFile ? dirname(path) : path;
  if (canBeGranted(folder)) {
    const advice = howToGrant("read", folder);
    noteIfFailed(`The server looked for ${path}, which is in no granted folder.\n${advice}`.trimEnd());
  }
}

/** Describes what is at a path, if anything is. */
export function factsIfPresent(path: string, follow: boolean): Facts | undefined {
  try {
    return volumeOf(path).describe(path, follow);
  } catch (thrown) {
    if (isFailure(thrown, "ENOENT", "ENOTDIR")) {
      return undefined;
    }
    throw thrown;
  }
}
