// `fs.cp`, which copies a folder with all that it holds.

import type { PathLike } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { withCode } from "../argument-errors";
import { pathText } from "./arguments";
import { copyFileSync } from "./contents";
import { mkdirSync, readdirSync } from "./folders";
import { lstatSync, readlinkSync, statSync, symlinkSync, utimesSync } from "./metadata";
import { isWithin } from "./volume";

export interface CopyOptions {
  dereference?: boolean;
  errorOnExist?: boolean;
  filter?(source: string, destination: string): boolean | Promise<boolean>;
  force?: boolean;
  mode?: number;
  preserveTimestamps?: boolean;
  recursive?: boolean;
}

function refusal(code: string, message: string): Error {
  return withCode(new Error(message), `ERR_FS_${code}`);
}

/** Yields what the filter says of each entry, and is sent that back once it is known, since it may be a promise. */
function* copy(from: string, to: string, options: CopyOptions): Generator<boolean | Promise<boolean>, void, boolean> {
  if (options.filter && !(yield options.filter(from, to))) {
    return;
  }
  const describe = options.dereference ? statSync : lstatSync;
  const source = describe(from)!;
  const existing = describe(to, { throwIfNoEntry: false });
  if (isWithin(resolve(to), resolve(from))) {
    throw refusal("CP_EINVAL", `Cannot copy ${from} to itself, or to a subdirectory of itself: ${to}`);
  }
  if (existing && existing.isDirectory() !== source.isDirectory()) {
    const code = source.isDirectory() ? "CP_DIR_TO_NON_DIR" : "CP_NON_DIR_TO_DIR";
    throw refusal(code, `Cannot overwrite ${to} with ${from}, since only one of them is a directory`);
  }
  if (source.isDirectory()) {
    if (!options.recursive) {
      throw refusal("EISDIR", `Recursive option not enabled, cannot copy a directory: ${from}`);
    }
    mkdirSync(to, { recursive: true });
    for (const name of readdirSync(from) as string[]) {
      yield* copy(join(from, name), join(to, name), options);
    }
  } else if (source.isSymbolicLink()) {
    symlinkSync(readlinkSync(from), to);
  } else if (!existing || options.force !== false) {
    mkdirSync(dirname(to), { recursive: true });
    copyFileSync(from, to, options.mode);
    if (options.preserveTimestamps) {
      utimesSync(to, Number(source.atimeMs) / 1000, Number(source.mtimeMs) / 1000);
    }
  } else if (options.errorOnExist) {
    throw refusal("CP_EEXIST", `Target already exists: cp returned EEXIST (${to} already exists) ${to}`);
  }
}

export function cpSync(source: PathLike, destination: PathLike, options: CopyOptions = {}): void {
  const steps = copy(pathText(source, "src"), pathText(destination, "dest"), options);
  let step = steps.next();
  while (!step.done) {
    step = steps.next(Boolean(step.value));
  }
}

export async function cp(source: PathLike, destination: PathLike, options: CopyOptions = {}): Promise<void> {
  const steps = copy(pathText(source, "src"), pathText(destination, "dest"), options);
  let step = steps.next();
  while (!step.done) {
    step = steps.next(await step.value);
  }
}
