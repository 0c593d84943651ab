// Finds a hash by any of its names.

import { invalidType, withCode } from "../argument-errors";
import { unsupported } from "../unsupported";
import { noteIfPlaceholder } from "./placeholders";
import { type Hasher, primitives } from "./primitives";

const COMMON_HASHES = ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"];
const RARE_HASHES = [
  "blake2b512",
  "blake2s256",
  "ripemd160",
  "sha3-224",
  "sha3-256",
  "sha3-384",
  "sha3-512",
  "sha512-224",
  "sha512-256",
];

const rareHashes = () => require("./rare-hashes") as typeof import("./rare-hashes");

export function getHashes(): string[] {
  return [...COMMON_HASHES, ...RARE_HASHES].sort();
}

/** Node's plain name for a hash that was named as in "RSA-SHA256" or "SHA-256", if there is such a hash here. */
function plainName(name: string): string | undefined {
  if (typeof name !== "string") {
    throw invalidType("algorithm", "of type string", name);
  }
  const bare = name.toLowerCase().replace(/^(rsa-|ecdsa-with-)|withrsaencryption$/g, "");
  const plain = bare
    .replace(/^sha2?-/, "sha")
    .replace("/", "-")
    .replace("rmd160", "ripemd160");
  return COMMON_HASHES.includes(plain) || RARE_HASHES.includes(plain) ? plain : undefined;
}

export function hashNamed(name: string): string {
  const plain = plainName(name);
  if (!plain) {
    throw withCode(new TypeError(`Invalid digest: ${name}`), "ERR_CRYPTO_INVALID_DIGEST");
  }
  return plain;
}

/** For the operations that only Rust's hashes have. */
export function commonHashNamed(name: string, purpose: string): string {
  const plain = hashNamed(name);
  if (!COMMON_HASHES.includes(plain)) {
    throw unsupported(`use ${plain} for ${purpose}`);
  }
  return plain;
}

export function startHash(name: string): Hasher {
  const plain = plainName(name);
  if (!plain) {
    throw new Error("Digest method not supported");
  }
  return COMMON_HASHES.includes(plain) ? primitives.startHash(plain) : rareHashes().startHash(plain);
}

export function startHmac(name: string, key: Uint8Array): Hasher {
  const plain = hashNamed(name);
  noteIfPlaceholder(key);
  return COMMON_HASHES.includes(plain) ? primitives.startHmac(plain, key) : rareHashes().startHmac(plain, key);
}

export function digestOf(hasher: Hasher, data: Uint8Array): Uint8Array {
  hasher.update(data);
  return hasher.digest();
}
