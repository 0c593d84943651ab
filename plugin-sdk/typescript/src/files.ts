import { host, TEMPORARY_FOLDER } from "./host.ts";

/** Files in the granted folders and the temporary one, by absolute path. */
export const files = {
  granted: (): string[] => host.folders(),
  /** A folder that needs no grant. Only this instance can see it, and it is deleted with the instance. */
  temporary: TEMPORARY_FOLDER,
  read: (path: string): Uint8Array => host.read(path),
  readText: (path: string): string => new TextDecoder().decode(host.read(path)),
  write: (path: string, data: string | Uint8Array): void =>
    host.write(path, typeof data === "string" ? new TextEncoder().encode(data) : data),
  list: (path: string): { name: string; isFolder: boolean }[] => host.list(path),
  makeFolder: (path: string): void => host.makeFolder(path),
  /** Removes a file or an empty folder. */
  remove: (path: string): void => host.remove(path),
  rename: (from: string, to: string): void => host.rename(from, to),
};
