// What Rust does for `node:crypto`. See src/native/crypto.rs.

import { native } from "../native";

export interface Hasher {
  /** A string is taken as UTF-8. */
  update(data: Uint8Array | string): void;
  digest(): Uint8Array;
  clone(): Hasher;
}

export const primitives = native<{
  randomBytes(length: number): Uint8Array;
  startHash(hash: string): Hasher;
  startHmac(hash: string, key: Uint8Array): Hasher;
  pbkdf2(hash: string, password: Uint8Array, salt: Uint8Array, rounds: number, length: number): Uint8Array;
  hkdf(hash: string, secret: Uint8Array, salt: Uint8Array, info: Uint8Array, length: number): Uint8Array;
  scrypt(
    password: Uint8Array,
    salt: Uint8Array,
    cost: number,
    blockSize: number,
    lanes: number,
    length: number,
  ): Uint8Array;
}>("crypto");
