// `crypto.subtle`, on top of the functions of `node:crypto`.

import { Buffer } from "node:buffer";
import { asBuffer, bytesOf } from "../bytes";
import { withPromise } from "../deferred";
import { constants } from "./constants";
import type { CryptoKey } from "./crypto-key";
import { hkdfSync, pbkdf2Sync } from "./derivation";
import { timingSafeEqual } from "./hashes";
import { digestOf, startHash, startHmac } from "./hashers";
import { KeyObject, secretBytesOf } from "./key-object";
import {
  type Algorithm,
  algorithmIn,
  arrayBufferOf,
  exportKey,
  generateKey,
  hashIn,
  importKey,
  keyLengthFor,
} from "./subtle-keys";

const asymmetric = () => require("./asymmetric") as typeof import("./asymmetric");
const ciphers = () => require("./ciphers") as typeof import("./ciphers");
const cipherModes = () => require("./cipher-modes") as typeof import("./cipher-modes");

/** The algorithm, once it is known that the key may be used for it in this way. */
function algorithmFor(given: unknown, key: CryptoKey, usage: string): Algorithm {
  const algorithm = algorithmIn(given);
  KeyObject.from(key);
  if (key.algorithm.name !== algorithm.name || !key.usages.includes(usage)) {
    throw new DOMException(`Unable to use this key to ${usage}`, "InvalidAccessError");
  }
  return algorithm;
}

function digest(algorithm: unknown, data: unknown): ArrayBuffer {
  return arrayBufferOf(digestOf(startHash(hashIn(algorithm)), bytesOf(data, "data")));
}

function hashOf(algorithm: Algorithm, key: CryptoKey): string | null {
  return algorithm.name === "Ed25519" ? null : hashIn(key.algorithm.hash ?? algorithm.hash);
}

function signingOptions(algorithm: Algorithm, key: CryptoKey) {
  const padding = algorithm.name === "RSA-PSS" ? constants.RSA_PKCS1_PSS_PADDING : undefined;
  return { key, padding, saltLength: algorithm.saltLength as number | undefined, dsaEncoding: "ieee-p1363" };
}

function hmacOf(key: CryptoKey, data: unknown): Uint8Array {
  return digestOf(startHmac(hashIn(key.algorithm.hash), secretBytesOf(key)), bytesOf(data, "data"));
}

function sign(given: unknown, key: CryptoKey, data: unknown): ArrayBuffer {
  const algorithm = algorithmFor(given, key, "sign");
  if (algorithm.name === "HMAC") {
    return arrayBufferOf(hmacOf(key, data));
  }
  return arrayBufferOf(asymmetric().sign(hashOf(algorithm, key), data, signingOptions(algorithm, key))!);
}

function verify(given: unknown, key: CryptoKey, signature: ArrayBuffer, data: unknown): boolean {
  const algorithm = algorithmFor(given, key, "verify");
  if (algorithm.name === "HMAC") {
    const expected = hmacOf(key, data);
    return expected.length === signature.byteLength && timingSafeEqual(expected, signature);
  }
  return asymmetric().verify(hashOf(algorithm, key), data, signingOptions(algorithm, key), signature)!;
}

type Direction = "encrypt" | "decrypt";

function runAes(direction: Direction, algorithm: Algorithm, key: CryptoKey, data: Uint8Array): Uint8Array {
  const mode = algorithm.name.slice("AES-".length);
  if (mode === "KW") {
    return cipherModes().aeskw(secretBytesOf(key))[direction](new Uint8Array(data));
  }
  const authTagLength = Number(algorithm.tagLength ?? 128) / 8;
  const { Cipheriv, Decipheriv } = ciphers();
  const name = `aes-${key.algorithm.length}-${mode}`;
  const vector = mode === "CTR" ? algorithm.counter : algorithm.iv;
  const cipher = new (direction === "encrypt" ? Cipheriv : Decipheriv)(name, key, vector, { authTagLength });
  cipher.setAAD(algorithm.additionalData ?? "");
  // Here the tag follows the encrypted data, where `node:crypto` keeps it apart.
  if (mode === "GCM" && cipher instanceof Decipheriv) {
    cipher.setAuthTag(data.subarray(-authTagLength));
    data = data.subarray(0, -authTagLength);
  }
  const pieces = [cipher.update(data), cipher.final()] as Buffer[];
  if (mode === "GCM" && cipher instanceof Cipheriv) {
    pieces.push(cipher.getAuthTag());
  }
  return Buffer.concat(pieces);
}

