// `Intl.DateTimeFormat`, for the Gregorian calendar.

import { unsupported } from "../unsupported";
import { DATE_FIELDS, type DateData, dateKey, type DateToken, type Part, TIME_FIELDS, timeKey } from "./data";
import { checkNumberingSystem, choice, chooseLocale, dataOf, integerOption, type Locale } from "./locales";
import { noteSubstitute, type Options, textOf, WIDTHS, withoutUndefined } from "./locales";
import { nameOfZone, type TimeZone, timeZoneNamed } from "./time-zones";

const NUMERIC = ["numeric", "2-digit"];
const STYLES = ["full", "long", "medium", "short"];
const HOUR_CYCLES = ["h11", "h12", "h23", "h24"];

/** The options that choose what is shown, with their values. */
const FORMS: Record<string, readonly string[]> = {
  weekday: WIDTHS,
  era: WIDTHS,
  year: NUMERIC,
  month: [...NUMERIC, ...WIDTHS],
  day: NUMERIC,
  dayPeriod: WIDTHS,
  hour: NUMERIC,
  minute: NUMERIC,
  second: NUMERIC,
  timeZoneName: ["short", "long", "shortOffset", "longOffset", "shortGeneric", "longGeneric"],
};

/** Which halves a caller shows when the options name no field. */
export type Halves = "date" | "time" | "both";

interface Fields extends Partial<Record<string, string | number>> {
  fractionalSecondDigits?: number;
}

function fieldsIn(options: Options, halves: Halves, isForMethodOfDate: boolean): Fields {
  const fields: Fields = {};
  for (const [name, forms] of Object.entries(FORMS)) {
    fields[name] = choice(options, name, forms);
  }
  fields.fractionalSecondDigits = integerOption(options, "fractionalSecondDigits", 1, 3);
  const styles = { dateStyle: choice(options, "dateStyle", STYLES), timeStyle: choice(options, "timeStyle", STYLES) };
  if (styles.dateStyle || styles.timeStyle) {
    const isOfOtherHalf =
      isForMethodOfDate && halves !== "both" && styles[halves === "date" ? "timeStyle" : "dateStyle"];
    if (isOfOtherHalf || Object.values(fields).some(Boolean)) {
      throw new TypeError("Invalid option : option");
    }
    return styles;
  }
  const hasDate = Boolean(fields.weekday || fields.year || fields.month || fields.day);
  const hasTime = Boolean(
    fields.dayPeriod || fields.hour || fields.minute || fields.second || fields.fractionalSecondDigits,
  );
  const needsOwnHalf = isForMethodOfDate && halves !== "both";
  const hasEnough = needsOwnHalf ? (halves === "date" ? hasDate : hasTime) : hasDate || hasTime;
  if (!hasEnough && halves !== "time") {
    Object.assign(fields, { year: "numeric", month: "numeric", day: "numeric" });
  }
  if (!hasEnough && halves !== "date") {
    Object.assign(fields, { hour: "numeric", minute: "numeric", second: "numeric" });
  }
  return fields;
}

function patternFor(data: DateData, fields: Fields, hourCycle: string): DateToken[] {
  const hasDate = fields.dateStyle || DATE_FIELDS.some((field) => fields[field]);
  const hasTime = fields.timeStyle || fields.timeZoneName || TIME_FIELDS.some((field) => fields[field]);
  let time = hasTime ? data.patterns[data.times[timeKey(fields, hourCycle)]] : [];
  if (fields.fractionalSecondDigits && fields.second) {
    const withFraction = (token: DateToken): DateToken[] => [token, data.fractionSeparator, ["fractionalSecond"]];
    time = time.flatMap((token) => (token[0] === "second" ? withFraction(token) : [token]));
  } else if (fields.fractionalSecondDigits) {
    time = [...time, ...(hasTime ? [" "] : []), ["fractionalSecond"]];
  }
  if (!hasDate) {
    return time;
  }
  const [alone, withTime, withZone] = data.dates[dateKey(fields)];
  if (time.length === 0) {
    return data.patterns[alone];
  }
  const pattern = data.patterns[fields.timeZoneName ? withZone : withTime];
  return pattern.flatMap((token) => (token[0] === "time" ? time : [token]));
}

function hourIn(cycle: string, hour: number): number {
  const length = cycle === "h11" || cycle === "h12" ? 12 : 24;
  const startsAtZero = cycle === "h11" || cycle === "h23";
  return hour % length || (startsAtZero ? 0 : length);
}

export class DateTimeFormat {
  readonly #locale: Locale;
  readonly #data: DateData;
  readonly #zone: TimeZone;
  readonly #fields: Fields;
  readonly #hourCycle: string;
  readonly #pattern: DateToken[];

