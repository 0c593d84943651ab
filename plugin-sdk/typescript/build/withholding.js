// Decides which of the project's own files must stay out of a plugin, which is made to be handed to others.

import ignore from "ignore";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";

const SECRET_NAMES = [
  /^\.|^env\.(local|dev\w*|prod\w*)$/i,
  /\.(env|key|p12|pfx|jks|keystore|kdbx|ppk|tfstate)$|^id_(rsa|dsa|ecdsa|ed25519)$/i,
  /^(client_)?(secret|credential)s?\b/i,
  /(^|[-_.])(secret|credential|cred|password|token|api[-_]?key|service[-_]?account)s?\.(json|ya?ml|toml|ini|txt)$/i,
];
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY/;

const isSecretName = (name) => SECRET_NAMES.some((pattern) => pattern.test(name));
const relativePath = (from, to) => relative(from, to).replaceAll("\\", "/");

/** The folders whose `.gitignore` applies to the file, from the outermost. Outside a repository that is the project's. */
function foldersAbove(path) {
  const folders = [];
  for (let folder = dirname(resolve(path)); !folders.includes(folder); folder = dirname(folder)) {
    folders.unshift(folder);
    if (existsSync(join(folder, ".git"))) return folders;
  }
  return folders.filter((folder) => folder.startsWith(resolve(".")));
}

function isIgnoredByGit(path) {
  let isIgnored = false;
  for (const folder of foldersAbove(path)) {
    const file = join(folder, ".gitignore");
    if (!existsSync(file)) continue;
    const rules = ignore().add(readFileSync(file, "utf8"));
    // A repository that ignores the whole project says nothing of which of its files are private.
    const project = relativePath(folder, ".");
    if (ignore.isPathValid(project) && rules.ignores(`${project}/`)) continue;
    const { ignored, unignored } = rules.test(relativePath(folder, path));
    if (ignored || unignored) isIgnored = ignored;
  }
  return isIgnored;
}

/** The end of a sentence that says why the file is not bundled, or nothing if it may be. */
export function reasonToWithhold(path) {
  const realPath = relativePath(realpathSync("."), realpathSync(path));
  if (realPath !== path && (realPath.startsWith("../") || isAbsolute(realPath))) {
    return "it is a link that leaves the project. Copy the file here";
  }
  const names = `${path}/${realPath}`.split("/").filter((name) => name !== "..");
  const isFolder = statSync(path).isDirectory();
  if (names.some(isSecretName) || (!isFolder && PRIVATE_KEY.test(readFileSync(path, "latin1")))) {
    return "it may hold a secret. Grant the plugin a secret, a variable or a folder, or else rename the file";
  }
  if (isFolder) return "it is a link to a folder. Copy the folder here";
  if (!path.startsWith("data/") && isIgnoredByGit(path)) {
    return ".gitignore has it, so it may be private. Move it to data/ to have it bundled";
  }
  return undefined;
}
