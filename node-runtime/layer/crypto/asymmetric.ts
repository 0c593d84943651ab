// What public and private keys do: signatures, encryption and shared secrets.

import { Buffer } from "node:buffer";
import { asBuffer, bytesOf, encoded } from "../bytes";
import { type Callback, callBackLater } from "../deferred";
import { unsupported } from "../unsupported";
import { curves, jwkIn, rsa } from "./asymmetric-keys";
import { constants } from "./constants";
import type { SignatureFormat } from "./curves";
import { hashNamed } from "./hashers";
import type { Jwk } from "./jwk";
import { LazyStream } from "./lazy-stream";

/** What may be given beside a key. A key that is given alone has none of these properties. */
interface KeyOptions {
  key?: unknown;
  padding?: number;
  saltLength?: number;
  dsaEncoding?: string;
  oaepHash?: string;
  oaepLabel?: unknown;
}

function formatOf(key: KeyOptions): SignatureFormat {
  return key.dsaEncoding === "ieee-p1363" ? "compact" : "der";
}

export function sign(algorithm: string | null, data: unknown, key: KeyOptions, callback?: Callback): Buffer | void {
  if (callback) {
    return callBackLater(callback, () => [sign(algorithm, data, key)]);
  }
  const jwk = jwkIn(key, true);
  const hash = hashNamed(algorithm ?? "sha256");
  const bytes = bytesOf(data, "data");
  return asBuffer(
    jwk.kty === "RSA" ? rsa().sign(jwk, hash, bytes, key) : curves().sign(jwk, hash, bytes, formatOf(key)),
  );
}

export function verify(
  algorithm: string | null,
  data: unknown,
  key: KeyOptions,
  signature: unknown,
  callback?: Callback,
): boolean | void {
  if (callback) {
    return callBackLater(callback, () => [verify(algorithm, data, key, signature)]);
  }
  const jwk = jwkIn(key, false);
  const hash = hashNamed(algorithm ?? "sha256");
  const bytes = bytesOf(data, "data");
  const signed = bytesOf(signature, "signature");
  if (jwk.kty === "RSA") {
    return rsa().verify(jwk, hash, bytes, signed, key);
  }
  return curves().verify(jwk, hash, bytes, signed, formatOf(key));
}

/** Gathers a message that is to be signed or verified. */
abstract class Message extends LazyStream {
  protected readonly hash: string;
  protected readonly pieces: Buffer[] = [];

  constructor(algorithm: string) {
    super();
    this.hash = hashNamed(algorithm);
  }

  update(data: unknown, encoding?: string): this {
    this.pieces.push(Buffer.from(bytesOf(data, "data", encoding)));
    return this;
  }

  protected takeChunk(chunk: Buffer): undefined {
    this.update(chunk);
  }

  protected takeEnd(): undefined {}
}

export class Sign extends Message {
  sign(key: KeyOptions, encoding?: string): Buffer | string {
    return encoded(sign(this.hash, Buffer.concat(this.pieces), key)!, encoding);
  }
}

export class Verify extends Message {
  verify(key: KeyOptions, signature: unknown, encoding?: string): boolean {
    return verify(this.hash, Buffer.concat(this.pieces), key, bytesOf(signature, "signature", encoding))!;
  }
}

function withOaep(operation: "encrypt" | "decrypt", jwk: Jwk, key: KeyOptions, data: unknown): Buffer {
  if (jwk.kty !== "RSA" || (key.padding ?? constants.RSA_PKCS1_OAEP_PADDING) !== constants.RSA_PKCS1_OAEP_PADDING) {
    throw unsupported(`${operation} with this kind of key or padding`);
  }
  const label = key.oaepLabel === undefined ? undefined : bytesOf(key.oaepLabel, "key.oaepLabel");
  return asBuffer(rsa()[operation](jwk, hashNamed(key.oaepHash ?? "sha1"), bytesOf(data, "buffer"), label));
}

export function publicEncrypt(key: KeyOptions, data: unknown): Buffer {
  const jwk = jwkIn(key, false);
  if (jwk.kty === "RSA" && key.padding === constants.RSA_PKCS1_PADDING) {
    return asBuffer(rsa().encryptWithPkcs1(jwk, bytesOf(data, "buffer")));
  }
  return withOaep("encrypt", jwk, key, data);
}

export function privateDecrypt(key: KeyOptions, data: unknown): Buffer {
  return withOaep("decrypt", jwkIn(key, true), key, data);
}

export function diffieHellman(keys: { privateKey: unknown; publicKey: unknown }): Buffer {
  return asBuffer(curves().sharedSecret(jwkIn(keys.privateKey, true), jwkIn(keys.publicKey, false)));
}
