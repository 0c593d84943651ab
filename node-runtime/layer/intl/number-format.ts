// `Intl.NumberFormat`.

import { unsupported } from "../unsupported";
import type { NumberData, Part, PluralTemplates, Template } from "./data";
import { type Decimal, magnitudeOf, parseDecimal, plainText, round, type Rounded } from "./decimals";
import { type Rounding, roundingIn, timesPowerOfTen } from "./decimals";
import { checkNumberingSystem, choice, chooseLocale, dataOf, english, type Locale } from "./locales";
import { noteEnglishNames, type Options, textOf, WIDTHS, withoutUndefined } from "./locales";

const pluralRules = () => require("./plural-rules") as typeof import("./plural-rules");

const ENGLISH: Locale = { name: "en", source: "en-US", keywords: {} };

export function fill(template: Template, number: Part[]): Part[] {
  return template.flatMap((part) => (part.type === "number" ? number : [{ ...part }]));
}

function settingsIn(options: Options) {
  const style = choice(options, "style", ["decimal", "percent", "currency", "unit"]) ?? "decimal";
  if (style === "currency" && options.currency === undefined) {
    throw new TypeError("Currency code is required with currency style.");
  }
  if (options.currency !== undefined && !/^[a-z]{3}$/i.test(String(options.currency))) {
    throw new RangeError(`Invalid currency code : ${options.currency}`);
  }
  if (style === "unit" && options.unit === undefined) {
    throw new TypeError("Unit is required with unit style.");
  }
  const forCurrency = style === "currency" && {
    currency: String(options.currency).toUpperCase(),
    currencyDisplay: choice(options, "currencyDisplay", ["code", "symbol", "narrowSymbol", "name"]) ?? "symbol",
    currencySign: choice(options, "currencySign", ["standard", "accounting"]) ?? "standard",
  };
  const forUnit = style === "unit" && {
    unit: String(options.unit),
    unitDisplay: choice(options, "unitDisplay", WIDTHS) ?? "short",
  };
  const notation = choice(options, "notation", ["standard", "scientific", "engineering", "compact"]) ?? "standard";
  let useGrouping: string | false = notation === "compact" ? "min2" : "auto";
  if (typeof options.useGrouping === "string" && options.useGrouping) {
    useGrouping = choice(options, "useGrouping", ["min2", "auto", "always"])!;
  } else if (options.useGrouping !== undefined) {
    useGrouping = options.useGrouping ? "always" : false;
  }
  return {
    style,
    ...forCurrency,
    ...forUnit,
    useGrouping,
    notation,
    compactDisplay:
      notation === "compact" ? (choice(options, "compactDisplay", ["short", "long"]) ?? "short") : undefined,
    signDisplay: choice(options, "signDisplay", ["auto", "never", "always", "exceptZero", "negative"]) ?? "auto",
  };
}

function usualFractionDigits({ style, currency }: ReturnType<typeof settingsIn>): [number, number] {
  if (currency) {
    const digits = english("currencies")[currency]?.digits ?? 2;
    return [digits, digits];
  }
  return style === "percent" ? [0, 0] : [0, 3];
}

/** A string is taken exactly, so that it can have more digits than a number does. */
function textOfNumber(value: unknown): string {
  if (typeof value === "bigint" || (typeof value === "string" && parseDecimal(value))) {
    return String(value);
  }
  const number = Number(value);
  return Object.is(number, -0) ? "-0" : String(number);
}

export class NumberFormat {
  readonly #locale: Locale;
  readonly #data: NumberData;
  readonly #settings: ReturnType<typeof settingsIn>;
  readonly #rounding: Rounding;
  /** The words that go with the number, for a unit or for the name of a currency. */
  readonly #words?: PluralTemplates;

