// Time zones: their offsets and their names.

import { native } from "../native";
import type { ZoneNames } from "./data";
import { dataOf, english, type Locale, noteEnglishNames, noteSubstitute } from "./locales";

/** See src/native/time_zones.rs. */
const zones = native<{
  localName(): string | undefined;
  properName(name: string): string | undefined;
  offset(name: string | undefined, seconds: number): number;
}>("time_zones");

const NAMES_OF_UTC = /^(Etc\/)?(UTC|UCT|GMT[+-]?0?|Universal|Zulu|Greenwich)$/;

export interface TimeZone {
  name?: string;
  /** How many seconds the clocks are ahead of UTC. */
  offsetAt(milliseconds: number): number;
}

/** The zone of that name, or else the local one. */
export function timeZoneNamed(given: unknown): TimeZone {
  const fixed = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(String(given));
  if (fixed) {
    const [, sign, hours, minutes = "00"] = fixed;
    const seconds = (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
    return { name: `${sign}${hours}:${minutes}`, offsetAt: () => seconds };
  }
  const name = given === undefined ? zones.localName() : zones.properName(String(given).toWellFormed());
  if (given !== undefined && name === undefined) {
    throw new RangeError(`Invalid time zone specified: ${given}`);
  }
  if (name !== undefined && NAMES_OF_UTC.test(name)) {
    return { name: "UTC", offsetAt: () => 0 };
  }
  return { name, offsetAt: (milliseconds) => zones.offset(name, Math.floor(milliseconds / 1000)) };
}

function offsetName(locale: Locale, seconds: number, isLong: boolean): string {
  const { prefix, minus } = dataOf(locale, "dates").offset;
  const size = Math.abs(seconds);
  const [hours, ...rest] = [Math.floor(size / 3600), Math.floor(size / 60) % 60, size % 60].map(String);
  while (rest.at(-1) === "0" && rest.length > (isLong ? 1 : 0)) {
    rest.pop();
  }
  const numbers = [hours.padStart(isLong ? 2 : 1, "0"), ...rest.map((number) => number.padStart(2, "0"))];
  return `${prefix}${seconds < 0 ? minus : "+"}${numbers.join(":")}`;
}

/** `style` is a value of the option `timeZoneName`. */
export function nameOfZone(locale: Locale, zone: TimeZone, style: string, milliseconds: number): string {
  const seconds = zone.offsetAt(milliseconds);
  const isLong = style.startsWith("long");
  if (style.endsWith("Generic")) {
    noteSubstitute("the generic name of a time zone", "its name at that time of year");
  }
  let names: ZoneNames = {};
  if (!style.endsWith("Offset") && isLong) {
    noteEnglishNames(locale, "time zones");
    names = english("zones").longNames;
  } else if (!style.endsWith("Offset")) {
    names = dataOf(locale, "dates").shortZoneNames;
  }
  return names[zone.name ?? ""]?.[seconds / 60] ?? offsetName(locale, seconds, isLong);
}
