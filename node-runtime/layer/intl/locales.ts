// Chooses a locale for what a server asks for, and loads its data.

import { note } from "../notes";
import { type EnglishData, type LocaleData, LOCALES } from "./data";

export const USUAL_LOCALE = "en-US";

export interface Locale {
  /** What `resolvedOptions` reports. */
  name: string;
  /** The locale whose data is used. */
  source: string;
  /** The settings that follow `-u-` in the tag, such as `hc` for the hour cycle. */
  keywords: Record<string, string>;
}

const LANGUAGE_TAG =
  /^([a-z]{2,3}|[a-z]{5,8})(-[a-z]{4})?(-[a-z]{2}|-\d{3})?((?:-[a-z\d]{5,8}|-\d[a-z\d]{3})*)((?:-[a-z\d](?:-[a-z\d]{1,8})+)*)$/;

/** Other names of the locales that have data. */
const ALIASES: Record<string, string> = {
  "zh-Hans": "zh-CN",
  "zh-Hans-CN": "zh-CN",
  "zh-Hant": "zh-TW",
  "zh-Hant-TW": "zh-TW",
};

export function parseTag(tag: unknown) {
  const match = LANGUAGE_TAG.exec(String(tag).toLowerCase());
  if (!match) {
    throw new RangeError("Incorrect locale information provided");
  }
  const [, language, scriptPart, regionPart, variants, extensions] = match;
  const script = scriptPart && scriptPart[1].toUpperCase() + scriptPart.slice(2);
  const region = regionPart?.slice(1).toUpperCase();
  const baseName = [language, script, region].filter(Boolean).join("-") + variants;
  const settings = /-u((?:-[a-z\d]{2,8})+)/.exec(extensions)?.[1] ?? "";
  const pairs = Array.from(settings.matchAll(/-(\w\w)\b((?:-\w{3,8})*)/g), ([, key, value]) => [key, value.slice(1)]);
  return {
    language,
    script,
    region,
    baseName,
    extensions,
    keywords: Object.fromEntries(pairs) as Record<string, string>,
  };
}

export function getCanonicalLocales(locales: unknown): string[] {
  const isOne = typeof locales === "string" || (locales as { baseName?: string } | undefined)?.baseName;
  const tags = isOne ? [locales] : Array.from((locales ?? []) as unknown[]);
  return [...new Set(tags.map(parseTag).map(({ baseName, extensions }) => baseName + extensions))];
}

function sourceOfLanguage(language: string): string | undefined {
  return LOCALES.find((locale) => locale.startsWith(`${language}-`));
}

export function supportedLocalesOf(locales: unknown): string[] {
  return getCanonicalLocales(locales).filter((tag) => sourceOfLanguage(parseTag(tag).language));
}

/** Tells the user that a text is not in the form that the server asked for. */
export function noteSubstitute(wanted: string, used: string): void {
  note(`The sandbox cannot format with ${wanted}, and used ${used}.`);
}

export function chooseLocale(locales: unknown): Locale {
  if (locales === undefined || locales === USUAL_LOCALE) {
    return { name: USUAL_LOCALE, source: USUAL_LOCALE, keywords: {} };
  }
  // "default" is no language, and is widely written to mean the usual one.
  const tags = getCanonicalLocales(locales).filter((tag) => tag !== "default");
  const { language, baseName, keywords } = parseTag(supportedLocalesOf(tags)[0] ?? USUAL_LOCALE);
  const source = LOCALES.includes(baseName) ? baseName : (ALIASES[baseName] ?? sourceOfLanguage(language)!);
  const isExact = [source, language].includes(baseName) || baseName in ALIASES;
  if (tags.length > 0 && (!isExact || parseTag(tags[0]).baseName !== baseName)) {
    noteSubstitute(`the locale ${tags[0]}`, source);
  }
  return { name: isExact ? baseName : source, source, keywords };
}

const unpacked = new Map<string, unknown>();

/** Each file that build.mjs makes of the recorded data has compressed JSON, in Base64. */
function recorded<Data>(name: string): Data {
  if (!unpacked.has(name)) {
    const { processWhole } = require("../zlib/codec") as typeof import("../zlib/codec");
    const packed = Buffer.from(require(`intl/recorded/${name}`).packed, "base64");
    unpacked.set(name, JSON.parse(String(processWhole("inflateRaw", packed, {}))));
  }
  return unpacked.get(name) as Data;
}

export function dataOf<Area extends keyof LocaleData>(locale: Locale, area: Area): LocaleData[Area] {
  return recorded(`${locale.source}/${area}`);
}

export function english<Area extends keyof EnglishData>(area: Area): EnglishData[Area] {
  return recorded(`english/${area}`);
}

/** Call this when English names are about to be used for a locale. */
export function noteEnglishNames(locale: Locale, kind: string): void {
  if (!locale.source.startsWith("en-")) {
    noteSubstitute(`the names of ${kind} in ${locale.name}`, "English");
  }
}

export function checkNumberingSystem(locale: Locale, options: Options): void {
  const system = options.numberingSystem ?? locale.keywords.nu ?? "latn";
  if (system !== "latn") {
    noteSubstitute(`the numbering system ${system}`, "latn");
  }
}

export type Options = Record<string, unknown>;

/** An option that must be one of some words, if it is given. */
export function choice<Word extends string>(options: Options, name: string, words: readonly Word[]): Word | undefined {
  const value = options[name];
  if (value !== undefined && !words.includes(String(value) as Word)) {
    throw new RangeError(`Value ${value} out of range for options property ${name}`);
  }
  return value === undefined ? undefined : (String(value) as Word);
}

export function integerOption(options: Options, name: string, least: number, most: number): number | undefined {
  if (options[name] === undefined) {
    return undefined;
  }
  const value = Number(options[name]);
  if (!(value >= least && value <= most)) {
    throw new RangeError(`${name} value is out of range.`);
  }
  return Math.floor(value);
}

export const WIDTHS = ["long", "short", "narrow"] as const;

export function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}

export function textOf(parts: { value: string }[]): string {
  return parts.map((part) => part.value).join("");
}
