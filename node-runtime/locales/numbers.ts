// Records how a locale writes numbers, relative times and lists.

import type { NumberData, WordData } from "../layer/intl/data";
import { combinations, pluralTemplates, SAMPLES, templateOf, valueIn, WIDTHS } from "./templates";

const COMPACT_MAGNITUDES = 17;
const TIME_UNITS = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"] as const;

function partsOf(locale: string, options: object, number: number): Intl.NumberFormatPart[] {
  return new Intl.NumberFormat(locale, options).formatToParts(number);
}

function signedTemplates(locale: string, options: object): NumberData["styles"][string] {
  return {
    none: templateOf(partsOf(locale, options, 1)),
    minus: templateOf(partsOf(locale, options, -1)),
    plus: templateOf(partsOf(locale, { ...options, signDisplay: "always" }, 1)),
  };
}

function compactForms(locale: string, compactDisplay: string): NumberData["compact"][string] {
  const options = { notation: "compact", compactDisplay, useGrouping: false, maximumFractionDigits: 1 };
  return Array.from({ length: COMPACT_MAGNITUDES }, (_, magnitude) => {
    const shownDigits = valueIn(partsOf(locale, options, 2 * 10 ** magnitude), "integer").length;
    const scale = magnitude + 1 - shownDigits;
    // The samples keep their plural categories when they follow a two and zeros, and are then of this magnitude.
    const lead = shownDigits > 1 ? 2 * 10 ** (shownDigits - 1) : 0;
    const samples = SAMPLES.map((sample) => lead + sample);
    return {
      scale,
      templates: pluralTemplates(locale, (shown) => partsOf(locale, options, shown * 10 ** scale), samples),
    };
  });
}

export function recordNumbers(locale: string): NumberData {
  const styles = { decimal: signedTemplates(locale, {}), percent: signedTemplates(locale, { style: "percent" }) };
  for (const currencySign of ["standard", "accounting"]) {
    const options = { style: "currency", currency: "USD", currencySign };
    Object.assign(styles, {
      [`${currencySign} sign`]: signedTemplates(locale, { ...options, currencyDisplay: "narrowSymbol" }),
      [`${currencySign} letters`]: signedTemplates(locale, { ...options, currencyDisplay: "code" }),
    });
  }

  const currencies: NumberData["currencies"] = {};
  for (const currency of Intl.supportedValuesOf("currency")) {
    const shown = (currencyDisplay: string) =>
      valueIn(partsOf(locale, { style: "currency", currency, currencyDisplay }, 1), "currency");
    const symbols: [string, string] = [shown("symbol"), shown("narrowSymbol")];
    if (symbols.some((symbol) => symbol !== currency)) {
      currencies[currency] = symbols;
    }
  }

  const large = partsOf(locale, {}, 123456789.5);
  return {
    decimal: valueIn(large, "decimal"),
    group: valueIn(large, "group"),
    groupsFrom: valueIn(partsOf(locale, {}, 1000), "group") ? 4 : 5,
    groupSize: valueIn(large, "integer").length,
    notANumber: valueIn(partsOf(locale, {}, NaN), "nan"),
    exponent: valueIn(partsOf(locale, { notation: "scientific" }, 10), "exponentSeparator"),
    styles,
    currencies,
    compact: { short: compactForms(locale, "short"), long: compactForms(locale, "long") },
  };
}

export function recordWords(locale: string): WordData {
  const relativeTimes: WordData["relativeTimes"] = {};
  for (const style of WIDTHS) {
    const numeric = new Intl.RelativeTimeFormat(locale, { style });
    const automatic = new Intl.RelativeTimeFormat(locale, { style, numeric: "auto" });
    for (const unit of TIME_UNITS) {
      const named = [-2, -1, 0, 1, 2].map((number) => [number, automatic.format(number, unit)] as const);
      relativeTimes[`${style} ${unit}`] = {
        past: pluralTemplates(locale, (number) => numeric.formatToParts(-number, unit)),
        future: pluralTemplates(locale, (number) => numeric.formatToParts(number, unit)),
        named: Object.fromEntries(named.filter(([number, text]) => text !== numeric.format(number, unit))),
      };
    }
  }

  const lists: WordData["lists"] = {};
  for (const options of combinations({ type: ["conjunction", "disjunction", "unit"], style: WIDTHS })) {
    const separators = (count: number) =>
      new Intl.ListFormat(locale, options).format(Array(count).fill("#")).split("#");
    const [, start, middle, end] = separators(4);
    lists[`${options.type} ${options.style}`] = { pair: separators(2)[1], start, middle, end };
  }
  return { relativeTimes, lists };
}
