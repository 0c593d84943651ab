// What `node:fs` needs of each place that holds files. Paths are absolute and normalized, and a method that fails
// throws a `Failure`.

import { constants } from "./constants";

export type Kind = "file" | "folder" | "link" | "device" | "disk" | "socket" | "pipe";

export interface Facts {
  kind: Kind;
  size: number;
  links: number;
  /** A number that no other file of the volume has. */
  identity: number;
  /** The times are in milliseconds since 1970. */
  accessed: number;
  modified: number;
  changed: number;
  /** The permission bits, where the volume knows them. */
  permissions?: number;
}

export interface OpenFile {
  /** Fills `target`, or as much of it as the file has, and returns how many bytes that was. */
  read(target: Uint8Array, position: number): number;
  write(source: Uint8Array, position: number): void;
  append(source: Uint8Array): void;
  setSize(size: number): void;
  describe(): Facts;
  sync(): void;
  close(): void;
}

export interface Volume {
  describe(path: string, follow: boolean): Facts;
  list(path: string): [name: string, kind: Kind][];
  readLink(path: string): string;
  open(path: string, flags: number): OpenFile;
}

/** A volume's own methods never ask whether a change is allowed. `places.ts` has settled that before they run. */
export interface WritableVolume extends Volume {
  makeFolder(path: string): void;
  removeFolder(path: string): void;
  removeFile(path: string): void;
  /** Fails with EXDEV if `destination` is a volume of another kind. */
  rename(path: string, destination: WritableVolume, newPath: string): void;
  setTimes(path: string, follow: boolean, accessed: number, modified: number): void;
  setPermissions(path: string, permissions: number): void;
}

export function opensForWriting(flags: number): boolean {
  return (flags & (constants.O_WRONLY | constants.O_RDWR)) !== 0;
}

/** Whether `path` is `folder`, or is inside it. */
export function isWithin(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");
}