  constructor(locales?: unknown, options: Options = {}) {
    this.#locale = chooseLocale(locales);
    this.#data = dataOf(this.#locale, "numbers");
    this.#settings = settingsIn(options);
    this.#rounding = roundingIn(options, usualFractionDigits(this.#settings), this.#settings.notation === "compact");
    checkNumberingSystem(this.#locale, options);

    const { unit, unitDisplay, currency, currencyDisplay } = this.#settings;
    if (unit) {
      noteEnglishNames(this.#locale, "units");
      this.#words = english("units")[`${unit} ${unitDisplay}`];
      if (!this.#words) {
        throw unit.includes("-per-")
          ? unsupported(`format the unit ${unit}`)
          : new RangeError(`Invalid unit argument for Intl.NumberFormat() '${unit}'`);
      }
    } else if (currency && currencyDisplay === "name") {
      noteEnglishNames(this.#locale, "currencies");
      const names = english("currencies")[currency];
      const named = (name = currency) => [
        { type: "number", value: "" },
        { type: "literal", value: " " },
        { type: "currency", value: name },
      ];
      this.#words = { one: named(names?.one), other: named(names?.other) };
    }
  }

  get format(): (value: unknown) => string {
    return (value) => textOf(this.formatToParts(value));
  }

  formatRange(start: unknown, end: unknown): string {
    return `${this.format(start)}–${this.format(end)}`;
  }

  formatToParts(value: unknown): Part[] {
    const text = textOfNumber(value);
    const number = parseDecimal(text);
    if (!number) {
      const part = text === "NaN" ? { type: "nan", value: this.#data.notANumber } : { type: "infinity", value: "∞" };
      return this.#decorate([part], text.startsWith("-"), text === "NaN", "0");
    }
    const [rounded, scale] = this.#scaleAndRound(timesPowerOfTen(number, this.#settings.style === "percent" ? 2 : 0));
    let parts = this.#digits(rounded);
    if (this.#settings.notation === "compact" && scale > 0) {
      const { templates } = this.#compactForm(magnitudeOf(rounded.value) + scale);
      parts = fill(pluralRules().templateFor(this.#locale, templates, plainText(rounded)), parts);
    } else if (this.#settings.notation === "scientific" || this.#settings.notation === "engineering") {
      parts.push({ type: "exponentSeparator", value: this.#data.exponent });
      if (scale < 0) {
        parts.push({ type: "exponentMinusSign", value: this.#data.styles.decimal.minus[0].value });
      }
      parts.push({ type: "exponentInteger", value: String(Math.abs(scale)) });
    }
    return this.#decorate(
      parts,
      number.isNegative,
      rounded.value.digits === 0n,
      scale === 0 ? plainText(rounded) : "0",
    );
  }

  #compactForm(magnitude: number): NumberData["compact"][string][number] {
    const forms = this.#data.compact[this.#settings.compactDisplay!];
    return forms[Math.min(Math.max(magnitude, 0), forms.length - 1)];
  }

  /** The power of ten by which the notation divides a number of this magnitude. */
  #scaleFor(magnitude: number): number {
    switch (this.#settings.notation) {
      case "scientific":
        return magnitude;
      case "engineering":
        return 3 * Math.floor(magnitude / 3);
      case "compact":
        return this.#compactForm(magnitude).scale;
      default:
        return 0;
    }
  }

  #scaleAndRound(number: Decimal): [Rounded, number] {
    const scale = this.#scaleFor(magnitudeOf(number));
    const rounded = round(timesPowerOfTen(number, -scale), this.#rounding);
    // Rounding can carry into the next magnitude, as when 999,999 becomes a million.
    const newScale = rounded.value.digits === 0n ? scale : this.#scaleFor(magnitudeOf(rounded.value) + scale);
    return newScale === scale
      ? [rounded, scale]
      : [round(timesPowerOfTen(number, -newScale), this.#rounding), newScale];
  }

  #digits({ whole, fraction }: Rounded): Part[] {
    const { group, decimal, groupsFrom, groupSize } = this.#data;
    const { useGrouping } = this.#settings;
    const parts: Part[] = [];
    let end = whole.length;
    if (useGrouping && end >= { always: 4, min2: 5, auto: groupsFrom }[useGrouping]!) {
      for (let size = 3; end > size; size = groupSize) {
        parts.unshift({ type: "group", value: group }, { type: "integer", value: whole.slice(end - size, end) });
        end -= size;
      }
    }
    parts.unshift({ type: "integer", value: whole.slice(0, end) });
    if (fraction) {
      parts.push({ type: "decimal", value: decimal }, { type: "fraction", value: fraction });
    }
    return parts;
  }

  #sign(isNegative: boolean, isZero: boolean): "none" | "minus" | "plus" {
    const { signDisplay } = this.#settings;
    if (signDisplay === "never" || (isZero && (signDisplay === "exceptZero" || signDisplay === "negative"))) {
      return "none";
    }
    if (isNegative) {
      return "minus";
    }
    return signDisplay === "always" || signDisplay === "exceptZero" ? "plus" : "none";
  }

  /** Adds the sign, and the currency, the unit or the sign for percent. */
  #decorate(number: Part[], isNegative: boolean, isZero: boolean, shown: string): Part[] {
    const { style, currency, currencyDisplay, currencySign } = this.#settings;
    const { styles, currencies } = this.#data;
    const sign = this.#sign(isNegative, isZero);
    if (this.#words) {
      return fill(pluralRules().templateFor(ENGLISH, this.#words, shown), fill(styles.decimal[sign], number));
    }
    if (!currency) {
      return fill(styles[style][sign], number);
    }
    const symbols = currencyDisplay === "code" ? undefined : currencies[currency];
    const symbol = symbols?.[currencyDisplay === "symbol" ? 0 : 1] ?? currency;
    // Letters are set apart from the digits, and a sign such as $ may not be.
    const kind = /\p{S}$/u.test(symbol) ? "sign" : "letters";
    const parts = fill(styles[`${currencySign} ${kind}`][sign], number);
    return parts.map((part) => (part.type === "currency" ? { ...part, value: symbol } : part));
  }

  resolvedOptions(): object {
    return withoutUndefined({
      locale: this.#locale.name,
      numberingSystem: "latn",
      ...this.#settings,
      ...this.#rounding,
    });
  }
}
