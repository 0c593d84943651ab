// `Intl.PluralRules`, for every language that Unicode has rules for.

import * as allCategories from "make-plural/pluralCategories";
import * as allRules from "make-plural/plurals";
import type { PluralTemplates, Template } from "./data";
import { parseDecimal, plainText, round, type Rounding, roundingIn } from "./decimals";
import { choice, getCanonicalLocales, type Locale, type Options, parseTag, USUAL_LOCALE } from "./locales";

const RULES = allRules as unknown as Record<string, ((number: string, isOrdinal?: boolean) => string) | undefined>;
const CATEGORIES = allCategories as unknown as Record<string, Record<string, string[]>>;

function rulesNameOf(tag: string): string {
  const { language, region } = parseTag(tag);
  return RULES[`${language}_${region}`] ? `${language}_${region}` : language;
}

/** The template that goes with a number as it is shown. */
export function templateFor(locale: Locale, templates: PluralTemplates, shown: string): Template {
  return templates[RULES[rulesNameOf(locale.source)]!(shown)] ?? templates.other;
}

export class PluralRules {
  readonly #locale: string;
  readonly #type: string;
  readonly #rounding: Rounding;

  constructor(locales?: unknown, options: Options = {}) {
    this.#locale = PluralRules.supportedLocalesOf(locales)[0] ?? USUAL_LOCALE;
    this.#type = choice(options, "type", ["cardinal", "ordinal"]) ?? "cardinal";
    this.#rounding = roundingIn(options, [0, 3], false);
  }

  static supportedLocalesOf(locales: unknown): string[] {
    return getCanonicalLocales(locales).filter((tag) => tag !== "default" && RULES[rulesNameOf(tag)]);
  }

  select(value: unknown): string {
    const number = parseDecimal(String(Number(value)));
    const rule = RULES[rulesNameOf(this.#locale)]!;
    return number ? rule(plainText(round(number, this.#rounding)), this.#type === "ordinal") : "other";
  }

  resolvedOptions(): object {
    const pluralCategories = [...CATEGORIES[rulesNameOf(this.#locale)][this.#type]];
    return { locale: this.#locale, type: this.#type, ...this.#rounding, pluralCategories };
  }
}
