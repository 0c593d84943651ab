// `Intl.Collator`, with the order that Unicode gives to text of no particular language, which is that of English.
//
// Each string becomes a key, and keys are compared as plain strings. A key has the letters without their accents and
// case, then the accents, and then the case, so that each counts only where what comes before it is equal.

import { choice, getCanonicalLocales, noteSubstitute, type Options, parseTag, USUAL_LOCALE } from "./locales";

/** The languages whose alphabets are in that same order. */
const PLAIN_LANGUAGES = ["default", "und", "en", "de", "fr", "id", "it", "nl", "pt"];

const PUNCTUATION = "\t\n\v\f\r _-‐‒–—,、;:!¡?¿.。·'‘’‚‹›\"“”„«»()[]{}「」§¶@*/\\&#%†‡•";
const SYMBOLS = "`´¨^¯°©®←→↑↓+±÷×<=>¬|¦~";
const CURRENCIES = "¤¢$£¥€";
/** Accents in their order, which is not that of their code points. */
const ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335";

/** Letters that sort as others with an accent, and that Unicode does not take apart. */
const EXPANSIONS: Record<string, string> = {
  ß: "s\u036fs",
  æ: "a\u036fe",
  œ: "o\u036fe",
  ø: "o\u0338",
  ł: "l\u0335",
  đ: "d\u0335",
  ð: "d\u036f",
  ς: "σ",
  й: "й",
};

/** The first character of each weight says what kind of thing it is. */
const KINDS = { punctuation: "a", symbol: "b", currency: "c", digit: "d", letter: "e" };
const NO_ACCENT = "\x01";
const END_OF_LEVEL = "\0";
const MAX_KEPT_KEYS = 10_000;

/** What a character counts as before its accents and case are looked at. Control characters count as nothing. */
function weightOf(character: string): string {
  const listed = (kind: string, list: string) =>
    list.includes(character) && kind + String.fromCharCode(1 + list.indexOf(character));
  const known =
    listed(KINDS.punctuation, PUNCTUATION) || listed(KINDS.symbol, SYMBOLS) || listed(KINDS.currency, CURRENCIES);
  if (known) {
    return known;
  }
  if (/[\p{Cc}\p{Cf}\ufe0f]/u.test(character)) {
    return "";
  }
  const kinds = [
    [/[\p{P}\p{Z}]/u, KINDS.punctuation],
    [/\p{Sc}/u, KINDS.currency],
    [/\p{S}/u, KINDS.symbol],
    [/\p{N}/u, KINDS.digit],
  ] as const;
  return (kinds.find(([pattern]) => pattern.test(character))?.[1] ?? KINDS.letter) + character;
}

/** What one character adds to each level of a key. */
interface Weights {
  base: string;
  accents: string;
  cases: string;
}

const weightsOfCharacters = new Map<string, Weights>();

function weightsOf(character: string): Weights {
  let weights = weightsOfCharacters.get(character);
  if (weights) {
    return weights;
  }
  weights = { base: "", accents: "", cases: "" };
  const lower = character.toLowerCase();
  const letterCase = lower === character ? "l" : "u";
  for (const piece of EXPANSIONS[lower] ?? lower.normalize("NFKD")) {
    if (/[\u0300-\u036f\u3099\u309a]/.test(piece)) {
      weights.accents += ACCENTS.includes(piece) ? String.fromCharCode(2 + ACCENTS.indexOf(piece)) : piece;
    } else if (weightOf(piece)) {
      weights.base += weightOf(piece);
      weights.accents += NO_ACCENT;
      weights.cases += letterCase;
    }
  }
  weightsOfCharacters.set(character, weights);
  return weights;
}

export class Collator {
  readonly #settings;
  /** A language with an order of its own, which is not followed. */
  readonly #wantedLocale?: string;
  /** A sort compares each string many times. */
  readonly #keys = new Map<string, string>();

  constructor(locales?: unknown, options: Options = {}) {
    const { language, baseName, keywords } = parseTag(getCanonicalLocales(locales)[0] ?? USUAL_LOCALE);
    const isPlain = PLAIN_LANGUAGES.includes(language);
    this.#wantedLocale = isPlain ? undefined : baseName;
    this.#settings = {
      locale: isPlain && language !== "default" ? baseName : USUAL_LOCALE,
      usage: choice(options, "usage", ["sort", "search"]) ?? "sort",
      sensitivity: choice(options, "sensitivity", ["base", "accent", "case", "variant"]) ?? "variant",
      ignorePunctuation: Boolean(options.ignorePunctuation),
      collation: "default",
      numeric: Boolean(options.numeric ?? ["", "true"].includes(keywords.kn)),
      caseFirst: choice(options, "caseFirst", ["upper", "lower", "false"]) ?? keywords.kf ?? "false",
    };
  }

  #makeKey(text: string): string {
    const { numeric, ignorePunctuation, sensitivity, caseFirst } = this.#settings;
    let base = "";
    let accents = "";
    let cases = "";
    for (const piece of numeric ? (text.match(/\d+|[^]/gu) ?? []) : text) {
      if (numeric && piece[0] >= "0" && piece[0] <= "9") {
        // A longer number is a larger one.
        const digits = piece.replace(/^0+(?=\d)/, "");
        base += KINDS.digit + String.fromCharCode(digits.length) + digits;
        continue;
      }
      const weights = weightsOf(piece);
      if (!ignorePunctuation || weights.base[0] !== KINDS.punctuation) {
        base += weights.base;
        accents += weights.accents;
        cases += weights.cases;
      }
    }
    const countsAccents = sensitivity === "accent" || sensitivity === "variant";
    const countsCase = sensitivity === "case" || sensitivity === "variant";
    const orderedCases = caseFirst === "upper" ? cases.replaceAll("u", "U") : cases;
    return [base, countsAccents ? accents : "", countsCase ? orderedCases : ""].join(END_OF_LEVEL);
  }

  #keyOf(text: string): string {
    let key = this.#keys.get(text);
    if (key === undefined) {
      if (this.#wantedLocale && /\P{ASCII}/u.test(text)) {
        noteSubstitute(`the alphabetical order of ${this.#wantedLocale}`, "that of English");
      }
      if (this.#keys.size === MAX_KEPT_KEYS) {
        this.#keys.clear();
      }
      key = this.#makeKey(text.normalize("NFC"));
      this.#keys.set(text, key);
    }
    return key;
  }

  get compare(): (one: unknown, other: unknown) => number {
    return (one, other) => {
      const first = this.#keyOf(String(one));
      const second = this.#keyOf(String(other));
      return Number(first > second) - Number(first < second);
    };
  }

  resolvedOptions(): object {
    return { ...this.#settings };
  }
}
