// Files and folders in the instance's memory.

import { constants } from "./constants";
import { failure } from "./errors";
import { type Facts, isWithin, type Kind, type OpenFile, opensForWriting, type WritableVolume } from "./volume";

let lastIdentity = 0;

/** A file or a folder. It also serves as the open file, since it lives for as long as anything refers to it. */
export class MemoryEntry implements OpenFile {
  /** The contents, and then room to grow, which is all zeros. */
  private bytes: Uint8Array;
  private size: number;
  private readonly identity = ++lastIdentity;
  readonly children = new Map<string, MemoryEntry>();
  accessed: number;
  modified: number;
  permissions?: number;
  /** An append that would take the file past this size empties it first. */
  limit = Infinity;

  constructor(
    readonly kind: Kind,
    contents: Uint8Array = new Uint8Array(0),
    madeAt = Date.now(),
  ) {
    this.accessed = madeAt;
    this.modified = madeAt;
    this.bytes = contents;
    this.size = contents.length;
  }

  read(target: Uint8Array, position: number): number {
    if (this.kind === "folder") {
      throw failure("EISDIR");
    }
    const part = this.bytes.subarray(position, Math.min(this.size, position + target.length));
    target.set(part);
    return part.length;
  }

  write(source: Uint8Array, position: number): void {
    this.setSize(Math.max(this.size, position + source.length));
    this.bytes.set(source, position);
  }

  append(source: Uint8Array): void {
    if (this.size + source.length > this.limit) {
      this.setSize(0);
    }
    this.write(source, this.size);
  }

  setSize(size: number): void {
    if (size < this.size) {
      this.bytes = this.bytes.slice(0, size);
    } else if (size > this.bytes.length) {
      this.grow(Math.max(size, Math.floor(this.bytes.length * 1.5)));
    }
    this.size = size;
    this.modified = Date.now();
  }

  private grow(capacity: number): void {
    let larger;
    try {
      larger = new Uint8Array(capacity);
    } catch {
      throw failure("ENOSPC", "The sandbox keeps /tmp in the plugin's memory, which has no room for this.");
    }
    larger.set(this.bytes);
    this.bytes = larger;
  }

  describe(): Facts {
    const { kind, size, identity, accessed, modified, permissions } = this;
    return { kind, size, links: 1, identity, accessed, modified, changed: modified, permissions };
  }

  sync(): void {}

  close(): void {}
}

export class MemoryVolume implements WritableVolume {
  private readonly root = new MemoryEntry("folder");

  /** Makes a folder, and those above it. */
  addFolders(path: string): void {
    let folder = this.root;
    for (const name of namesIn(path)) {
      const child = folder.children.get(name) ?? new MemoryEntry("folder");
      folder.children.set(name, child);
      folder = child;
    }
  }

  private find(path: string): MemoryEntry {
    let entry = this.root;
    for (const name of namesIn(path)) {
      const child = entry.children.get(name);
      if (!child) {
        throw failure(entry.kind === "folder" ? "ENOENT" : "ENOTDIR");
      }
      entry = child;
    }
    return entry;
  }

  private findFolder(path: string): MemoryEntry {
    const entry = this.find(path);
    if (entry.kind !== "folder") {
      throw failure("ENOTDIR");
    }
    return entry;
  }

  /** The entries of the folder that a path is in, and the path's name among them. */
  private placeOf(path: string): [Map<string, MemoryEntry>, string] {
    const slash = path.lastIndexOf("/");
    return [this.findFolder(path.slice(0, slash)).children, path.slice(slash + 1)];
  }

  describe(path: string): Facts {
    return this.find(path).describe();
  }

  list(path: string): [string, Kind][] {
    return Array.from(this.findFolder(path).children, ([name, entry]) => [name, entry.kind]);
  }

  readLink(path: string): string {
    this.find(path);
    throw failure("EINVAL");
  }

  open(path: string, flags: number): OpenFile {
    if (flags & constants.O_CREAT) {
      const [siblings, name] = this.placeOf(path);
      if (!siblings.has(name)) {
        siblings.set(name, new MemoryEntry("file"));
      } else if (flags & constants.O_EXCL) {
        throw failure("EEXIST");
      }
    }
    const entry = flags & constants.O_DIRECTORY ? this.findFolder(path) : this.find(path);
    if (entry.kind === "folder" && opensForWriting(flags)) {
      throw failure("EISDIR");
    }
    if (flags & constants.O_TRUNC) {
      entry.setSize(0);
    }
    return entry;
  }

  makeFolder(path: string): void {
    const [siblings, name] = this.placeOf(path);
    if (siblings.has(name)) {
      throw failure("EEXIST");
    }
    siblings.set(name, new MemoryEntry("folder"));
  }

  removeFolder(path: string): void {
    if (this.findFolder(path).children.size > 0) {
      throw failure("ENOTEMPTY");
    }
    const [siblings, name] = this.placeOf(path);
    siblings.delete(name);
  }

  removeFile(path: string): void {
    if (this.find(path).kind === "folder") {
      throw failure("EISDIR");
    }
    const [siblings, name] = this.placeOf(path);
    siblings.delete(name);
  }

  rename(path: string, destination: WritableVolume, newPath: string): void {
    const entry = this.find(path);
    if (destination !== this) {
      throw failure("EXDEV");
    }
    if (path === newPath) {
      return;
    }
    const [newSiblings, newName] = this.placeOf(newPath);
    if (isWithin(newPath, path)) {
      throw failure("EINVAL");
    }
    if (newSiblings.has(newName)) {
      if (entry.kind === "folder") {
        this.removeFolder(newPath);
      } else {
        this.removeFile(newPath);
      }
    }
    const [siblings, name] = this.placeOf(path);
    siblings.delete(name);
    newSiblings.set(newName, entry);
  }

  setTimes(path: string, _follow: boolean, accessed: number, modified: number): void {
    Object.assign(this.find(path), { accessed, modified });
  }

  setPermissions(path: string, permissions: number): void {
    this.find(path).permissions = permissions;
  }
}

function namesIn(path: string): string[] {
  return path.split("/").filter((name) => name !== "");
}
