// RSA: keys, signatures and encryption.

import { sha1 } from "@noble/hashes/legacy.js";
import { sha224, sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import * as rsa from "micro-rsa-dsa-dh/rsa.js";
import { invert } from "micro-rsa-dsa-dh/utils.js";
import { unsupported } from "../unsupported";
import { constants } from "./constants";
import { bytesOfField, fieldOfNumber, type Jwk, numberOfField } from "./jwk";

const SCHEMES = {
  sha1: { hash: sha1, pkcs1: rsa.PKCS1_SHA1 },
  sha224: { hash: sha224, pkcs1: rsa.PKCS1_SHA224 },
  sha256: { hash: sha256, pkcs1: rsa.PKCS1_SHA256 },
  sha384: { hash: sha384, pkcs1: rsa.PKCS1_SHA384 },
  sha512: { hash: sha512, pkcs1: rsa.PKCS1_SHA512 },
};

const MIN_GENERATED_BITS = 2048;

export interface Padding {
  padding?: number;
  saltLength?: number;
}

function schemesOf(hash: string) {
  if (!Object.hasOwn(SCHEMES, hash)) {
    throw unsupported(`use ${hash} with RSA`);
  }
  return SCHEMES[hash as keyof typeof SCHEMES];
}

function publicKeyOf(jwk: Jwk) {
  return { n: numberOfField(jwk.n), e: numberOfField(jwk.e) };
}

function privateKeyOf(jwk: Jwk) {
  return { n: numberOfField(jwk.n), d: numberOfField(jwk.d) };
}

export function generateKey(bits: number, exponent: bigint): Jwk {
  if (bits < MIN_GENERATED_BITS) {
    throw unsupported(`make an RSA key of fewer than ${MIN_GENERATED_BITS} bits`);
  }
  const { p, q } = rsa.IFCPrimes(bits, exponent);
  const d = invert(exponent, (p - 1n) * (q - 1n));
  const numbers = { n: p * q, e: exponent, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: invert(q, p) };
  const fields = Object.entries(numbers).map(([name, number]) => [name, fieldOfNumber(number)]);
  return { kty: "RSA", ...Object.fromEntries(fields) };
}

/** The ways in which a signature may have been made, of which signing takes the first. */
function* signers(jwk: Jwk, hashName: string, { padding, saltLength }: Padding): Generator<typeof rsa.PKCS1_SHA256> {
  const { hash, pkcs1 } = schemesOf(hashName);
  const withSalt = (length: number) => rsa.PSS(hash, rsa.mgf1(hash), length);
  if (padding !== constants.RSA_PKCS1_PSS_PADDING) {
    yield pkcs1;
  } else if (saltLength === constants.RSA_PSS_SALTLEN_DIGEST) {
    yield withSalt(hash.outputLen);
  } else if (saltLength !== undefined && saltLength >= 0) {
    yield withSalt(saltLength);
  } else {
    // Where no length is given, Node signs with the longest salt and verifies with any.
    const longest = bytesOfField(jwk.n).length - hash.outputLen - 2;
    yield withSalt(longest);
    yield withSalt(hash.outputLen);
    for (let length = 0; length < longest; length++) {
      yield withSalt(length);
    }
  }
}

export function sign(jwk: Jwk, hash: string, data: Uint8Array, padding: Padding): Uint8Array {
  const [signer] = signers(jwk, hash, padding);
  return signer.sign(privateKeyOf(jwk), data);
}

export function verify(jwk: Jwk, hash: string, data: Uint8Array, signature: Uint8Array, padding: Padding): boolean {
  const key = publicKeyOf(jwk);
  for (const signer of signers(jwk, hash, padding)) {
    if (signer.verify(key, data, signature)) {
      return true;
    }
  }
  return false;
}

function oaep(hashName: string, label?: Uint8Array) {
  const { hash } = schemesOf(hashName);
  return rsa.OAEP(hash, rsa.mgf1(hash), label);
}

export function encrypt(jwk: Jwk, hash: string, data: Uint8Array, label?: Uint8Array): Uint8Array {
  return oaep(hash, label).encrypt(publicKeyOf(jwk), data);
}

export function encryptWithPkcs1(jwk: Jwk, data: Uint8Array): Uint8Array {
  return rsa.PKCS1_KEM.encrypt(publicKeyOf(jwk), data);
}

export function decrypt(jwk: Jwk, hash: string, data: Uint8Array, label?: Uint8Array): Uint8Array {
  return oaep(hash, label).decrypt(privateKeyOf(jwk), data);
}
