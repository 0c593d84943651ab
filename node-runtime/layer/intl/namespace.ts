// The global `Intl`, each of whose classes is loaded when it is first used.

import { defineLazily } from "../lazy";
import { english, getCanonicalLocales, supportedLocalesOf } from "./locales";

type Class = new (...args: unknown[]) => object;

function withLocales(Formatter: Class): Class {
  return "supportedLocalesOf" in Formatter ? Formatter : Object.assign(Formatter, { supportedLocalesOf });
}

/** The three oldest classes may be called without `new`. */
function callable(Formatter: Class): Class {
  return new Proxy(withLocales(Formatter), {
    apply: (_target, _this, [locales, options]) => new Formatter(locales, options),
  });
}

function supportedValuesOf(key: string): string[] {
  switch (key) {
    case "calendar":
      return ["gregory", "iso8601"];
    case "collation":
      return [];
    case "currency":
      return Object.keys(english("currencies"));
    case "numberingSystem":
      return ["latn"];
    case "timeZone":
      return [...english("zones").names];
    case "unit": {
      const units = Object.keys(english("units")).map((unitAndWidth) => unitAndWidth.split(" ")[0]);
      return [...new Set(units)].filter((unit) => !unit.includes("-per-"));
    }
    default:
      throw new RangeError(`Invalid key : ${key}`);
  }
}

export const Intl = { getCanonicalLocales, supportedValuesOf, [Symbol.toStringTag]: "Intl" };

defineLazily(Intl, {
  Collator: () => callable(require("./collator").Collator),
  DateTimeFormat: () => callable(require("./date-time-format").DateTimeFormat),
  DisplayNames: () => withLocales(require("./words").DisplayNames),
  ListFormat: () => withLocales(require("./words").ListFormat),
  Locale: () => require("./locale").Locale,
  NumberFormat: () => callable(require("./number-format").NumberFormat),
  PluralRules: () => require("./plural-rules").PluralRules,
  RelativeTimeFormat: () => withLocales(require("./words").RelativeTimeFormat),
  Segmenter: () => require("./segmenter").Segmenter,
});
