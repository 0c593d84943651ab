// As much of ASN.1's DER as files of keys use.

import { Buffer } from "node:buffer";

export const INTEGER = 0x02;
export const BIT_STRING = 0x03;
export const OCTET_STRING = 0x04;
export const NULL = 0x05;
export const IDENTIFIER = 0x06;
export const SEQUENCE = 0x30;
/** The optional fields that a structure numbers from zero. */
export const FIELD_0 = 0xa0;
export const FIELD_1 = 0xa1;

export interface Element {
  tag: number;
  body: Buffer;
}

/** Reads the elements that lie one after another in `bytes`. */
export function elementsIn(bytes: Buffer): Element[] {
  const elements = [];
  let at = 0;
  while (at < bytes.length) {
    const tag = bytes[at];
    let length = bytes.readUInt8(at + 1);
    at += 2;
    // With its top bit set, the byte counts the bytes that have the length.
    if (length >= 0x80) {
      const lengthBytes = length - 0x80;
      length = bytes.readUIntBE(at, lengthBytes);
      at += lengthBytes;
    }
    if (at + length > bytes.length) {
      throw new RangeError("An element is longer than what holds it");
    }
    elements.push({ tag, body: bytes.subarray(at, at + length) });
    at += length;
  }
  return elements;
}

/** The elements of the sequence with which `bytes` begins. */
export function sequenceIn(bytes: Buffer): Element[] {
  const [sequence] = elementsIn(bytes);
  if (sequence?.tag !== SEQUENCE) {
    throw new RangeError("A sequence was expected");
  }
  return elementsIn(sequence.body);
}

export function element(tag: number, ...parts: Uint8Array[]): Buffer {
  const body = Buffer.concat(parts);
  const length = [];
  for (let rest = body.length; rest > 0; rest >>= 8) {
    length.unshift(rest & 0xff);
  }
  const header = body.length < 0x80 ? [tag, body.length] : [tag, 0x80 + length.length, ...length];
  return Buffer.concat([Buffer.from(header), body]);
}

export function withoutLeadingZeros(number: Buffer): Buffer {
  const first = number.findIndex((byte) => byte !== 0);
  return number.subarray(first === -1 ? number.length - 1 : first);
}

/** A number that is not negative, from its bytes. */
export function integer(number: Buffer): Buffer {
  const digits = withoutLeadingZeros(number);
  return digits[0] >= 0x80 ? element(INTEGER, Buffer.of(0), digits) : element(INTEGER, digits);
}

/** The first byte of a bit string counts its unused bits, of which a key has none. */
export function bitString(bytes: Uint8Array): Buffer {
  return element(BIT_STRING, Buffer.of(0), bytes);
}
