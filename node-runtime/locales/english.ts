// Records the names that are kept only in English.

import type { EnglishData } from "../layer/intl/data";
import { zoneNames } from "./dates";
import { pluralTemplates, valueIn, WIDTHS } from "./templates";

const LOCALE = "en-US";
const RATES = ["byte", "kilobyte", "megabyte", "gigabyte", "bit", "kilobit", "megabit", "gigabit", "meter"];
const COMPOUND_UNITS = [
  "kilometer-per-hour",
  "mile-per-hour",
  "mile-per-gallon",
  ...RATES.map((unit) => `${unit}-per-second`),
];
/** The languages that have a name of their own in some region or script. */
const DIALECTS = "de-AT de-CH en-AU en-CA en-GB en-US es-ES es-MX fr-CA fr-CH nl-BE pt-BR pt-PT zh-Hans zh-Hant".split(
  " ",
);

function displayNames(type: Intl.DisplayNamesType, codes: string[]): Record<string, string> {
  const names = new Intl.DisplayNames(LOCALE, { type, fallback: "none" });
  return Object.fromEntries(codes.map((code) => [code, names.of(code)]).filter(([, name]) => name));
}

/** Node 22 has a property where the standard, and later versions, have a method. */
type WithWeeks = Intl.Locale & { getWeekInfo?(): object; weekInfo?: object };

function places(codes: string[]): EnglishData["places"] {
  const recorded: EnglishData["places"] = { likely: {}, weeks: {} };
  for (const code of codes) {
    const { script, region } = new Intl.Locale(code).maximize();
    if (script && region) {
      recorded.likely[code] = [script, region];
    }
    const inRegion: WithWeeks = new Intl.Locale("en", { region: code });
    recorded.weeks[code.toUpperCase()] = inRegion.getWeekInfo?.() ?? inRegion.weekInfo!;
  }
  return recorded;
}

export function recordEnglish(): EnglishData {
  const units: EnglishData["units"] = {};
  for (const unit of [...Intl.supportedValuesOf("unit"), ...COMPOUND_UNITS]) {
    for (const unitDisplay of WIDTHS) {
      const format = new Intl.NumberFormat(LOCALE, { style: "unit", unit, unitDisplay });
      units[`${unit} ${unitDisplay}`] = pluralTemplates(LOCALE, (number) => format.formatToParts(number));
    }
  }

  const currencies: EnglishData["currencies"] = {};
  for (const currency of Intl.supportedValuesOf("currency")) {
    const options = { style: "currency", currency, currencyDisplay: "name" } as const;
    const format = new Intl.NumberFormat(LOCALE, { ...options, maximumFractionDigits: 0 });
    currencies[currency] = {
      digits: new Intl.NumberFormat(LOCALE, options).resolvedOptions().maximumFractionDigits!,
      one: valueIn(format.formatToParts(1), "currency"),
      other: valueIn(format.formatToParts(2), "currency"),
    };
  }

  const letters = [..."abcdefghijklmnopqrstuvwxyz"];
  const pairs = letters.flatMap((first) => letters.map((second) => first + second));
  return {
    zones: { names: Intl.supportedValuesOf("timeZone"), longNames: zoneNames(LOCALE, "long") },
    places: places(pairs),
    units,
    currencies,
    displayNames: {
      language: displayNames("language", [...pairs, ...DIALECTS]),
      region: displayNames(
        "region",
        pairs.map((pair) => pair.toUpperCase()),
      ),
      currency: displayNames("currency", Intl.supportedValuesOf("currency")),
    },
  };
}
