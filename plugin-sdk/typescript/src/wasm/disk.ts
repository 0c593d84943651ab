// The SDK's `files`, straight on the runtime's functions. `node:fs` would take longer to load than most calls do.

import { ToolError } from "../errors.ts";
import { TEMPORARY_FOLDER, type Host } from "../host.ts";
import { runtime } from "./runtime.ts";

type Grant = [path: string, isWritable: boolean, handle: number];

const native = runtime.native<{
  grants(): Grant[];
  open(folder: number, path: string, flags: number): number;
  close(file: number): void;
  read(file: number, target: Uint8Array, position: number): number;
  write(file: number, source: Uint8Array, position: number): void;
  describe(folder: number, path: string, follow: boolean): { kind: string };
  describeOpen(file: number): { size: number };
  list(folder: number, path: string): [name: string, kind: string][];
  makeFolder(folder: number, path: string): void;
  removeFolder(folder: number, path: string): void;
  removeFile(folder: number, path: string): void;
  rename(folder: number, path: string, newFolder: number, newPath: string): void;
}>("disk");

/** Linux's flags for `open`. */
const TO_READ = 0;
const TO_REPLACE = 0o1101;

/** An error's `code` is WASI's name for the failure. */
const CODES: Record<string, string | undefined> = {
  EACCES: "access",
  EBADF: "bad-descriptor",
  EEXIST: "exist",
  EINVAL: "invalid",
  EISDIR: "is-directory",
  ELOOP: "loop",
  ENAMETOOLONG: "name-too-long",
  ENOENT: "no-entry",
  ENOSPC: "insufficient-space",
  ENOTDIR: "not-directory",
  ENOTEMPTY: "not-empty",
  EPERM: "not-permitted",
  EROFS: "read-only",
  EXDEV: "cross-device",
};

let grants: Grant[] | undefined;

/** The inner folders come before those around them. */
function granted(): Grant[] {
  grants ??= native.grants().sort(([one], [other]) => other.length - one.length);
  return grants;
}

function folders(): string[] {
  return granted()
    .map(([path]) => path)
    .filter((path) => path !== TEMPORARY_FOLDER);
}

/** Runs `work` with the granted folder that `path` is in, and the rest of the path. */
function at<T>(path: string, work: (folder: number, rest: string) => T): T {
  const found = granted().find(([folder]) => `${path}/`.startsWith(folder.replace(/\/?$/, "/")));
  if (!found) {
    throw new ToolError(`${path} is in no granted folder\nGranted folders: ${folders().join(", ") || "none"}`);
  }
  const [folder, , handle] = found;
  // A name cannot have half of a surrogate pair.
  const rest = path.slice(folder.length).replace(/\p{Surrogate}/gu, "\ufffd");
  try {
    return work(handle, rest.replace(/^\/+/, "") || ".");
  } catch (thrown) {
    const { failure } = thrown as { failure?: string };
    if (failure === undefined) throw thrown;
    const code = CODES[failure] ?? "io";
    throw Object.assign(new ToolError(`${path}: ${code}`), { code });
  }
}

function opened<T>(path: string, flags: number, work: (file: number) => T): T {
  return at(path, (folder, rest) => {
    const file = native.open(folder, rest, flags);
    try {
      return work(file);
    } finally {
      native.close(file);
    }
  });
}

/** A file may grow while it is read, so the array has room for more than its size. */
function readToEnd(file: number): Uint8Array {
  for (let room = native.describeOpen(file).size + 1; ; room *= 2) {
    const bytes = new Uint8Array(room);
    const size = native.read(file, bytes, 0);
    if (size < room) return bytes.slice(0, size);
  }
}

function remove(folder: number, path: string): void {
  if (native.describe(folder, path, false).kind === "folder") {
    native.removeFolder(folder, path);
  } else {
    native.removeFile(folder, path);
  }
}

export const disk: Partial<Host> = {
  folders,
  read: (path) => opened(path, TO_READ, readToEnd),
  write: (path, data) => opened(path, TO_REPLACE, (file) => native.write(file, data, 0)),
  list: (path) => at(path, native.list).map(([name, kind]) => ({ name, isFolder: kind === "folder" })),
  makeFolder: (path) => at(path, native.makeFolder),
  remove: (path) => at(path, remove),
  rename: (from, to) => at(from, (folder, rest) => at(to, (target, name) => native.rename(folder, rest, target, name))),
};
