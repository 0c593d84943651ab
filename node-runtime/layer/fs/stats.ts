// `fs.Stats` and `fs.Dirent`.

import { constants } from "./constants";
import type { Facts, Kind } from "./volume";

const TYPE_BITS: Record<Kind, number> = {
  file: constants.S_IFREG,
  folder: constants.S_IFDIR,
  link: constants.S_IFLNK,
  device: constants.S_IFCHR,
  disk: constants.S_IFBLK,
  socket: constants.S_IFSOCK,
  pipe: constants.S_IFIFO,
};

const BLOCK_BYTES = 4096;

abstract class Typed {
  protected abstract hasKind(kind: Kind): boolean;

  isFile(): boolean {
    return this.hasKind("file");
  }

  isDirectory(): boolean {
    return this.hasKind("folder");
  }

  isSymbolicLink(): boolean {
    return this.hasKind("link");
  }

  isCharacterDevice(): boolean {
    return this.hasKind("device");
  }

  isBlockDevice(): boolean {
    return this.hasKind("disk");
  }

  isSocket(): boolean {
    return this.hasKind("socket");
  }

  isFIFO(): boolean {
    return this.hasKind("pipe");
  }
}

export class Stats extends Typed {
  declare mode: number | bigint;
  declare size: number | bigint;
  declare atimeMs: number | bigint;
  declare mtimeMs: number | bigint;

  protected hasKind(kind: Kind): boolean {
    return (Number(this.mode) & constants.S_IFMT) === TYPE_BITS[kind];
  }
}

const TIMES = ["atime", "mtime", "ctime", "birthtime"];

// As in Node, each `Date` is made when it is first read.
for (const name of TIMES) {
  const keep = (stats: object, value: unknown) =>
    Object.defineProperty(stats, name, { value, writable: true, enumerable: true, configurable: true });
  Object.defineProperty(Stats.prototype, name, {
    enumerable: true,
    configurable: true,
    get() {
      const date = new Date(Math.round(Number(this[`${name}Ms`])));
      keep(this, date);
      return date;
    },
    set(value) {
      keep(this, value);
    },
  });
}

/** WASI tells neither a file's permissions, its owner nor when it was made, so those are the usual ones. */
export function statsOf(facts: Facts, options?: { bigint?: boolean }): Stats {
  const numbers: Record<string, number> = {
    dev: 1,
    mode: TYPE_BITS[facts.kind] | (facts.permissions ?? (facts.kind === "folder" ? 0o755 : 0o644)),
    nlink: facts.links,
    uid: process.getuid?.() ?? 0,
    gid: process.getgid?.() ?? 0,
    rdev: 0,
    blksize: BLOCK_BYTES,
    ino: facts.identity,
    size: facts.size,
    blocks: Math.ceil(facts.size / BLOCK_BYTES) * (BLOCK_BYTES / 512),
    atimeMs: facts.accessed,
    mtimeMs: facts.modified,
    ctimeMs: facts.changed,
    birthtimeMs: facts.changed,
  };
  if (!options?.bigint) {
    return Object.assign(new Stats(), numbers);
  }
  const bigints: Record<string, bigint> = {};
  for (const [name, value] of Object.entries(numbers)) {
    bigints[name] = BigInt(Math.floor(value));
  }
  for (const name of TIMES) {
    bigints[`${name}Ns`] = BigInt(Math.round(numbers[`${name}Ms`] * 1000)) * 1000n;
  }
  return Object.assign(new Stats(), bigints);
}

export class Dirent extends Typed {
  readonly #kind: Kind;
  path: string;

  constructor(
    public name: string | Buffer,
    kind: Kind,
    public parentPath: string,
  ) {
    super();
    this.#kind = kind;
    this.path = parentPath;
  }

  protected hasKind(kind: Kind): boolean {
    return this.#kind === kind;
  }
}
