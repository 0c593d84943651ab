// `Buffer`, from a library. What that does a byte at a time is done in Rust here, and what it lacks is added.

import { withCode, outOfRange } from "../argument-errors";
import { text } from "./native";

type Bytes = Uint8Array & { toBase64(options?: object): string; toHex(): string };

export const library: typeof import("node:buffer") = require("buffer/index.js");
const Buffer = library.Buffer;
const statics = {
  from: Buffer.from,
  compare: Buffer.compare,
  byteLength: Buffer.byteLength,
  isEncoding: Buffer.isEncoding,
};
const methods = { ...Buffer.prototype };

function isUtf8(encoding: unknown): boolean {
  return encoding === undefined || encoding === "utf8" || !encoding || /^utf-?8$/i.test(String(encoding));
}

function isBase64(encoding: unknown): boolean {
  return /^base64(url)?$/i.test(String(encoding));
}

function adopt(bytes: ArrayBuffer): Buffer {
  return Reflect.construct(Uint8Array, [bytes], Buffer);
}

/** A plain view, which is quicker to make than a `Buffer` of the same bytes. */
function view(bytes: Uint8Array, start = 0, end = bytes.length): Bytes {
  const from = Math.min(Math.max(Math.trunc(start) || 0, 0), bytes.length);
  const length = Math.max(Math.min(Math.trunc(end) || 0, bytes.length) - from, 0);
  return new Uint8Array(bytes.buffer, bytes.byteOffset + from, length) as Bytes;
}

function asBuffer(value: unknown): unknown {
  if (value instanceof Uint8Array && !Buffer.isBuffer(value)) {
    return Buffer.from(value.buffer, value.byteOffset, value.length);
  }
  return value;
}

Object.assign(Buffer, {
  from(value: unknown, encodingOrOffset?: unknown, length?: number): Buffer {
    if (typeof value === "string" && isUtf8(encodingOrOffset)) {
      return adopt(text.encodeUtf8(value));
    }
    if (typeof value === "string" && isBase64(encodingOrOffset)) {
      return adopt(text.fromBase64(value));
    }
    if (typeof value === "string" && /^hex$/i.test(String(encodingOrOffset))) {
      // Node stops at the first pair that is not two digits, and the library would take "1g" for 1.
      const digits = value.search(/[^0-9a-f]|$/i);
      return statics.from(value.slice(0, digits), "hex");
    }
    if (ArrayBuffer.isView(value) && !(value instanceof DataView)) {
      return adopt(new Uint8Array(value as Uint8Array).buffer);
    }
    return Reflect.apply(statics.from, Buffer, [value, encodingOrOffset, length]);
  },

  byteLength(value: string, encoding?: BufferEncoding): number {
    if (typeof value === "string" && isUtf8(encoding)) {
      return text.utf8Length(value);
    }
    return statics.byteLength(value, isBase64(encoding) ? "base64" : encoding);
  },

  compare(first: Uint8Array, second: Uint8Array): number {
    return statics.compare(asBuffer(first) as Buffer, asBuffer(second) as Buffer);
  },

  copyBytesFrom(source: Uint8Array, offset = 0, length = Infinity): Buffer {
    const part = source.subarray(offset, offset + length);
    return Buffer.from(new Uint8Array(part.buffer, part.byteOffset, part.byteLength));
  },

  isEncoding(encoding: string): boolean {
    return isBase64(encoding) || statics.isEncoding(encoding);
  },
});

Object.assign(Buffer.prototype, {
  toString(this: Uint8Array, encoding?: string, start?: number, end?: number): string {
    if (isUtf8(encoding)) {
      return text.decodeUtf8(view(this, start, end));
    }
    switch (encoding?.toLowerCase()) {
      case "base64":
        return view(this, start, end).toBase64();
      case "base64url":
        return view(this, start, end).toBase64({ alphabet: "base64url", omitPadding: true });
      case "hex":
        return view(this, start, end).toHex();
      case "latin1":
      case "binary":
        return text.decodeLatin1(view(this, start, end));
      default:
        if (!Buffer.isEncoding(encoding!)) {
          throw withCode(new TypeError(`Unknown encoding: ${encoding}`), "ERR_UNKNOWN_ENCODING");
        }
        return methods.toString.call(this, encoding, start, end);
    }
  },

  write(this: Buffer, value: string, ...rest: unknown[]): number {
    const encoding = rest.find((parameter) => typeof parameter === "string");
    if (!isUtf8(encoding) && !isBase64(encoding)) {
      return methods.write.call(this, value, ...rest);
    }
    const [offset = 0, length = Infinity] = rest.filter((parameter) => typeof parameter === "number");
    if (offset < 0 || offset > this.length) {
      throw outOfRange("offset", `>= 0 && <= ${this.length}`, offset);
    }
    const room = Math.min(length, this.length - offset);
    const bytes = view(Buffer.from(value, encoding as BufferEncoding));
    const coders = require("./coders") as typeof import("./coders");
    const fitting = isUtf8(encoding) ? coders.wholeCharacters(bytes, room) : bytes.subarray(0, room);
    this.set(fitting, offset);
    return fitting.length;
  },

  indexOf(this: Buffer, wanted: unknown, offset: unknown = 0, encoding?: string): number {
    const isPlain =
      typeof offset === "number" && offset === offset >>> 0 && offset <= this.length && encoding === undefined;
    if (!isPlain || !(typeof wanted === "string" || wanted instanceof Uint8Array)) {
      return methods.indexOf.call(
        this,
        asBuffer(wanted),
        typeof offset === "number" ? Math.trunc(offset) : offset,
        encoding,
      );
    }
    const position = text.indexOf(view(this, offset), wanted);
    return position === undefined ? -1 : offset + position;
  },

  lastIndexOf(this: Buffer, wanted: unknown, ...rest: unknown[]): number {
    return methods.lastIndexOf.call(this, asBuffer(wanted), ...rest);
  },

  compare(this: Buffer, other: Uint8Array, ...ranges: number[]): number {
    return methods.compare.call(this, asBuffer(other), ...ranges);
  },

  copy(this: Buffer, target: Uint8Array, ...range: number[]): number {
    return methods.copy.call(this, asBuffer(target), ...range);
  },

  equals(this: Buffer, other: Uint8Array): boolean {
    return methods.equals.call(this, asBuffer(other));
  },
});

Buffer.prototype.toLocaleString = Buffer.prototype.toString;
// Node has each of these under both spellings.
for (const name of Object.keys(methods).filter((name) => name.includes("BigUInt"))) {
  Buffer.prototype[name.replace("UInt", "Uint")] = methods[name];
}

// Packages call these undocumented methods of Node's for speed.
for (const encoding of ["utf8", "latin1", "ascii", "base64", "base64url", "hex", "ucs2"] as const) {
  Buffer.prototype[`${encoding}Slice`] = function (this: Buffer, start?: number, end?: number) {
    return this.toString(encoding, start, end);
  };
  Buffer.prototype[`${encoding}Write`] = function (this: Buffer, value: string, offset = 0, length = Infinity) {
    return this.write(value, offset, Math.min(length, this.length), encoding);
  };
}
