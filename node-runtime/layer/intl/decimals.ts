// Exact decimal numbers, and the options that say how to round them.

import { choice, integerOption, type Options } from "./locales";

/** The number is `digits` times ten to the power of `exponent`. */
export interface Decimal {
  isNegative: boolean;
  digits: bigint;
  exponent: number;
}

const ROUNDING_MODES = [
  "ceil",
  "floor",
  "expand",
  "trunc",
  "halfCeil",
  "halfFloor",
  "halfExpand",
  "halfTrunc",
  "halfEven",
];

export interface Rounding {
  minimumIntegerDigits: number;
  minimumFractionDigits?: number;
  maximumFractionDigits?: number;
  minimumSignificantDigits?: number;
  maximumSignificantDigits?: number;
  roundingIncrement: number;
  roundingMode: string;
  /** Which rounding wins where both kinds of digits are given. */
  roundingPriority: string;
  trailingZeroDisplay: string;
}

/** Reads a number in the form in which JavaScript writes it. There is none for NaN and the infinities. */
export function parseDecimal(text: string): Decimal | undefined {
  const match = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,3}))?$/i.exec(text);
  if (!match) {
    return undefined;
  }
  const [, sign, whole, fraction, exponent = "0"] = match;
  return { isNegative: sign === "-", digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
}

/** The power of ten of the first digit. */
export function magnitudeOf({ digits, exponent }: Decimal): number {
  return digits === 0n ? 0 : String(digits).length - 1 + exponent;
}

export function timesPowerOfTen(number: Decimal, power: number): Decimal {
  return { ...number, exponent: number.exponent + power };
}

/** `usual` has the least and the most digits of the fraction for the style. */
export function roundingIn(options: Options, usual: [number, number], isCompact: boolean): Rounding {
  const rounding: Rounding = {
    minimumIntegerDigits: integerOption(options, "minimumIntegerDigits", 1, 21) ?? 1,
    roundingIncrement: integerOption(options, "roundingIncrement", 1, 5000) ?? 1,
    roundingMode: choice(options, "roundingMode", ROUNDING_MODES) ?? "halfExpand",
    roundingPriority: choice(options, "roundingPriority", ["auto", "morePrecision", "lessPrecision"]) ?? "auto",
    trailingZeroDisplay: choice(options, "trailingZeroDisplay", ["auto", "stripIfInteger"]) ?? "auto",
  };
  const leastSignificant = integerOption(options, "minimumSignificantDigits", 1, 21);
  const mostSignificant = integerOption(options, "maximumSignificantDigits", leastSignificant ?? 1, 21);
  const least = integerOption(options, "minimumFractionDigits", 0, 100);
  const most = integerOption(options, "maximumFractionDigits", least ?? 0, 100);
  const hasSignificant = (leastSignificant ?? mostSignificant) !== undefined;
  const usesBoth = rounding.roundingPriority !== "auto";
  if (isCompact && !hasSignificant && !usesBoth && (least ?? most) === undefined) {
    const fraction = { minimumFractionDigits: 0, maximumFractionDigits: 0 };
    const significant = { minimumSignificantDigits: 1, maximumSignificantDigits: 2 };
    return { ...rounding, ...fraction, ...significant, roundingPriority: "morePrecision" };
  }
  if (hasSignificant || usesBoth) {
    rounding.minimumSignificantDigits = leastSignificant ?? 1;
    rounding.maximumSignificantDigits = mostSignificant ?? 21;
  }
  if (!hasSignificant || usesBoth) {
    rounding.minimumFractionDigits = least ?? Math.min(usual[0], most ?? Infinity);
    rounding.maximumFractionDigits = most ?? Math.max(usual[1], least ?? 0);
  }
  return rounding;
}

function roundsAwayFromZero(
  mode: string,
  isNegative: boolean,
  twiceTheRest: bigint,
  step: bigint,
  isOdd: boolean,
): boolean {
  if (twiceTheRest === 0n || (mode.startsWith("half") && twiceTheRest !== step)) {
    return twiceTheRest > step;
  }
  const directions: Record<string, boolean> = {
    ceil: !isNegative,
    floor: isNegative,
    expand: true,
    trunc: false,
    even: isOdd,
  };
  return directions[mode.replace("half", "").toLowerCase()];
}

/** Rounds so that the last digit stands for ten to the power of `place`. */
function roundAt(number: Decimal, place: number, { roundingMode, roundingIncrement }: Rounding): Decimal {
  const digits = number.digits * 10n ** BigInt(Math.max(number.exponent - place, 0));
  const step = BigInt(roundingIncrement) * 10n ** BigInt(Math.max(place - number.exponent, 0));
  const steps = digits / step;
  const goesUp = roundsAwayFromZero(roundingMode, number.isNegative, 2n * (digits % step), step, steps % 2n === 1n);
  return { ...number, digits: (steps + (goesUp ? 1n : 0n)) * BigInt(roundingIncrement), exponent: place };
}

export interface Rounded {
  value: Decimal;
  whole: string;
  fraction: string;
}

export function round(number: Decimal, rounding: Rounding): Rounded {
  const { maximumFractionDigits, maximumSignificantDigits } = rounding;
  const significantPlace = magnitudeOf(number) + 1 - (maximumSignificantDigits ?? 0);
  let usesSignificant = maximumFractionDigits === undefined;
  if (maximumFractionDigits !== undefined && maximumSignificantDigits !== undefined) {
    usesSignificant = significantPlace <= -maximumFractionDigits === (rounding.roundingPriority === "morePrecision");
  }
  const value = roundAt(number, usesSignificant ? significantPlace : -maximumFractionDigits!, rounding);

  const places = Math.max(-value.exponent, 0);
  const text = String(value.digits * 10n ** BigInt(Math.max(value.exponent, 0))).padStart(places + 1, "0");
  const whole = text.slice(0, text.length - places).padStart(rounding.minimumIntegerDigits, "0");
  const fraction = text.slice(text.length - places).replace(/0+$/, "");
  if (fraction === "" && rounding.trailingZeroDisplay === "stripIfInteger") {
    return { value, whole, fraction };
  }
  const leastPlaces = usesSignificant
    ? rounding.minimumSignificantDigits! - magnitudeOf(value) - 1
    : rounding.minimumFractionDigits!;
  return { value, whole, fraction: fraction.padEnd(leastPlaces, "0") };
}

/** The number as it is shown, which is what plural rules look at. */
export function plainText({ whole, fraction }: Rounded): string {
  return fraction ? `${whole}.${fraction}` : whole;
}
