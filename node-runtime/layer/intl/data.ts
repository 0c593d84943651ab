// The shape of a locale's data. node-runtime/locales records it from Node's own ICU when the runtime is built.

/** The first locale of each language also serves for that language alone. */
export const LOCALES = [
  "en-US",
  "en-AU",
  "en-CA",
  "en-GB",
  "en-IN",
  "de-DE",
  "es-ES",
  "es-MX",
  "fr-FR",
  "it-IT",
  "ja-JP",
  "ko-KR",
  "nl-NL",
  "pl-PL",
  "pt-BR",
  "ru-RU",
  "sv-SE",
  "tr-TR",
  "zh-CN",
  "zh-TW",
];

export interface Part {
  type: string;
  value: string;
  unit?: string;
}

/** Text around a number, as parts, one of which has the type "number". */
export type Template = Part[];
/** A template for each plural category. That of "other" serves for any that is missing. */
export type PluralTemplates = Record<string, Template>;

/**
 * Literal text, or a field with the way to write it: "numeric", "2-digit", or the index of a list of names. The field
 * "time" stands for the whole time of day.
 */
export type DateToken = string | [field: string, form?: string | number];

export const DATE_FIELDS = ["weekday", "era", "year", "month", "day"] as const;
export const TIME_FIELDS = ["hour", "minute", "second"] as const;

type Fields = Partial<Record<string, unknown>>;

function keyOf(fields: readonly string[], options: Fields): string {
  return fields.map((field) => String(options[field] ?? "").slice(0, 2)).join();
}

/** Patterns are recorded only with the short era, whose names the other widths replace. */
export function dateKey(options: Fields): string {
  return String(options.dateStyle ?? keyOf(DATE_FIELDS, { ...options, era: options.era && "short" }));
}

export function timeKey(options: Fields, hourCycle: string): string {
  const zone = options.timeZoneName ? " zone" : "";
  return `${options.timeStyle ?? keyOf(TIME_FIELDS, options)} ${hourCycle}${zone}`;
}

/** A zone's names, by the minutes that its clocks are ahead of UTC. */
export type ZoneNames = Record<string, Record<number, string>>;

export interface DateData {
  hourCycles: { usual: string; twelve: string; twentyFour: string };
  names: string[][];
  eras: Record<string, string[]>;
  patterns: DateToken[][];
  /** Indexes of patterns: the date alone, with a time, and with a time and its zone. */
  dates: Record<string, [alone: number, withTime: number, withZone: number]>;
  times: Record<string, number>;
  fractionSeparator: string;
  /** What comes before an offset, such as "GMT", and its signs. */
  offset: { prefix: string; minus: string };
  /** Only the names that are not an offset. */
  shortZoneNames: ZoneNames;
}

export interface NumberData {
  decimal: string;
  group: string;
  /** The digits that a number must have to be grouped, and how many are in each group but the last. */
  groupsFrom: number;
  groupSize: number;
  notANumber: string;
  exponent: string;
  /** For each style, the templates of a number with no sign, with a minus and with a plus. */
  styles: Record<string, Record<"none" | "minus" | "plus", Template>>;
  /** The symbol and the narrow symbol of each currency that has either. */
  currencies: Record<string, [string, string]>;
  /** For each power of ten, the power by which it is divided, and what follows it. */
  compact: Record<string, { scale: number; templates: PluralTemplates }[]>;
}

export interface WordData {
  /** By style and unit. `named` has such words as "yesterday", by their number. */
  relativeTimes: Record<string, { past: PluralTemplates; future: PluralTemplates; named: Record<number, string> }>;
  /** By type and style: what is between the items of a pair, and at the start, middle and end of a longer list. */
  lists: Record<string, Record<"pair" | "start" | "middle" | "end", string>>;
}

export interface LocaleData {
  dates: DateData;
  numbers: NumberData;
  words: WordData;
}

/** What is too large to have for every locale, and is recorded in English. */
export interface EnglishData {
  zones: { names: string[]; longNames: ZoneNames };
  /** By unit and width. */
  units: Record<string, PluralTemplates>;
  currencies: Record<string, { digits: number; one: string; other: string }>;
  /** The likely script and region of each language, and how each region counts its weeks. */
  places: { likely: Record<string, [script: string, region: string]>; weeks: Record<string, object> };
  /** By type and code. */
  displayNames: Record<string, Record<string, string>>;
}
