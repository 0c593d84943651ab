// Small changes to common packages, which would otherwise make a project's whole top level run again in each call.
//
// Each replaces an exact text. A version of the package that lacks the text is bundled as it is.

/** Code that gives the value of `expression`, which may read the time of day without spoiling a copy. */
function withHarmlessClock(expression) {
  return `TOOLBAY_RUNTIME.withHarmlessClock(() => ${expression})`;
}

const PATCHES = [
  // Lodash notes the time only to count how often one of its helpers runs.
  {
    file: /(^|\/)node_modules\/lodash(-es)?\/(lodash|_shortOut)\.js$/,
    text: "var stamp = nativeNow()",
    replacement: `var stamp = ${withHarmlessClock("nativeNow()")}`,
  },
  // Pino adds the monotonic time since then to this one, and the copies' monotonic clock runs on.
  {
    file: /(^|\/)node_modules\/pino\/lib\/time\.js$/,
    text: "startWallTimeNs = BigInt(Date.now())",
    replacement: `startWallTimeNs = BigInt(${withHarmlessClock("Date.now()")})`,
  },
  // Pino makes a timestamp only to see where its colon is.
  {
    file: /(^|\/)node_modules\/pino\/pino\.js$/,
    text: "time().indexOf(':')",
    replacement: `${withHarmlessClock("time()")}.indexOf(':')`,
  },
  // Dotenv means the project's `.env`. A plugin's working directory is a granted folder, whose `.env` has somebody
  // else's settings, or what a model wrote there.
  {
    file: /(^|\/)node_modules\/dotenv\//,
    text: "process.cwd()",
    replacement: '"/toolbay"',
  },
];

/** The text of a source file as it is to be bundled. No line moves. */
export function patched(path, source) {
  let result = source;
  for (const { file, text, replacement } of PATCHES) {
    if (file.test(path)) result = result.replaceAll(text, replacement);
  }
  return result;
}
