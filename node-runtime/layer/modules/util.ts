import { defineLazily } from "../lazy";
import { callbackify, promisify } from "../util/callbacks";
import { format, inspect, inspectLibrary } from "../util/format";

type Class = { prototype: object };

function inherits(child: Class, parent: Class): void {
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

function debuglog(section: string): object {
  const enabled = (process.env.NODE_DEBUG ?? "").toLowerCase().split(",").includes(section.toLowerCase());
  const log = (...values: unknown[]) => {
    if (enabled) {
      console.error(`${section.toUpperCase()} ${process.pid}: ${format(...values)}`);
    }
  };
  return Object.assign(log, { enabled });
}

function getCallSites(count = 10): object[] {
  const formatStack = Error.prepareStackTrace;
  Error.prepareStackTrace = (_, sites) => sites;
  const sites = new Error().stack as unknown as NodeJS.CallSite[];
  Error.prepareStackTrace = formatStack;
  return sites.slice(1, count + 1).map((site) => ({
    functionName: site.getFunctionName() ?? "",
    scriptName: site.getFileName() ?? "",
    lineNumber: site.getLineNumber(),
    columnNumber: site.getColumnNumber(),
    column: site.getColumnNumber(),
  }));
}

function aborted(signal: AbortSignal): Promise<unknown> {
  return signal.aborted ? Promise.resolve() : new Promise((resolve) => signal.addEventListener("abort", resolve));
}

/** Node has deprecated these, and older packages still call them. */
const typeChecks: Record<string, (value: unknown) => boolean> = {
  isArray: Array.isArray,
  isBoolean: (value) => typeof value === "boolean",
  isBuffer: (value) => Buffer.isBuffer(value),
  isDate: (value) => value instanceof Date,
  isError: (value) => value instanceof Error,
  isFunction: (value) => typeof value === "function",
  isNull: (value) => value === null,
  isNullOrUndefined: (value) => value === null || value === undefined,
  isNumber: (value) => typeof value === "number",
  isObject: (value) => typeof value === "object" && value !== null,
  isPrimitive: (value) => Object(value) !== value,
  isRegExp: (value) => value instanceof RegExp,
  isString: (value) => typeof value === "string",
  isSymbol: (value) => typeof value === "symbol",
  isUndefined: (value) => value === undefined,
};

const util = {
  ...typeChecks,
  _extend: Object.assign,
  aborted,
  callbackify,
  debug: debuglog,
  debuglog,
  deprecate: (original: unknown) => original,
  format,
  formatWithOptions: (options: object, ...values: unknown[]) => inspectLibrary().formatWithOptions(options, ...values),
  getCallSites,
  inherits,
  inspect,
  isDeepStrictEqual: (first: unknown, second: unknown) => require("../util/equality").isDeepStrictEqual(first, second),
  parseArgs: (config?: object) => require("../util/arguments").parseArgs(config),
  parseEnv: (text: string) => require("../util/env-file").parseEnv(text),
  promisify,
  stripVTControlCharacters: (text: string) => inspectLibrary().stripVTControlCharacters(text),
  // Node, too, adds no colours where there is no terminal.
  styleText: (_styles: unknown, text: string) => text,
  toUSVString: (text: unknown) => String(text).toWellFormed(),
};
defineLazily(util, {
  types: () => require("node:util/types"),
  TextDecoder: () => require("../text/coders").TextDecoder,
  TextEncoder: () => require("../text/coders").TextEncoder,
});

export default util;
