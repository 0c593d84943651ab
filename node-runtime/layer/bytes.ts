// Conversions between the forms in which Node's functions take bytes.

import { Buffer } from "node:buffer";
import { invalidType } from "./argument-errors";

export function bytesOfView(view: ArrayBufferView): Uint8Array {
  return view instanceof Uint8Array ? view : new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Takes a string, an `ArrayBuffer` or any view of one. `name` is the argument's, for the error. */
export function bytesOf(data: unknown, name: string, encoding?: string): Uint8Array {
  if (typeof data === "string") {
    return Buffer.from(data, Buffer.isEncoding(encoding ?? "") ? (encoding as BufferEncoding) : "utf8");
  }
  if (ArrayBuffer.isView(data)) {
    return bytesOfView(data);
  }
  if (data instanceof ArrayBuffer) {
    return new Uint8Array(data);
  }
  throw invalidType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

/** A `Buffer`, or a string if an encoding is named. */
export function encoded(bytes: Uint8Array, encoding?: string): Buffer | string {
  const buffer = asBuffer(bytes);
  return encoding && Buffer.isEncoding(encoding) ? buffer.toString(encoding) : buffer;
}
