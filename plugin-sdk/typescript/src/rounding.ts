// Tells whether a `number` holds a JSON number as it was written.

import { excerpt } from "./errors.ts";

/** `toExponential` goes no further. */
const MAX_DIGITS = 100;
const OTHERWISE = "or a string if the tool takes one";

export const isWhole = (literal: string) => !/[.eE]/.test(literal);

/** A number's digits, with no zero at either end, and the power of ten of the last. */
function decimal(literal: string): { digits: string; exponent: number } {
  const [mantissa, exponent = "0"] = literal.toLowerCase().split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  const significant = (whole + fraction).replace(/^[-0]+/, "");
  let length = significant.length;
  while (significant[length - 1] === "0") length--;
  if (length === 0) return { digits: "", exponent: 0 };
  const zeros = significant.length - length;
  return { digits: significant.slice(0, length), exponent: Number(exponent) + zeros - fraction.length };
}

/** A whole number may be an identifier, so it must come back the same when it is printed in the usual way. */
function printsBack(literal: string, nearest: number): boolean {
  const { digits, exponent } = decimal(literal);
  const isSame = (printed: string) => {
    const other = decimal(printed);
    return other.digits === digits && other.exponent === exponent;
  };
  if (isSame(String(nearest))) return true;
  if (isWhole(literal)) return false;
  // At some powers of two, the engine prints a digit more than the shortest form has.
  if (digits.length < decimal(String(nearest)).digits.length) return true;
  return digits.length <= MAX_DIGITS && isSame(nearest.toExponential(digits.length - 1));
}

/** Says why a `number` cannot hold the literal, and what to send instead. It gives nothing if one can. */
export function roundingProblem(literal: string): string | undefined {
  const nearest = Number(literal);
  if (!Number.isFinite(nearest)) return `${excerpt(literal)} is too large; send a smaller number, ${OTHERWISE}`;
  if (printsBack(literal, nearest)) return undefined;
  return `${excerpt(literal)} would be rounded to ${nearest}; send that number, ${OTHERWISE}`;
}
