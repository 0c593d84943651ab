// `TextEncoder` and `TextDecoder`.

import { text } from "./native";

/** The longest start of some UTF-8 that is whole characters, and that fits in `size` bytes. */
export function wholeCharacters(bytes: Uint8Array, size: number): Uint8Array {
  let end = Math.min(size, bytes.length);
  while (end > 0 && (bytes[end] & 0xc0) === 0x80) {
    end--;
  }
  return bytes.subarray(0, end);
}

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(input: unknown = ""): Uint8Array {
    return new Uint8Array(text.encodeUtf8(String(input)));
  }

  encodeInto(input: string, destination: Uint8Array): { read: number; written: number } {
    const fitting = wholeCharacters(this.encode(input), destination.length);
    destination.set(fitting);
    return { read: text.decodeUtf8(fitting).length, written: fitting.length };
  }
}

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  /** It is there while a stream is being decoded. */
  #decodePiece: ReturnType<typeof text.makeDecoder> | undefined;

  constructor(label = "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const encoding = text.encodingName(String(label));
    if (!encoding) {
      const error = new RangeError(`The "${label}" encoding is not supported`);
      throw Object.assign(error, { code: "ERR_ENCODING_NOT_SUPPORTED" });
    }
    this.encoding = encoding;
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
  }

  decode(input: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0), options?: { stream?: boolean }): string {
    const bytes = ArrayBuffer.isView(input)
      ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
      : new Uint8Array(input);
    this.#decodePiece ??= text.makeDecoder(this.encoding, this.ignoreBOM, this.fatal);
    const decoded = this.#decodePiece(bytes, !options?.stream);
    if (!options?.stream || decoded === undefined) {
      this.#decodePiece = undefined;
    }
    if (decoded === undefined) {
      const error = new TypeError(`The encoded data was not valid for encoding ${this.encoding}`);
      throw Object.assign(error, { code: "ERR_ENCODING_INVALID_ENCODED_DATA" });
    }
    return decoded;
  }
}
