// `node:crypto`. Ciphers and asymmetric keys are loaded when they are first used.

import { checkInteger } from "../argument-errors";
import type { CipherOptions } from "../crypto/ciphers";
import { constants } from "../crypto/constants";
import { getHashes } from "../crypto/hashers";
import { Hash, hash, Hmac, timingSafeEqual } from "../crypto/hashes";
import { CURVES } from "../crypto/jwk";
import { createSecretKey, KeyObject } from "../crypto/key-object";
import { getRandomValues, randomBytes, randomFillSync, randomInt, randomUUID } from "../crypto/random";
import { crypto as webcrypto } from "../crypto/web-crypto";
import { callBackLater, type Operation, withCallback, withPromise } from "../deferred";
import { defineLazily } from "../lazy";

const asymmetric = () => require("../crypto/asymmetric") as typeof import("../crypto/asymmetric");
const keys = () => require("../crypto/asymmetric-keys") as typeof import("../crypto/asymmetric-keys");
const ciphers = () => require("../crypto/ciphers") as typeof import("../crypto/ciphers");
const derivation = () => require("../crypto/derivation") as typeof import("../crypto/derivation");

/** A function that loads its file when it is called, and not when it is imported. */
function from<File>(load: () => File, name: keyof File): Operation {
  return (...args) => (load()[name] as Operation)(...args);
}

function generateKeySync(_type: "hmac" | "aes", options: { length: number }): KeyObject {
  return createSecretKey(randomBytes(Math.floor(checkInteger("options.length", options.length, 8) / 8)));
}

const generateKeyPairSync = from(keys, "generateKeyPairSync");

function generateKeyPair(...args: unknown[]): void {
  callBackLater(args.pop(), () => Object.values(generateKeyPairSync(...args) as object));
}

const crypto = {
  constants,
  webcrypto,
  getFips: () => 0,

  getRandomValues,
  randomBytes,
  pseudoRandomBytes: randomBytes,
  randomFill: withCallback(randomFillSync),
  randomFillSync,
  randomInt,
  randomUUID,

  Hash,
  Hmac,
  createHash: (algorithm: string) => new Hash(algorithm),
  createHmac: (algorithm: string, key: unknown, options?: object) => new Hmac(algorithm, key, options),
  getHashes,
  hash,
  timingSafeEqual,

  hkdf: withCallback(from(derivation, "hkdfSync")),
  hkdfSync: from(derivation, "hkdfSync"),
  pbkdf2: withCallback(from(derivation, "pbkdf2Sync")),
  pbkdf2Sync: from(derivation, "pbkdf2Sync"),
  scrypt: withCallback(from(derivation, "scryptSync")),
  scryptSync: from(derivation, "scryptSync"),

  createCipheriv: (...args: [string, unknown, unknown, CipherOptions?]) => new (ciphers().Cipheriv)(...args),
  createDecipheriv: (...args: [string, unknown, unknown, CipherOptions?]) => new (ciphers().Decipheriv)(...args),
  getCiphers: from(ciphers, "getCiphers"),

  KeyObject,
  createPrivateKey: from(keys, "createPrivateKey"),
  createPublicKey: from(keys, "createPublicKey"),
  createSecretKey,
  generateKey: withCallback(generateKeySync),
  generateKeySync,
  generateKeyPair: Object.assign(generateKeyPair, {
    [Symbol.for("nodejs.util.promisify.custom")]: withPromise(generateKeyPairSync),
  }),
  generateKeyPairSync,
  getCurves: () =>
    Object.values(CURVES)
      .map((curve) => curve.openSslName)
      .filter((name) => !name.endsWith("25519")),

  createSign: (algorithm: string) => new (asymmetric().Sign)(algorithm),
  createVerify: (algorithm: string) => new (asymmetric().Verify)(algorithm),
  diffieHellman: from(asymmetric, "diffieHellman"),
  privateDecrypt: from(asymmetric, "privateDecrypt"),
  publicEncrypt: from(asymmetric, "publicEncrypt"),
  sign: from(asymmetric, "sign"),
  verify: from(asymmetric, "verify"),
};

defineLazily(crypto, {
  subtle: () => webcrypto.subtle,
  Cipheriv: () => ciphers().Cipheriv,
  Decipheriv: () => ciphers().Decipheriv,
  Sign: () => asymmetric().Sign,
  Verify: () => asymmetric().Verify,
});

export default crypto;
