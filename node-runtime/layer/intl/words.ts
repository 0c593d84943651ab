// `Intl.RelativeTimeFormat`, `Intl.ListFormat` and `Intl.DisplayNames`.

import { unsupported } from "../unsupported";
import type { Part } from "./data";
import {
  choice,
  chooseLocale,
  dataOf,
  english,
  type Locale,
  noteEnglishNames,
  type Options,
  parseTag,
  textOf,
  WIDTHS,
} from "./locales";

export class RelativeTimeFormat {
  readonly #locale: Locale;
  readonly #style: string;
  readonly #numeric: string;

  constructor(locales?: unknown, options: Options = {}) {
    this.#locale = chooseLocale(locales);
    this.#style = choice(options, "style", WIDTHS) ?? "long";
    this.#numeric = choice(options, "numeric", ["always", "auto"]) ?? "always";
  }

  format(value: number, unit: string): string {
    return textOf(this.formatToParts(value, unit));
  }

  formatToParts(given: number, givenUnit: string): Part[] {
    const { fill, NumberFormat } = require("./number-format") as typeof import("./number-format");
    const { templateFor } = require("./plural-rules") as typeof import("./plural-rules");
    const value = Number(given);
    const unit = String(givenUnit).replace(/s$/, "");
    const forms = dataOf(this.#locale, "words").relativeTimes[`${this.#style} ${unit}`];
    if (!Number.isFinite(value) || !forms) {
      throw new RangeError(`Invalid argument for format(): ${given} ${givenUnit}`);
    }
    if (this.#numeric === "auto" && forms.named[value]) {
      return [{ type: "literal", value: forms.named[value] }];
    }
    const number = new NumberFormat(this.#locale.source).formatToParts(Math.abs(value));
    const templates = value < 0 || Object.is(value, -0) ? forms.past : forms.future;
    const template = templateFor(this.#locale, templates, String(Number(Math.abs(value).toFixed(3))));
    return fill(
      template,
      number.map((part) => ({ ...part, unit })),
    );
  }

  resolvedOptions(): object {
    return { locale: this.#locale.name, style: this.#style, numeric: this.#numeric, numberingSystem: "latn" };
  }
}

export class ListFormat {
  readonly #locale: Locale;
  readonly #type: string;
  readonly #style: string;

  constructor(locales?: unknown, options: Options = {}) {
    this.#locale = chooseLocale(locales);
    this.#type = choice(options, "type", ["conjunction", "disjunction", "unit"]) ?? "conjunction";
    this.#style = choice(options, "style", WIDTHS) ?? "long";
  }

  format(list?: Iterable<string>): string {
    return textOf(this.formatToParts(list));
  }

  formatToParts(list: Iterable<string> = []): Part[] {
    const separators = dataOf(this.#locale, "words").lists[`${this.#type} ${this.#style}`];
    const items = [...list];
    const parts = [];
    for (const [index, item] of items.entries()) {
      if (typeof item !== "string") {
        throw new TypeError(`Iterable yielded ${item} which is not a string`);
      }
      let separator = index === 1 ? separators.start : separators.middle;
      if (index === items.length - 1) {
        separator = index === 1 ? separators.pair : separators.end;
      }
      if (index > 0 && separator) {
        parts.push({ type: "literal", value: separator });
      }
      parts.push({ type: "element", value: item });
    }
    return parts;
  }

  resolvedOptions(): object {
    return { locale: this.#locale.name, type: this.#type, style: this.#style };
  }
}

export class DisplayNames {
  readonly #type: string;
  readonly #fallback: string;

  constructor(locales: unknown, options: Options = {}) {
    this.#type = String(options.type);
    this.#fallback = choice(options, "fallback", ["code", "none"]) ?? "code";
    if (!Object.hasOwn(english("displayNames"), this.#type)) {
      throw unsupported(`give display names of the type ${this.#type}`);
    }
    noteEnglishNames(chooseLocale(locales), "languages, regions and currencies");
  }

  of(code: string): string | undefined {
    const all = english("displayNames");
    let name = all[this.#type][this.#type === "language" ? parseTag(code).baseName : String(code).toUpperCase()];
    if (!name && this.#type === "language") {
      const { language, script, region } = parseTag(code);
      const details = [script, all.region[region] ?? region].filter(Boolean).join(", ");
      name = all.language[language] && `${all.language[language]} (${details})`;
    }
    return name ?? (this.#fallback === "code" ? code : undefined);
  }

  resolvedOptions(): object {
    return { locale: "en", style: "long", type: this.#type, fallback: this.#fallback };
  }
}
