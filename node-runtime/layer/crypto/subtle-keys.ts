// The keys of `crypto.subtle`: how they are made, imported and exported.

import { bytesOf } from "../bytes";
import { CryptoKey, type KeyAlgorithm } from "./crypto-key";
import { bytesOfField, type Jwk, pointOf } from "./jwk";
import { createSecretKey, jwkOf, KeyObject } from "./key-object";
import { primitives } from "./primitives";

const asymmetricKeys = () => require("./asymmetric-keys") as typeof import("./asymmetric-keys");

export interface Algorithm extends KeyAlgorithm {
  [parameter: string]: unknown;
}

const SIGNING = ["sign", "verify"];
const WRAPPING = ["wrapKey", "unwrapKey"];
const ENCRYPTING = ["encrypt", "decrypt", ...WRAPPING];
const DERIVING = ["deriveKey", "deriveBits"];
const PUBLIC_USAGES = ["verify", "encrypt", "wrapKey"];

/** Each algorithm that has keys, with their type in `node:crypto` and what they can do. */
const ALGORITHMS: Record<string, { keyType: string; usages: string[] }> = {
  HMAC: { keyType: "secret", usages: SIGNING },
  "AES-GCM": { keyType: "secret", usages: ENCRYPTING },
  "AES-CBC": { keyType: "secret", usages: ENCRYPTING },
  "AES-CTR": { keyType: "secret", usages: ENCRYPTING },
  "AES-KW": { keyType: "secret", usages: WRAPPING },
  PBKDF2: { keyType: "secret", usages: DERIVING },
  HKDF: { keyType: "secret", usages: DERIVING },
  "RSASSA-PKCS1-v1_5": { keyType: "rsa", usages: SIGNING },
  "RSA-PSS": { keyType: "rsa", usages: SIGNING },
  "RSA-OAEP": { keyType: "rsa", usages: ENCRYPTING },
  ECDSA: { keyType: "ec", usages: SIGNING },
  ECDH: { keyType: "ec", usages: DERIVING },
  Ed25519: { keyType: "ed25519", usages: SIGNING },
  X25519: { keyType: "x25519", usages: DERIVING },
};

/** Each hash, with the bits in its block, which is the usual length of a key for HMAC. */
const HASHES: Record<string, number> = { "SHA-1": 512, "SHA-256": 512, "SHA-384": 1024, "SHA-512": 1024 };

function properName(given: unknown, known: object): string {
  const name = String(typeof given === "object" ? (given as Algorithm | null)?.name : given);
  const proper = Object.keys(known).find((proper) => proper.toLowerCase() === name.toLowerCase());
  if (!proper) {
    throw new DOMException("Unrecognized algorithm name", "NotSupportedError");
  }
  return proper;
}

export function hashIn(given: unknown): string {
  return properName(given, HASHES);
}

/** An algorithm as an object, with its name and its hash's spelled as the standard has them. */
export function algorithmIn(given: unknown): Algorithm {
  const algorithm: Algorithm = { ...(typeof given === "object" ? given : {}), name: properName(given, ALGORITHMS) };
  if (algorithm.hash) {
    algorithm.hash = { name: hashIn(algorithm.hash) };
  }
  return algorithm;
}

export function arrayBufferOf(bytes: Uint8Array): ArrayBuffer {
  return new Uint8Array(bytes).buffer;
}

function badData(message: string): DOMException {
  return new DOMException(message, "DataError");
}

function describe(key: KeyObject, { name, hash, namedCurve }: Algorithm): KeyAlgorithm {
  const { keyType } = ALGORITHMS[name];
  const jwk = jwkOf(key);
  if ((key.asymmetricKeyType ?? "secret") !== keyType) {
    throw badData("Invalid key type");
  }
  if (keyType === "rsa") {
    const { modulusLength } = key.asymmetricKeyDetails as { modulusLength: number };
    return { name, modulusLength, publicExponent: new Uint8Array(bytesOfField(jwk.e)), hash: { name: hashIn(hash) } };
  }
  if (keyType === "ec") {
    if (jwk.crv !== namedCurve) {
      throw badData("Named curve mismatch");
    }
    return { name, namedCurve };
  }
  const length = 8 * (key.symmetricKeySize ?? 0);
  if (name === "HMAC") {
    if (length === 0) {
      throw badData("Zero-length key is not supported");
    }
    return { name, hash: { name: hashIn(hash) }, length };
  }
  if (name.startsWith("AES")) {
    if (![128, 192, 256].includes(length)) {
      throw badData("Invalid key length");
    }
    return { name, length };
  }
  return { name };
}

function usagesOf(key: KeyObject, usages: string[]): string[] {
  return usages.filter((usage) => key.type === "secret" || PUBLIC_USAGES.includes(usage) === (key.type === "public"));
}

