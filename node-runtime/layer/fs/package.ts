// The package's own files, which are part of the plugin and never change.

import { mode } from "../mode";
import { native } from "../native";
import { failure } from "./errors";
import { MemoryEntry } from "./memory";
import type { Facts, Kind, OpenFile, Volume } from "./volume";

export const PACKAGE_FOLDER = "/toolbay";

/** See src/native/package_files.rs. */
interface NativePackageFiles {
  /** A folder's is negative. */
  size(path: string): number | undefined;
  read(path: string): Uint8Array | undefined;
  children(path: string): string[];
}

const files = native<NativePackageFiles>("package_files");

/** The time that npm gives every file in a tarball. */
const PACKED_AT = Date.UTC(1985, 9, 26, 8, 15);

const HOW_TO_BUNDLE =
  "A plugin has only the files that its source names in a path, and those in its data folder. Move the file to data/.";

const identities = new Map<string, number>();

export function isInPackage(path: string): boolean {
  return files.size(path) !== undefined;
}

function describe(path: string): Facts {
  const size = files.size(path);
  if (size === undefined) {
    throw failure("ENOENT", mode.isProject ? HOW_TO_BUNDLE : undefined);
  }
  const identity = identities.get(path) ?? identities.size + 2 ** 32;
  identities.set(path, identity);
  const times = { accessed: PACKED_AT, modified: PACKED_AT, changed: PACKED_AT };
  return { kind: size < 0 ? "folder" : "file", size: Math.max(size, 0), links: 1, identity, ...times };
}

export const packageVolume: Volume = {
  describe,

  list(path: string): [string, Kind][] {
    if (describe(path).kind !== "folder") {
      throw failure("ENOTDIR");
    }
    return files.children(path).map((name) => [name, describe(`${path}/${name}`).kind]);
  },

  readLink(path: string): string {
    describe(path);
    throw failure("EINVAL");
  },

  open(path: string): OpenFile {
    const facts = describe(path);
    const file = new MemoryEntry(facts.kind, files.read(path), PACKED_AT);
    file.describe = () => facts;
    return file;
  },
};
