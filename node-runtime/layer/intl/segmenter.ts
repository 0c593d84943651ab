// `Intl.Segmenter`. Words are found by Unicode's rules alone, where ICU also has dictionaries for Chinese, Japanese
// and Thai.

import { native } from "../native";
import { note } from "../notes";
import { choice, getCanonicalLocales, type Options, USUAL_LOCALE } from "./locales";

/** See src/native/segments.rs. */
const segments = native<{ ends(text: string, granularity: string): number[] }>("segments");

const SCRIPTS_WITHOUT_SPACES = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

interface Segment {
  segment: string;
  index: number;
  input: string;
  isWordLike?: boolean;
}

class Segments {
  readonly #input: string;
  readonly #ends: number[];
  readonly #isWords: boolean;

  constructor(input: string, granularity: string) {
    this.#input = input;
    this.#ends = segments.ends(input.toWellFormed(), granularity);
    this.#isWords = granularity === "word";
    if (this.#isWords && SCRIPTS_WITHOUT_SPACES.test(input)) {
      note("The sandbox cannot find the words in a script that has no spaces, and took each character for one.");
    }
  }

  #at(position: number): Segment {
    const index = this.#ends[position - 1] ?? 0;
    const segment = this.#input.slice(index, this.#ends[position]);
    const found = { segment, index, input: this.#input };
    return this.#isWords ? { ...found, isWordLike: /[\p{L}\p{N}]/u.test(segment) } : found;
  }

  containing(index = 0): Segment | undefined {
    const position = this.#ends.findIndex((end) => end > index);
    return index < 0 || position === -1 ? undefined : this.#at(position);
  }

  *[Symbol.iterator](): Generator<Segment> {
    for (let position = 0; position < this.#ends.length; position++) {
      yield this.#at(position);
    }
  }
}

export class Segmenter {
  readonly #locale: string;
  readonly #granularity: string;

  constructor(locales?: unknown, options: Options = {}) {
    this.#locale = getCanonicalLocales(locales)[0] ?? USUAL_LOCALE;
    this.#granularity = choice(options, "granularity", ["grapheme", "word", "sentence"]) ?? "grapheme";
  }

  static supportedLocalesOf(locales: unknown): string[] {
    return getCanonicalLocales(locales);
  }

  segment(text: unknown): Segments {
    return new Segments(String(text), this.#granularity);
  }

  resolvedOptions(): object {
    return { locale: this.#locale, granularity: this.#granularity };
  }
}
