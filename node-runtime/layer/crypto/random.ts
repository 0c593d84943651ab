// Random bytes, numbers and UUIDs, all from the host's secure generator.

import { checkCallback, checkInteger, outOfRange } from "../argument-errors";
import { asBuffer, bytesOf } from "../bytes";
import { type Callback, callBackLater } from "../deferred";
import { primitives } from "./primitives";

const INTEGER_BYTES = 6;
const INTEGER_RANGE = 2 ** (8 * INTEGER_BYTES);
const MAX_WEB_BYTES = 65536;

export function randomBytes(size: number, callback?: Callback): Buffer | void {
  const make = () => asBuffer(primitives.randomBytes(checkInteger("size", Math.trunc(size) || size, 0, 2 ** 31 - 1)));
  return callback === undefined ? make() : callBackLater(callback, () => [make()]);
}

/** The offset and the size count the array's elements. */
export function randomFillSync<T extends ArrayBufferView | ArrayBuffer>(target: T, offset = 0, size?: number): T {
  const bytes = bytesOf(target, "buf");
  const unit = (target as { BYTES_PER_ELEMENT?: number }).BYTES_PER_ELEMENT ?? 1;
  const start = checkInteger("offset", offset * unit, 0, bytes.length);
  const room = bytes.length - start;
  bytes.set(primitives.randomBytes(size === undefined ? room : checkInteger("size", size * unit, 0, room)), start);
  return target;
}

export function getRandomValues<T extends ArrayBufferView>(target: T): T {
  const kind = Object.prototype.toString.call(target);
  if (!ArrayBuffer.isView(target) || !/int/i.test(kind)) {
    throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
  }
  if (target.byteLength > MAX_WEB_BYTES) {
    throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
  }
  return randomFillSync(target);
}

function integerBetween(least: number, limit: number): number {
  checkInteger("min", least, Number.MIN_SAFE_INTEGER);
  checkInteger("max", limit, Number.MIN_SAFE_INTEGER);
  if (limit <= least) {
    throw outOfRange("max", `greater than the value of "min" (${least})`, limit);
  }
  const range = checkInteger("max - min", limit - least, 1, INTEGER_RANGE - 1);
  // The values past the last whole multiple of the range would favour its low end.
  const fairLimit = INTEGER_RANGE - (INTEGER_RANGE % range);
  for (;;) {
    const value = primitives.randomBytes(INTEGER_BYTES).reduce((sum, byte) => sum * 256 + byte, 0);
    if (value < fairLimit) {
      return least + (value % range);
    }
  }
}

export function randomInt(...args: unknown[]): number | void {
  const hasMinimum = args[1] !== undefined && typeof args[1] !== "function";
  const [least, limit, callback] = hasMinimum ? args : [0, ...args];
  const value = integerBetween(least as number, limit as number);
  if (callback === undefined) {
    return value;
  }
  checkCallback(callback);
  process.nextTick(callback, undefined, value);
}

export function randomUUID(): string {
  const bytes = asBuffer(primitives.randomBytes(16));
  // These bits say that it is of version 4, in the usual variant.
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  const hex = bytes.toString("hex");
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}
