// The operations that have a synchronous form, one with a callback and one with a promise, by Node's names.

import * as contents from "./contents";
import * as descriptors from "./descriptors";
import * as folders from "./folders";
import * as metadata from "./metadata";

export const pathOperations = {
  access: metadata.accessSync,
  appendFile: contents.appendFileSync,
  chmod: metadata.chmodSync,
  chown: metadata.chownSync,
  copyFile: contents.copyFileSync,
  lchown: metadata.lchownSync,
  link: metadata.linkSync,
  lstat: metadata.lstatSync,
  lutimes: metadata.lutimesSync,
  mkdir: folders.mkdirSync,
  mkdtemp: folders.mkdtempSync,
  open: descriptors.openSync,
  opendir: (...args: Parameters<typeof import("./dir").opendirSync>) =>
    (require("./dir") as typeof import("./dir")).opendirSync(...args),
  readdir: folders.readdirSync,
  readFile: contents.readFileSync,
  readlink: metadata.readlinkSync,
  realpath: metadata.realpathSync,
  rename: folders.renameSync,
  rm: folders.rmSync,
  rmdir: folders.rmdirSync,
  stat: metadata.statSync,
  symlink: metadata.symlinkSync,
  truncate: contents.truncateSync,
  unlink: folders.unlinkSync,
  utimes: metadata.utimesSync,
  writeFile: contents.writeFileSync,
};

export const descriptorOperations = {
  close: descriptors.closeSync,
  fchmod: metadata.fchmodSync,
  fchown: metadata.fchownSync,
  fdatasync: descriptors.fdatasyncSync,
  fstat: descriptors.fstatSync,
  fsync: descriptors.fsyncSync,
  ftruncate: descriptors.ftruncateSync,
  futimes: metadata.futimesSync,
};
