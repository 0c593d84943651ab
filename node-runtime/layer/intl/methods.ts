// The methods of strings, numbers and dates that depend on a locale. Every server loads this file, and it loads the
// rest only when one of them is called.

import type { Halves } from "./date-time-format";
import type { Options } from "./locales";

const dates = () => require("./date-time-format") as typeof import("./date-time-format");
const numbers = () => require("./number-format") as typeof import("./number-format");
const collators = () => require("./collator") as typeof import("./collator");

const MAX_KEPT_COLLATORS = 8;

const comparisons = new Map<string, (one: unknown, other: unknown) => number>();

/** A sort calls this for each pair, so the collator, and the keys that it has made, are kept. */
function localeCompare(this: unknown, other: unknown, locales?: unknown, options?: Options): number {
  const key = locales === undefined && options === undefined ? "" : JSON.stringify([locales, options]);
  let compare = comparisons.get(key);
  if (!compare) {
    compare = new (collators().Collator)(locales, options).compare;
    if (comparisons.size === MAX_KEPT_COLLATORS) {
      comparisons.clear();
    }
    comparisons.set(key, compare);
  }
  return compare(this, other);
}

function numberToLocaleString(this: number | bigint, locales?: unknown, options?: Options): string {
  return new (numbers().NumberFormat)(locales, options).format(this.valueOf());
}

function arrayToLocaleString(this: ArrayLike<number | null>, locales?: string, options?: Options): string {
  return Array.from(this, (item) => item?.toLocaleString(locales, options) ?? "").join();
}

function dateToLocaleString(halves: Halves) {
  return function (this: Date, locales?: unknown, options?: Options): string {
    const instant = this.getTime();
    return Number.isNaN(instant)
      ? "Invalid Date"
      : new (dates().DateTimeFormat)(locales, options, halves).format(instant);
  };
}

/** V8 ends a time with the name of its zone, and QuickJS does not. */
function withNameOfZone(original: (this: Date) => string) {
  return function (this: Date): string {
    const text = original.call(this);
    if (Number.isNaN(this.getTime())) {
      return text;
    }
    const { chooseLocale } = require("./locales") as typeof import("./locales");
    const { nameOfZone, timeZoneNamed } = require("./time-zones") as typeof import("./time-zones");
    return `${text} (${nameOfZone(chooseLocale(undefined), timeZoneNamed(undefined), "long", this.getTime())})`;
  };
}

/** A method that replaces another stays out of enumerations, as that one did. */
export function installLocaleMethods(): void {
  Object.assign(String.prototype, { localeCompare });
  Object.assign(Number.prototype, { toLocaleString: numberToLocaleString });
  Object.assign(Array.prototype, { toLocaleString: arrayToLocaleString });
  Object.assign(Date.prototype, {
    toLocaleString: dateToLocaleString("both"),
    toLocaleDateString: dateToLocaleString("date"),
    toLocaleTimeString: dateToLocaleString("time"),
    toString: withNameOfZone(Date.prototype.toString),
    toTimeString: withNameOfZone(Date.prototype.toTimeString),
  });
  Object.defineProperty(BigInt.prototype, "toLocaleString", {
    value: numberToLocaleString,
    writable: true,
    configurable: true,
  });
}
