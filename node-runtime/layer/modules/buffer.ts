import { defineLazily } from "../lazy";
import { library } from "../text/buffer";
import { text } from "../text/native";

const MAX_STRING_LENGTH = 2 ** 30 - 1;

function bytesOf(input: ArrayBuffer | Uint8Array): Uint8Array {
  return input instanceof Uint8Array ? input : new Uint8Array(input);
}

const buffer = {
  Buffer: library.Buffer,
  SlowBuffer: library.SlowBuffer,
  INSPECT_MAX_BYTES: library.INSPECT_MAX_BYTES,
  kMaxLength: library.kMaxLength,
  kStringMaxLength: MAX_STRING_LENGTH,
  constants: { MAX_LENGTH: library.kMaxLength, MAX_STRING_LENGTH },
  atob,
  btoa,
  resolveObjectURL: (url: string) => require("../web/object-urls").resolveObjectURL(url),
  isUtf8: (input: Uint8Array) => text.makeDecoder("utf-8", true, true)(bytesOf(input), true) !== undefined,
  isAscii: (input: Uint8Array) => bytesOf(input).every((byte) => byte < 0x80),
};
defineLazily(buffer, { Blob: () => globalThis.Blob, File: () => globalThis.File });

export default buffer;
