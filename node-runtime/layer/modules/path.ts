import path from "path-browserify";

const posix = Object.assign(path, { toNamespacedPath: (file: string) => file });

// Packages read Windows' separator and parser as they load, and choose by `process.platform` what they use.
const win32 = {
  ...posix,
  sep: "\\",
  delimiter: ";",
  isAbsolute: (file: string) => /^([a-z]:)?[\\/]/i.test(file),
};

export default Object.assign(posix, { win32 });