function checkUsages(usages: string[], allowed: string[], name: string): void {
  if (usages.some((usage) => !allowed.includes(usage))) {
    throw new DOMException(`Unsupported key usage for a ${name} key`, "SyntaxError");
  }
}

function cryptoKeyOf(key: KeyObject, algorithm: Algorithm, extractable: boolean, usages: string[]): CryptoKey {
  checkUsages(usages, usagesOf(key, ALGORITHMS[algorithm.name].usages), algorithm.name);
  if (usages.length === 0 && key.type !== "public") {
    throw new DOMException("Usages cannot be empty when creating a key.", "SyntaxError");
  }
  return new CryptoKey(key, describe(key, algorithm), extractable, [...usages]);
}

function readKey(format: string, data: unknown, algorithm: Algorithm): KeyObject {
  if (format === "jwk") {
    const jwk = data as Jwk;
    if (jwk.kty === "oct") {
      return createSecretKey(jwk.k, "base64url");
    }
    return asymmetricKeys()[jwk.d ? "createPrivateKey" : "createPublicKey"]({ key: jwk, format });
  }
  const bytes = bytesOf(data, "keyData");
  if (format !== "raw") {
    return asymmetricKeys()[format === "pkcs8" ? "createPrivateKey" : "createPublicKey"]({ key: bytes, format: "der" });
  }
  if (ALGORITHMS[algorithm.name].keyType === "secret") {
    return createSecretKey(bytes);
  }
  const { curveNamed, curves } = asymmetricKeys();
  return new KeyObject(curves().keyAtPoint(curveNamed(algorithm.namedCurve ?? algorithm.name), bytes));
}

export function importKey(
  format: string,
  data: unknown,
  given: unknown,
  extractable: boolean,
  usages: string[],
): CryptoKey {
  const algorithm = algorithmIn(given);
  let key;
  try {
    key = readKey(format, data, algorithm);
  } catch (cause) {
    throw Object.assign(badData("Invalid keyData"), { cause });
  }
  return cryptoKeyOf(key, algorithm, extractable, usages);
}

/** The bits in a secret key for this algorithm. */
export function keyLengthFor(algorithm: Algorithm): number {
  const length = algorithm.length ?? HASHES[algorithm.hash?.name ?? ""];
  if (!length || length % 8 !== 0) {
    throw new DOMException("Invalid key length", "OperationError");
  }
  return length;
}

export function generateKey(given: unknown, extractable: boolean, usages: string[]): CryptoKey | object {
  const algorithm = algorithmIn(given);
  const { keyType, usages: allowed } = ALGORITHMS[algorithm.name];
  if (keyType === "secret") {
    return importKey("raw", primitives.randomBytes(keyLengthFor(algorithm) / 8), algorithm, extractable, usages);
  }
  checkUsages(usages, allowed, algorithm.name);
  const publicExponent = algorithm.publicExponent?.reduce((number, byte) => number * 256 + byte, 0);
  const pair = asymmetricKeys().generateKeyPairSync(keyType, { ...algorithm, publicExponent });
  const { publicKey, privateKey } = pair as Record<string, KeyObject>;
  return {
    publicKey: cryptoKeyOf(publicKey, algorithm, true, usagesOf(publicKey, usages)),
    privateKey: cryptoKeyOf(privateKey, algorithm, extractable, usagesOf(privateKey, usages)),
  };
}

/** The `alg` of an exported JWK. */
function nameInJwk({ name, hash, length }: KeyAlgorithm): string | undefined {
  const bits = hash?.name.slice("SHA-".length);
  const names: Record<string, string> = {
    HMAC: `HS${bits}`,
    "RSASSA-PKCS1-v1_5": `RS${bits}`,
    "RSA-PSS": `PS${bits}`,
    "RSA-OAEP": bits === "1" ? name : `${name}-${bits}`,
    Ed25519: name,
  };
  return name.startsWith("AES-") ? `A${length}${name.slice("AES-".length)}` : names[name];
}

export function exportKey(format: string, key: CryptoKey): ArrayBuffer | object {
  const object = KeyObject.from(key);
  const jwk = jwkOf(object);
  if (!key.extractable) {
    throw new DOMException("key is not extractable", "InvalidAccessException");
  }
  if (format === "jwk") {
    const alg = nameInJwk(key.algorithm);
    return { key_ops: [...key.usages], ext: true, ...(alg && { alg }), ...jwk };
  }
  if (format === "raw" && key.type !== "private" && jwk.kty !== "RSA") {
    return arrayBufferOf(key.type === "secret" ? bytesOfField(jwk.k) : pointOf(jwk));
  }
  if (format !== (key.type === "private" ? "pkcs8" : "spki") || key.type === "secret") {
    throw new DOMException(
      `Unable to export ${key.algorithm.name} ${key.type} key using ${format} format`,
      "InvalidAccessError",
    );
  }
  return arrayBufferOf(object.export({ format: "der", type: format }) as Buffer);
}