  /** `halves` is given only by the methods of `Date`. */
  constructor(locales?: unknown, options: Options = {}, halves?: Halves) {
    this.#locale = chooseLocale(locales);
    this.#data = dataOf(this.#locale, "dates");
    this.#zone = timeZoneNamed(options.timeZone);
    this.#fields = fieldsIn(options, halves ?? "date", halves !== undefined);

    const { usual, twelve, twentyFour } = this.#data.hourCycles;
    const wantedCycle = choice({ hourCycle: options.hourCycle ?? this.#locale.keywords.hc }, "hourCycle", HOUR_CYCLES);
    if (options.hour12 === undefined) {
      this.#hourCycle = wantedCycle ?? usual;
    } else {
      this.#hourCycle = options.hour12 ? twelve : twentyFour;
    }
    this.#pattern = patternFor(this.#data, this.#fields, this.#hourCycle);

    checkNumberingSystem(this.#locale, options);
    const calendar = options.calendar ?? this.#locale.keywords.ca ?? "gregory";
    if (calendar !== "gregory" && calendar !== "iso8601") {
      noteSubstitute(`the calendar ${calendar}`, "the Gregorian one");
    }
    if (this.#fields.dayPeriod) {
      noteSubstitute("the option dayPeriod", "the usual form of the hour");
    }
  }

  get format(): (date?: Date | number) => string {
    // V8 keeps ICU's narrow space in the parts, and writes a plain one in the text.
    return (date) => textOf(this.formatToParts(date)).replaceAll("\u202f", " ");
  }

  formatToParts(date: Date | number = Date.now()): Part[] {
    const instant = new Date(Number(date)).getTime();
    if (Number.isNaN(instant)) {
      throw new RangeError("Invalid time value");
    }
    const clock = new Date(instant + 1000 * this.#zone.offsetAt(instant));
    const parts: Part[] = [];
    for (const token of this.#pattern) {
      if (typeof token !== "string") {
        parts.push({ type: token[0], value: this.#write(token[0], token[1], clock, instant) });
      } else if (parts.at(-1)?.type === "literal") {
        parts.at(-1)!.value += token;
      } else {
        parts.push({ type: "literal", value: token });
      }
    }
    return parts;
  }

  /** `clock` has the zone's time in its fields for UTC. */
  #write(field: string, form: string | number | undefined, clock: Date, instant: number): string {
    const year = clock.getUTCFullYear();
    const named = (index: number) => this.#data.names[form as number][index];
    const digits = (number: number) => (form === "2-digit" ? String(number % 100).padStart(2, "0") : String(number));
    switch (field) {
      case "weekday":
        return named(clock.getUTCDay());
      case "era":
        return this.#data.eras[this.#fields.era ?? "short"][year > 0 ? 1 : 0];
      case "year":
        return digits(year > 0 ? year : 1 - year);
      case "month":
        return typeof form === "number" ? named(clock.getUTCMonth()) : digits(clock.getUTCMonth() + 1);
      case "day":
        return digits(clock.getUTCDate());
      case "dayPeriod":
        return named(clock.getUTCHours());
      case "hour":
        return digits(hourIn(this.#hourCycle, clock.getUTCHours()));
      case "minute":
        return digits(clock.getUTCMinutes());
      case "second":
        return digits(clock.getUTCSeconds());
      case "fractionalSecond":
        return String(clock.getUTCMilliseconds()).padStart(3, "0").slice(0, this.#fields.fractionalSecondDigits);
      default: {
        const style = this.#fields.timeZoneName ?? (this.#fields.timeStyle === "full" ? "long" : "short");
        return nameOfZone(this.#locale, this.#zone, String(style), instant);
      }
    }
  }

  formatRange(start: Date | number, end: Date | number): string {
    const [from, to] = [this.format(start), this.format(end)];
    // ICU would leave out the fields that both ends share. This says the same at more length.
    return from === to ? from : `${from}\u2009–\u2009${to}`;
  }

  formatRangeToParts(): never {
    throw unsupported("give the parts of a range of dates (formatRangeToParts)");
  }

  resolvedOptions(): object {
    const hasHour = this.#pattern.some((token) => token[0] === "hour");
    const fields: Fields = { ...this.#fields, dayPeriod: undefined };
    for (const [field, form] of this.#pattern.filter((token) => typeof token !== "string")) {
      if (fields[field] && typeof form === "string") {
        fields[field] = form;
      }
    }
    return withoutUndefined({
      locale: this.#locale.name,
      calendar: "gregory",
      numberingSystem: "latn",
      timeZone: this.#zone.name,
      hourCycle: hasHour ? this.#hourCycle : undefined,
      hour12: hasHour ? this.#hourCycle.startsWith("h1") : undefined,
      ...fields,
    });
  }
}
