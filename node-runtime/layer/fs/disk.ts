// The granted folders, which are the only real files that a server can reach.

import { native } from "../native";
import { note } from "../notes";
import { failure, isFailure } from "./errors";
import type { Facts, Kind, OpenFile, WritableVolume } from "./volume";

/** See src/native/disk.rs. */
interface NativeDisk {
  grants(): [path: string, isWritable: boolean, handle: number][];
  open(folder: number, path: string, flags: number): number;
  close(file: number): void;
  read(file: number, target: Uint8Array, position: number): number;
  write(file: number, source: Uint8Array, position: number): void;
  append(file: number, source: Uint8Array): void;
  setSize(file: number, size: number): void;
  sync(file: number): void;
  describe(folder: number, path: string, follow: boolean): Facts;
  describeOpen(file: number): Facts;
  setTimes(folder: number, path: string, follow: boolean, accessed: number, modified: number): void;
  list(folder: number, path: string): [string, Kind][];
  makeFolder(folder: number, path: string): void;
  removeFolder(folder: number, path: string): void;
  removeFile(folder: number, path: string): void;
  rename(folder: number, path: string, newFolder: number, newPath: string): void;
  readLink(folder: number, path: string): string;
}

const disk = native<NativeDisk>("disk");

const WHY_NOT_PERMITTED =
  "The sandbox does not open protected or special files, nor follow a symlink that is absolute or leaves its granted folder.";

let hasNotedPermissions = false;

class DiskFile implements OpenFile {
  constructor(private readonly handle: number) {}

  read(target: Uint8Array, position: number): number {
    try {
      return disk.read(this.handle, target, position);
    } catch (thrown) {
      // WASI opens a folder as it does a file, and then calls it a bad descriptor.
      throw this.describe().kind === "folder" ? failure("EISDIR") : thrown;
    }
  }

  write(source: Uint8Array, position: number): void {
    disk.write(this.handle, source, position);
  }

  append(source: Uint8Array): void {
    disk.append(this.handle, source);
  }

  setSize(size: number): void {
    disk.setSize(this.handle, size);
  }

  describe(): Facts {
    return disk.describeOpen(this.handle);
  }

  sync(): void {
    disk.sync(this.handle);
  }

  close(): void {
    disk.close(this.handle);
  }
}

export class GrantedFolder implements WritableVolume {
  constructor(
    readonly path: string,
    readonly isWritable: boolean,
    private readonly handle: number,
  ) {}

  /** Every granted folder, in the order of the config. */
  static all(): GrantedFolder[] {
    return disk.grants().map(([path, isWritable, handle]) => new GrantedFolder(path, isWritable, handle));
  }

  private relative(path: string): string {
    return path.slice(this.path === "/" ? 1 : this.path.length + 1) || ".";
  }

  /** Runs an operation that may follow symlinks, and explains the refusal that the sandbox gives for some of them. */
  private explained<T>(operation: () => T): T {
    try {
      return operation();
    } catch (thrown) {
      throw isFailure(thrown, "EPERM") ? failure("EPERM", WHY_NOT_PERMITTED) : thrown;
    }
  }

  describe(path: string, follow: boolean): Facts {
    return this.explained(() => disk.describe(this.handle, this.relative(path), follow));
  }

  list(path: string): [string, Kind][] {
    return this.explained(() => disk.list(this.handle, this.relative(path)));
  }

  readLink(path: string): string {
    return this.explained(() => disk.readLink(this.handle, this.relative(path)));
  }

  open(path: string, flags: number): OpenFile {
    return new DiskFile(this.explained(() => disk.open(this.handle, this.relative(path), flags)));
  }

  makeFolder(path: string): void {
    disk.makeFolder(this.handle, this.relative(path));
  }

  removeFolder(path: string): void {
    if (path === this.path) {
      throw failure("EBUSY", "A granted folder cannot itself be removed.");
    }
    disk.removeFolder(this.handle, this.relative(path));
  }

  removeFile(path: string): void {
    disk.removeFile(this.handle, this.relative(path));
  }

  rename(path: string, destination: WritableVolume, newPath: string): void {
    if (!(destination instanceof GrantedFolder)) {
      throw failure("EXDEV");
    }
    disk.rename(this.handle, this.relative(path), destination.handle, destination.relative(newPath));
  }

  setTimes(path: string, follow: boolean, accessed: number, modified: number): void {
    disk.setTimes(this.handle, this.relative(path), follow, accessed, modified);
  }

  /** WASI has no permissions. To fail would stop every server that keeps a private file, so the user is told. */
  setPermissions(path: string, permissions: number): void {
    const usual = this.describe(path, true).kind === "folder" ? [0o755, 0o775, 0o777] : [0o644, 0o664, 0o666];
    if (!usual.includes(permissions) && !hasNotedPermissions) {
      hasNotedPermissions = true;
      note(`The sandbox cannot set permissions, so ${path} was not given the mode ${permissions.toString(8)}.`);
    }
  }
}
