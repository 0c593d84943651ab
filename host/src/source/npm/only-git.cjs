// Node loads this before npm. It lets npm start no program but git.
//
// To look into a git repository, npm starts a second npm in it, which obeys the repository's own `.npmrc`. Up to
// version 10 it then runs the repository's `prepare` script, despite `--ignore-scripts`.

const childProcess = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/**
 * A version manager may have a program of its own in Node, whose job is to start npm.
 * @returns {boolean}
 */
function isNpm() {
  return Object.keys(require.cache).some((file) => path.basename(file) === "npm-cli.js");
}

const spawn = childProcess.spawn;
childProcess.spawn = (program, words, options) => {
  if (isNpm() && !/^git(\.exe)?$/i.test(path.basename(program))) {
    // npm waits for a process, so it gets one that does nothing.
    return spawn(process.execPath, ["--eval", "0"], { stdio: options?.stdio });
  }
  return spawn(program, words, options);
};

// Toolbay gives no package to an npm that has not left this sign.
process.on("exit", () => {
  if (isNpm()) {
    fs.writeFileSync(`${__filename}.loaded`, "");
  }
});
