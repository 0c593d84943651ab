// `KeyObject`, and secret keys. Libraries ask whether something is a key far more often than they parse one, so this
// file loads nothing that is large.

import { invalidType, withCode } from "../argument-errors";
import { bytesOf } from "../bytes";
import { CryptoKey, KEY_OBJECT } from "./crypto-key";
import { bytesOfField, CURVES, fieldOf, type Jwk, numberOfField } from "./jwk";

export interface ExportOptions {
  format?: string;
  type?: string;
  cipher?: string;
  passphrase?: unknown;
}

const materials = new WeakMap<KeyObject, Jwk>();

export function jwkOf(key: KeyObject): Jwk {
  return materials.get(key)!;
}

export class KeyObject {
  constructor(jwk: Jwk) {
    materials.set(this, jwk);
  }

  static from(key: unknown): KeyObject {
    if (!(key instanceof CryptoKey)) {
      throw invalidType("key", "an instance of CryptoKey", key);
    }
    return key[KEY_OBJECT] as KeyObject;
  }

  get type(): "secret" | "private" | "public" {
    const jwk = jwkOf(this);
    if (jwk.kty === "oct") {
      return "secret";
    }
    return jwk.d ? "private" : "public";
  }

  get symmetricKeySize(): number | undefined {
    return this.type === "secret" ? bytesOfField(jwkOf(this).k).length : undefined;
  }

  get asymmetricKeyType(): string | undefined {
    const { kty, crv } = jwkOf(this);
    return this.type === "secret" ? undefined : (kty === "OKP" ? crv : kty).toLowerCase();
  }

  get asymmetricKeyDetails(): object | undefined {
    const { kty, crv, n, e } = jwkOf(this);
    if (kty === "RSA") {
      return { modulusLength: numberOfField(n).toString(2).length, publicExponent: numberOfField(e) };
    }
    if (kty === "EC") {
      return { namedCurve: CURVES[crv].openSslName };
    }
    return kty === "OKP" ? {} : undefined;
  }

  get [Symbol.toStringTag](): string {
    return "KeyObject";
  }

  export(options?: ExportOptions): Jwk | Buffer | string {
    const jwk = jwkOf(this);
    if (options?.format === "jwk") {
      return { ...jwk };
    }
    if (this.type === "secret") {
      return bytesOfField(jwk.k);
    }
    return (require("./key-formats") as typeof import("./key-formats")).writeKey(jwk, options ?? {});
  }

  equals(other: KeyObject): boolean {
    return (
      this.type === other.type && Object.entries(jwkOf(this)).every(([name, value]) => jwkOf(other)[name] === value)
    );
  }
}

export function wrongKeyType(key: KeyObject, expected: string): TypeError {
  const error = new TypeError(`Invalid key object type ${key.type}, expected ${expected}.`);
  return withCode(error, "ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE");
}

export function createSecretKey(key: unknown, encoding?: string): KeyObject {
  return new KeyObject({ kty: "oct", k: fieldOf(bytesOf(key, "key", encoding)) });
}

/** The bytes of a secret key, in any form that Node takes. */
export function secretBytesOf(key: unknown, encoding?: string): Uint8Array {
  const object = key instanceof CryptoKey ? KeyObject.from(key) : key;
  if (!(object instanceof KeyObject)) {
    return bytesOf(key, "key", encoding);
  }
  if (object.type !== "secret") {
    throw wrongKeyType(object, "secret");
  }
  return bytesOfField(jwkOf(object).k);
}
