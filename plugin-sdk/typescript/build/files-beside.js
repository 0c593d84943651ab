// Chooses the files that travel with the code, for a source file that reads one beside itself.
//
// The whole project would include its secrets. So a file is taken only if a statement that builds a path names it or
// its folder, or if it is in `data/`.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, posix } from "node:path";
import { isOwn, pathInPlugin } from "./sources.js";
import { reasonToWithhold } from "./withholding.js";

const OWN_LOCATION = /\bimport\.meta\.(url|dirname|filename|resolve)\b|\b__(dirname|filename)\b/;
/** From a word that builds a path to the end of its statement. */
const PATH_EXPRESSION =
  /\b(join|resolve|URL|require|read\w*|import\.meta|__dirname|__filename)\b(?:[^;\n]|(?<=[(,+]\s*)\n){0,400}/g;
/** A string, or a fixed part of a template. The group is there if a variable part follows. */
const FIXED_TEXT = /(?<=["'`}])[^"'`\n{}]+?(?=["'`]|(\$\{))/g;
const RELATIVE_READ = /\b(?:readFile(?:Sync)?|createReadStream)\(\s*["'`]((?:\.\/)?\w[^"'`\n]*)/g;
const CODE = /\.([cm]?[jt]sx?|map|node)$/;
/** Nobody reads these, so they are passed over without a warning. */
const CLUTTER = ["node_modules", ".DS_Store", ".gitkeep", ".git"];
const MAX_WARNINGS = 20;
const DOTENV = /(^|\/)node_modules\/dotenv\//;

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

/**
 * A package's code is in the bundle, or is not meant to be read. The project's may be a template. A hidden folder or
 * a link to a folder is given as it is, for the build to say that it is left out.
 */
function filesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(folder, entry.name);
    const isHidden = entry.name.startsWith(".");
    if (CLUTTER.includes(entry.name) || !kindOf(path)) return [];
    if (entry.isDirectory() && !isHidden) return filesIn(path);
    if (isOwn(path)) return [path];
    return kindOf(path) === "file" && !isHidden && !CODE.test(entry.name) ? [path] : [];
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

/**
 * The project's files that its code reads by a relative path, each with a warning. Such a path starts in a granted
 * folder, and not in the project as it does when Node runs a server there.
 */
export function findRelativeReads(sources) {
  const names = [];
  for (const [path, text] of sources) {
    for (const [, name] of isOwn(path) ? text.matchAll(RELATIVE_READ) : []) {
      if (kindOf(name) !== "file") continue;
      const advice = "To read the project's own file, start its path with import.meta.dirname";
      console.error(`warning: ${path} reads ${name}, which a plugin looks for in a granted folder. ${advice}.`);
      names.push(name);
    }
  }
  return names;
}

function warnOfDotenv(sources) {
  if (!existsSync(".env") || ![...sources.keys()].some((path) => DOTENV.test(path))) return;
  const advice = "Give the plugin its settings with --env, and its tokens with --secret";
  console.error(`warning: dotenv will find nothing, since .env is never bundled. ${advice}.`);
}

/** `sources` has the text of each file in the bundle, by its path. The result has the Base64 of each file to take. */
export function filesBeside(sources) {
  warnOfDotenv(sources);
  const readers = [...sources.keys()].filter((path) => OWN_LOCATION.test(sources.get(path)));
  const wanted = new Set();
  for (const path of readers.filter((reader) => !isOwn(reader))) {
    for (const file of filesNamed(pathsNamedIn(sources.get(path)), foldersAround(path))) wanted.add(file);
  }
  // One of the project's files may export its folder, for another to read from.
  const ownFolders = new Set(readers.filter(isOwn).flatMap(foldersAround));
  const ownPaths = [...sources].flatMap(([path, text]) => (isOwn(path) ? [...pathsNamedIn(text)] : []));
  for (const file of filesNamed(new Set(["data", ...ownPaths]), ownFolders)) wanted.add(file);

  const files = {};
  const bundledOwn = [];
  const warnings = [];
  for (const path of [...wanted].sort()) {
    if (sources.has(path)) continue;
    const reason = isOwn(path) && reasonToWithhold(path);
    if (reason) {
      warnings.push(`warning: ${path} is not bundled, since ${reason}.`);
      continue;
    }
    files[pathInPlugin(path)] = readFileSync(path, "base64");
    if (isOwn(path)) bundledOwn.push(path);
  }
  for (const warning of warnings.slice(0, MAX_WARNINGS)) console.error(warning);
  if (warnings.length > MAX_WARNINGS) {
    console.error(`warning: ${warnings.length - MAX_WARNINGS} more files are not bundled, for such reasons.`);
  }
  if (bundledOwn.length > 0) console.error(`Bundled ${summarize(bundledOwn)}`);
  return files;
}

function summarize(paths) {
  const shown = paths.slice(0, 10).join(", ");
  return paths.length > 10 ? `${shown}, and ${paths.length - 10} more files` : shown;
}
