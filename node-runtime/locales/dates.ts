// Records how a locale writes dates, times and time zones.

import { type DateData, dateKey, type DateToken, timeKey, type ZoneNames } from "../layer/intl/data";
import { combinations, valueIn, WIDTHS } from "./templates";

const NUMERIC = [undefined, "numeric", "2-digit"];
const STYLES = ["full", "long", "medium", "short"];
const HOUR_CYCLES = ["h11", "h12", "h23", "h24"];
const PARTS_OF_TIME = ["hour", "minute", "dayPeriod", "timeZoneName"];

/** Each field has one digit here, which shows whether it is padded. */
const SAMPLE = Date.UTC(2003, 1, 4, 5, 6, 7);

/** For each field that has names, a time with each of its values. */
const NAMED_VALUES: Record<string, number[]> = {
  weekday: Array.from({ length: 7 }, (_, day) => Date.UTC(2003, 5, 1 + day)),
  month: Array.from({ length: 12 }, (_, month) => Date.UTC(2003, month, 4)),
  dayPeriod: Array.from({ length: 24 }, (_, hour) => Date.UTC(2003, 1, 4, hour, 30)),
};

/** ICU lists these zones under older names, or not at all. */
const OTHER_ZONES = [
  ...["UTC", "US/Eastern", "US/Central", "US/Mountain", "US/Pacific", "Asia/Kolkata", "Asia/Kathmandu", "Asia/Yangon"],
  ...["Asia/Ho_Chi_Minh", "Europe/Kyiv", "America/Argentina/Buenos_Aires", "America/Indiana/Indianapolis"],
];

function formatter(locale: string, options: object): Intl.DateTimeFormat {
  return new Intl.DateTimeFormat(locale, { timeZone: "UTC", ...options });
}

/** Keeps one copy of each value, and gives its index. */
class Table<Value> {
  readonly values: Value[] = [];
  private readonly indexes = new Map<string, number>();

  add(value: Value): number {
    const key = JSON.stringify(value);
    if (!this.indexes.has(key)) {
      this.indexes.set(key, this.values.push(value) - 1);
    }
    return this.indexes.get(key)!;
  }
}

function patternOf(format: Intl.DateTimeFormat, names: Table<string[]>): DateToken[] {
  return format.formatToParts(SAMPLE).map(({ type, value }) => {
    if (type === "literal") {
      return value;
    }
    if (/^\d+$/.test(value)) {
      return [type, value.startsWith("0") ? "2-digit" : "numeric"];
    }
    const times = NAMED_VALUES[type];
    return times ? [type, names.add(times.map((time) => valueIn(format.formatToParts(time), type)))] : [type];
  });
}

/** Puts one token in place of the time of day. */
function withTimeLeftOpen(pattern: DateToken[]): DateToken[] {
  const isOfTime = (token: DateToken) => typeof token !== "string" && PARTS_OF_TIME.includes(token[0]);
  return [
    ...pattern.slice(0, pattern.findIndex(isOfTime)),
    ["time"],
    ...pattern.slice(pattern.findLastIndex(isOfTime) + 1),
  ];
}

export function zoneNames(locale: string, timeZoneName: string): ZoneNames {
  const names: ZoneNames = {};
  for (const timeZone of [...Intl.supportedValuesOf("timeZone"), ...OTHER_ZONES]) {
    const format = formatter(locale, {
      timeZone,
      timeZoneName,
      hour: "numeric",
      minute: "numeric",
      hourCycle: "h23",
      day: "numeric",
    });
    // These are at noon on the 15th, in winter and in summer.
    for (const month of [0, 6]) {
      const parts = format.formatToParts(Date.UTC(2025, month, 15, 12));
      const [day, hour, minute] = ["day", "hour", "minute"].map((type) => Number(valueIn(parts, type)));
      const name = valueIn(parts, "timeZoneName");
      if (!/\d/.test(name)) {
        names[timeZone] = { ...names[timeZone], [((day - 15) * 24 + hour - 12) * 60 + minute]: name };
      }
    }
  }
  return names;
}

export function recordDates(locale: string): DateData {
  const names = new Table<string[]>();
  const patterns = new Table<DateToken[]>();
  const pattern = (options: object) => patternOf(formatter(locale, options), names);

  const dates: DateData["dates"] = {};
  const dateFields = {
    weekday: [undefined, ...WIDTHS],
    era: [undefined, "short"],
    year: NUMERIC,
    month: [...NUMERIC, ...WIDTHS],
    day: NUMERIC,
  };
  for (const options of [...combinations(dateFields), ...combinations({ dateStyle: STYLES })]) {
    const time = options.dateStyle ? { timeStyle: "short" } : { hour: "numeric", minute: "numeric" };
    const withTime = withTimeLeftOpen(pattern({ ...options, ...time }));
    const zone = options.dateStyle ? {} : { timeZoneName: "short" };
    const withZone = withTimeLeftOpen(pattern({ ...options, ...time, ...zone }));
    dates[dateKey(options)] = [patterns.add(pattern(options)), patterns.add(withTime), patterns.add(withZone)];
  }

  const times: DateData["times"] = {};
  const timeFields = {
    hour: NUMERIC,
    minute: NUMERIC,
    second: NUMERIC,
    timeZoneName: [undefined, "short"],
    hourCycle: HOUR_CYCLES,
  };
  for (const options of [...combinations(timeFields), ...combinations({ timeStyle: STYLES, hourCycle: HOUR_CYCLES })]) {
    const isOnlyZone = !(options.timeStyle || options.hour || options.minute || options.second);
    times[timeKey(options, options.hourCycle!)] = patterns.add(isOnlyZone ? [["timeZoneName"]] : pattern(options));
  }

  const cycleWith = (hour12?: boolean) => formatter(locale, { hour: "numeric", hour12 }).resolvedOptions().hourCycle!;
  const erasIn = (era: string) =>
    ["-000100", "2000"].map((year) =>
      valueIn(formatter(locale, { era }).formatToParts(new Date(`${year}-06-01`)), "era"),
    );
  const offset = valueIn(
    formatter(locale, { timeZone: "Etc/GMT+5", timeZoneName: "shortOffset" }).formatToParts(SAMPLE),
    "timeZoneName",
  );
  return {
    hourCycles: { usual: cycleWith(undefined), twelve: cycleWith(true), twentyFour: cycleWith(false) },
    names: names.values,
    eras: Object.fromEntries(WIDTHS.map((width) => [width, erasIn(width)])),
    patterns: patterns.values,
    dates,
    times,
    fractionSeparator: valueIn(
      formatter(locale, { second: "numeric", fractionalSecondDigits: 1 }).formatToParts(SAMPLE),
      "literal",
    ),
    offset: { prefix: offset.slice(0, -2), minus: offset.at(-2)! },
    shortZoneNames: zoneNames(locale, "short"),
  };
}
