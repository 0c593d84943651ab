// Puts the host's interfaces behind `host`.

import * as context from "toolbay:plugin/context@0.1.0";
import { getAll } from "wasi:config/store@0.2.0-rc.1";
import { getDirectories, type Descriptor } from "wasi:filesystem/preopens@0.2.12";
import { Cas, swap } from "wasi:keyvalue/atomics@0.2.0-draft2";
import { open, type Bucket } from "wasi:keyvalue/store@0.2.0-draft2";
import { ToolError } from "../errors.ts";
import { host, type Host, TEMPORARY_FOLDER } from "../host.ts";

/** The bindings throw a WIT error as this. */
type Thrown<T> = { payload?: T };

const encode = (text: string) => new TextEncoder().encode(text);
const decode = (bytes?: Uint8Array) => bytes && new TextDecoder().decode(bytes);

/** Handles count towards a limit, and the collector may not free one in time. */
function dispose(resource: object): void {
  (resource as Record<symbol, () => void>)[(Symbol as { dispose?: symbol }).dispose ?? Symbol.for("dispose")]?.();
}

function using<R extends object, T>(resource: R, work: (resource: R) => T): T {
  try {
    return work(resource);
  } finally {
    dispose(resource);
  }
}

let bucket: Bucket | undefined;

function stored<T>(work: (bucket: Bucket) => T): T {
  try {
    return work((bucket ??= open("default")));
  } catch (error) {
    const { payload } = error as Thrown<{ val?: string | { val?: string } }>;
    if (!payload) throw error;
    throw new ToolError((typeof payload.val === "object" ? payload.val.val : payload.val) ?? "storage is not granted");
  }
}

function update(bucket: Bucket, key: string, change: (value?: string) => string): void {
  for (let cas = Cas.new(bucket, key); ;) {
    let value;
    try {
      value = encode(change(decode(cas.current())));
    } catch (error) {
      dispose(cas);
      throw error;
    }
    try {
      return swap(cas, value);
    } catch (error) {
      const { payload } = error as Thrown<{ tag: string; val: Cas }>;
      if (payload?.tag !== "cas-failed") throw error;
      cas = payload.val;
    }
  }
}

let folders: [Descriptor, string][] | undefined;
const granted = () => (folders ??= getDirectories().sort((a, b) => b[1].length - a[1].length));

function at<T>(path: string, work: (folder: Descriptor, rest: string) => T): T {
  const found = granted().find(([, folder]) => `${path}/`.startsWith(folder.replace(/\/?$/, "/")));
  if (!found)
    throw new ToolError(`${path} is in no granted folder\nGranted folders: ${host.folders().join(", ") || "none"}`);
  try {
    return work(found[0], path.slice(found[1].length).replace(/^\/+/, "") || ".");
  } catch (error) {
    const code = (error as Thrown<string>).payload;
    throw code ? Object.assign(new ToolError(`${path}: ${code}`), { code }) : error;
  }
}

function opened<T>(path: string, how: Record<string, boolean>, work: (file: Descriptor) => T): T {
  return at(path, (folder, rest) =>
    using(folder.openAt({ symlinkFollow: true }, rest, how, how.create ? { write: true } : { read: true }), work),
  );
}

function read(file: Descriptor): Uint8Array {
  const chunks = [];
  let size = 0;
  for (let ended = false; !ended;) {
    const [chunk, end] = file.read(1n << 20n, BigInt(size));
    chunks.push([size, chunk] as const);
    [size, ended] = [size + chunk.length, end];
  }
  const whole = new Uint8Array(size);
  for (const [offset, chunk] of chunks) whole.set(chunk, offset);
  return whole;
}

/** Gives the function that each instance runs first, for what does not exist during the build. */
export function prepare(): () => void {
  const connected: Omit<Host, keyof typeof context> = {
    get: (key) => stored((bucket) => decode(bucket.get(key))),
    set: (key, value) => stored((bucket) => bucket.set(key, encode(value))),
    delete: (key) => stored((bucket) => bucket.delete(key)),
    update: (key, change) => stored((bucket) => update(bucket, key, change)),
    keys: () =>
      stored((bucket) => {
        const pages = [bucket.listKeys(undefined)];
        for (let cursor; (cursor = pages[pages.length - 1].cursor) !== undefined;) pages.push(bucket.listKeys(cursor));
        return pages.flatMap((page) => page.keys);
      }),
    folders: () =>
      granted()
        .map(([, path]) => path)
        .filter((path) => path !== TEMPORARY_FOLDER),
    read: (path) => opened(path, {}, read),
    write: (path, data) =>
      opened(path, { create: true, truncate: true }, (file) => {
        for (let done = 0; done < data.length;)
          done += Number(file.write(data.slice(done, done + (1 << 20)), BigInt(done)));
      }),
    list: (path) =>
      opened(path, { directory: true }, (folder) =>
        using(folder.readDirectory(), (entries) => {
          const found = [];
          for (let entry; (entry = entries.readDirectoryEntry());)
            found.push({ name: entry.name, isFolder: entry.type === "directory" });
          return found;
        }),
      ),
    makeFolder: (path) => at(path, (folder, rest) => folder.createDirectoryAt(rest)),
    remove: (path) =>
      at(path, (folder, rest) =>
        folder.statAt({}, rest).type === "directory" ? folder.removeDirectoryAt(rest) : folder.unlinkFileAt(rest),
      ),
    rename: (from, to) => at(from, (folder, rest) => at(to, (target, name) => folder.renameAt(rest, target, name))),
  };
  Object.assign(host, connected);
  const { env } = (globalThis as unknown as { process: { env: Record<string, string> } }).process;
  return () => {
    Object.assign(host, context);
    for (const [name, value] of getAll()) env[name] = value;
  };
}
