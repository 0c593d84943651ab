// What the build needs to know of a source file from its path, which is relative to the project and has slashes.

/** Whether the author wrote the file, which is not so for a package or the SDK. */
export function isOwn(path) {
  return !/(^|\/)(node_modules|\.toolbay)\/|^<|^\(disabled\)|^(builtin|package):/.test(path);
}

/** Its path among the plugin's own files, all of which are below one folder. */
export function pathInPlugin(path) {
  return path.replace(/^[A-Za-z]:\//, "").replace(/(?<=^|\/)\.\.(?=\/)/g, "outside");
}
