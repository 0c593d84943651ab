// Chooses the files that travel with the code, for a source file that reads one beside itself.
//
// The whole project would include its secrets. So a file is taken only if a statement that builds a path names it or
// its folder, or if it is in `data/`.

import ignore from "ignore";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, posix, relative } from "node:path";
import { isOwn, pathInPlugin } from "./sources.js";

const OWN_LOCATION = /\bimport\.meta\.(url|dirname|filename|resolve)\b|\b__(dirname|filename)\b/;
/** From a word that builds a path to the end of its statement. */
const PATH_EXPRESSION =
  /\b(join|resolve|URL|require|read\w*|import\.meta|__dirname|__filename)\b(?:[^;\n]|(?<=[(,+]\s*)\n){0,400}/g;
/** A string, or a fixed part of a template. The group is there if a variable part follows. */
const FIXED_TEXT = /(?<=["'`}])[^"'`\n{}]+?(?=["'`]|(\$\{))/g;
const RELATIVE_READ = /\b(?:readFile(?:Sync)?|createReadStream)\(\s*["'`]((?:\.\/)?\w[^"'`\n]*)/g;
const CODE = /\.([cm]?[jt]sx?|map|node)$/;
const SECRET_NAME =
  /^\.|\.(env|key|p12|pfx|jks|keystore)$|^id_(rsa|dsa|ecdsa|ed25519)$|^(client_)?(secret|credential)s?\b/i;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY/;

/** The relative paths that the text may build, without any `../` at their start. */
function pathsNamedIn(text) {
  const paths = new Set();
  for (const [expression] of text.matchAll(PATH_EXPRESSION)) {
    for (const [fixed, variablePart] of expression.matchAll(FIXED_TEXT)) {
      const known = variablePart ? fixed.slice(0, fixed.lastIndexOf("/") + 1) : fixed;
      paths.add(posix.normalize(`/${known}`).replace(/^\/|\/$/g, ""));
    }
  }
  paths.delete("");
  return paths;
}

/** The file's folder and those around it, as far as the root of its package or of the project. */
function foldersAround(path) {
  const root = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? ".";
  const folders = [posix.dirname(path)];
  while (folders.at(-1) !== root && !path.startsWith("../") && !isAbsolute(path)) {
    folders.push(posix.dirname(folders.at(-1)));
  }
  return folders;
}

function kindOf(path) {
  try {
    const facts = statSync(path);
    return facts.isDirectory() ? "folder" : facts.isFile() && "file";
  } catch {
    return false;
  }
}

/** A folder's code is in the bundle, or is not meant to be read. */
function filesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name.startsWith(".") || entry.name === "node_modules" || CODE.test(entry.name)) return [];
    const path = posix.join(folder, entry.name);
    if (entry.isDirectory()) return filesIn(path);
    return kindOf(path) === "file" ? [path] : [];
  });
}

function filesNamed(paths, folders) {
  const found = [];
  for (const folder of folders) {
    const names = new Set(readdirSync(folder));
    for (const name of paths) {
      if (!names.has(name.split("/")[0]) || name === "node_modules") continue;
      const path = posix.join(folder, name);
      const kind = kindOf(path);
      if (kind === "file") found.push(path);
      if (kind === "folder" && !name.startsWith(".")) found.push(...filesIn(path));
    }
  }
  return found;
}

/** Why one of the project's own files must stay out of a plugin, which is made to be handed to others. */
function reasonToWithhold(path, contents, ignored) {
  const realPath = relative(realpathSync("."), realpathSync(path)).replaceAll("\\", "/");
  if (realPath !== path && (realPath.startsWith("../") || isAbsolute(realPath))) {
    return "it is a link that leaves the project. Copy the file here";
  }
  const names = `${path}/${realPath}`.split("/").filter((name) => name !== "..");
  if (names.some((name) => SECRET_NAME.test(name)) || PRIVATE_KEY.test(contents.toString("latin1"))) {
    return "it may hold a secret. Grant the plugin a secret, a variable or a folder, or else rename the file";
  }
  if (ignore.isPathValid(path) && ignored.ignores(path) && !path.startsWith("data/")) {
    return ".gitignore has it, so it may be private. Move it to data/ to have it bundled";
  }
  return undefined;
}

/** A relative path starts in a granted folder, and not in the project as it does when Node runs a server there. */
function warnOfRelativeReads(sources) {
  for (const [path, text] of sources) {
    for (const [, name] of isOwn(path) ? text.matchAll(RELATIVE_READ) : []) {
      if (kindOf(name) !== "file") continue;
      const advice = "To read the project's own file, start its path with import.meta.dirname";
      console.error(`warning: ${path} reads ${name}, which a plugin looks for in a granted folder. ${advice}.`);
    }
  }
}

/** `sources` has the text of each file in the bundle, by its path. The result has the Base64 of each file to take. */
export function filesBeside(sources) {
  warnOfRelativeReads(sources);
  const readers = [...sources.keys()].filter((path) => OWN_LOCATION.test(sources.get(path)));
  const wanted = new Set();
  for (const path of readers.filter((reader) => !isOwn(reader))) {
    for (const file of filesNamed(pathsNamedIn(sources.get(path)), foldersAround(path))) wanted.add(file);
  }
  // One of the project's files may export its folder, for another to read from.
  const ownFolders = new Set(readers.filter(isOwn).flatMap(foldersAround));
  const ownPaths = [...sources].flatMap(([path, text]) => (isOwn(path) ? [...pathsNamedIn(text)] : []));
  for (const file of filesNamed(new Set(["data", ...ownPaths]), ownFolders)) wanted.add(file);

  const ignored = ignore().add(existsSync(".gitignore") ? readFileSync(".gitignore", "utf8") : "");
  const files = {};
  const bundledOwn = [];
  for (const path of [...wanted].sort()) {
    if (sources.has(path)) continue;
    const contents = readFileSync(path);
    const reason = isOwn(path) && reasonToWithhold(path, contents, ignored);
    if (reason) {
      console.error(`warning: ${path} is not bundled, since ${reason}.`);
      continue;
    }
    files[pathInPlugin(path)] = contents.toString("base64");
    if (isOwn(path)) bundledOwn.push(path);
  }
  if (bundledOwn.length > 0) console.error(`Bundled ${summarize(bundledOwn)}`);
  return files;
}

function summarize(paths) {
  const shown = paths.slice(0, 10).join(", ");
  return paths.length > 10 ? `${shown}, and ${paths.length - 10} more files` : shown;
}