function runCipher(direction: Direction, algorithm: Algorithm, key: CryptoKey, data: unknown): ArrayBuffer {
  const bytes = bytesOf(data, "data");
  try {
    if (algorithm.name !== "RSA-OAEP") {
      return arrayBufferOf(runAes(direction, algorithm, key, bytes));
    }
    const options = { key, oaepHash: hashIn(key.algorithm.hash), oaepLabel: algorithm.label };
    return arrayBufferOf(asymmetric()[direction === "encrypt" ? "publicEncrypt" : "privateDecrypt"](options, bytes));
  } catch (cause) {
    const error = new DOMException("The operation failed for an operation-specific reason", "OperationError");
    throw Object.assign(error, { cause });
  }
}

function encrypt(algorithm: unknown, key: CryptoKey, data: unknown): ArrayBuffer {
  return runCipher("encrypt", algorithmFor(algorithm, key, "encrypt"), key, data);
}

function decrypt(algorithm: unknown, key: CryptoKey, data: unknown): ArrayBuffer {
  return runCipher("decrypt", algorithmFor(algorithm, key, "decrypt"), key, data);
}

function wrapKey(format: string, key: CryptoKey, wrapping: CryptoKey, algorithm: unknown): ArrayBuffer {
  const exported = exportKey(format, key);
  const data = format === "jwk" ? JSON.stringify(exported) : exported;
  return runCipher("encrypt", algorithmFor(algorithm, wrapping, "wrapKey"), wrapping, data);
}

/** What `importKey` takes after the key itself. */
type NewKey = [algorithm: unknown, extractable: boolean, usages: string[]];

function unwrapKey(
  format: string,
  data: unknown,
  wrapping: CryptoKey,
  algorithm: unknown,
  ...newKey: NewKey
): CryptoKey {
  const plain = runCipher("decrypt", algorithmFor(algorithm, wrapping, "unwrapKey"), wrapping, data);
  return importKey(
    format,
    format === "jwk" ? JSON.parse(asBuffer(new Uint8Array(plain)).toString()) : plain,
    ...newKey,
  );
}

function derive(algorithm: Algorithm, key: CryptoKey, bits?: number | null): ArrayBuffer {
  const length = bits === null || bits === undefined ? undefined : bits / 8;
  if (algorithm.name === "ECDH" || algorithm.name === "X25519") {
    const secret = asymmetric().diffieHellman({ privateKey: key, publicKey: algorithm.public });
    if (length !== undefined && length > secret.length) {
      throw new DOMException("derived bit length is too small", "OperationError");
    }
    return arrayBufferOf(secret.subarray(0, length));
  }
  if (length === undefined || !Number.isInteger(length)) {
    throw new DOMException("length must be a multiple of 8", "OperationError");
  }
  const hash = hashIn(algorithm.hash);
  if (algorithm.name === "HKDF") {
    return hkdfSync(hash, key, algorithm.salt, algorithm.info, length) as ArrayBuffer;
  }
  return arrayBufferOf(pbkdf2Sync(secretBytesOf(key), algorithm.salt, algorithm.iterations as number, length, hash));
}

function deriveBits(algorithm: unknown, key: CryptoKey, bits?: number | null): ArrayBuffer {
  return derive(algorithmFor(algorithm, key, "deriveBits"), key, bits);
}

function deriveKey(algorithm: unknown, key: CryptoKey, ...newKey: NewKey): CryptoKey {
  const target = algorithmIn(newKey[0]);
  const takesAnyLength = target.name === "HKDF" || target.name === "PBKDF2";
  const secret = derive(algorithmFor(algorithm, key, "deriveKey"), key, takesAnyLength ? null : keyLengthFor(target));
  return importKey("raw", secret, ...newKey);
}

export class SubtleCrypto {
  decrypt = withPromise(decrypt);
  deriveBits = withPromise(deriveBits);
  deriveKey = withPromise(deriveKey);
  digest = withPromise(digest);
  encrypt = withPromise(encrypt);
  exportKey = withPromise(exportKey);
  generateKey = withPromise(generateKey);
  importKey = withPromise(importKey);
  sign = withPromise(sign);
  unwrapKey = withPromise(unwrapKey);
  verify = withPromise(verify);
  wrapKey = withPromise(wrapKey);
}

export const subtle = new SubtleCrypto();
