// src/native/text.rs has these.

import { native } from "../native";

export const text = native<{
  encodeUtf8(text: string): ArrayBuffer;
  decodeUtf8(bytes: Uint8Array): string;
  decodeLatin1(bytes: Uint8Array): string;
  fromBase64(text: string): ArrayBuffer;
  utf8Length(text: string): number;
  indexOf(bytes: Uint8Array, wanted: Uint8Array | string): number | undefined;
  encodingName(label: string): string | undefined;
  makeDecoder(
    label: string,
    keepsBom: boolean,
    isFatal: boolean,
  ): (bytes: Uint8Array, isLast: boolean) => string | undefined;
}>("text");
