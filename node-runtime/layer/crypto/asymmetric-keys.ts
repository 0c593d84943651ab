// Makes public and private keys, new or from any form that Node takes.

import { checkInteger, invalidType, withCode } from "../argument-errors";
import { asBuffer, bytesOf } from "../bytes";
import { unsupported } from "../unsupported";
import { CryptoKey } from "./crypto-key";
import { CURVES, type Jwk, PRIVATE_FIELDS, PUBLIC_FIELDS, publicPart, withFields } from "./jwk";
import { readKey, unreadableKey } from "./key-formats";
import { type ExportOptions, jwkOf, KeyObject, wrongKeyType } from "./key-object";

export const curves = () => require("./curves") as typeof import("./curves");
export const rsa = () => require("./rsa") as typeof import("./rsa");

/** A key may be given alone, or as the `key` of such options. */
interface KeyInput {
  key: unknown;
  format?: string;
  encoding?: string;
}

export interface PairOptions {
  modulusLength?: number;
  publicExponent?: number;
  namedCurve?: string;
  publicKeyEncoding?: ExportOptions;
  privateKeyEncoding?: ExportOptions;
}

function checkedJwk(jwk: Jwk, wantsPrivate: boolean): Jwk {
  if (!Object.hasOwn(PUBLIC_FIELDS, jwk?.kty)) {
    throw withCode(new TypeError(`Invalid JWK key type: ${jwk?.kty}`), "ERR_CRYPTO_INVALID_JWK");
  }
  const fields = [...PUBLIC_FIELDS[jwk.kty], ...(wantsPrivate ? PRIVATE_FIELDS[jwk.kty] : [])];
  for (const field of fields) {
    if (typeof jwk[field] !== "string") {
      throw invalidType(`key.${field}`, "of type string", jwk[field]);
    }
  }
  if (jwk.kty !== "RSA") {
    curveNamed(jwk.crv);
  }
  return withFields(jwk, fields);
}

/** The key in an argument, which may be a private one even where the public one is wanted. */
export function jwkIn(input: unknown, wantsPrivate: boolean): Jwk {
  const hasOptions = typeof input === "object" && input !== null && "key" in input;
  const { key, format = "pem", encoding } = (hasOptions ? input : { key: input }) as KeyInput;
  const object = key instanceof CryptoKey ? KeyObject.from(key) : key;
  if (object instanceof KeyObject) {
    if (object.type === "secret" || (wantsPrivate && object.type === "public")) {
      throw wrongKeyType(object, wantsPrivate ? "private" : "private or public");
    }
    return jwkOf(object);
  }
  if (format === "jwk") {
    return checkedJwk(key as Jwk, wantsPrivate);
  }
  const jwk = readKey(asBuffer(bytesOf(key, "key", encoding)), format, wantsPrivate);
  if (wantsPrivate && !jwk.d) {
    throw unreadableKey();
  }
  return jwk;
}

export function createPrivateKey(input: unknown): KeyObject {
  return new KeyObject(jwkIn(input, true));
}

export function createPublicKey(input: unknown): KeyObject {
  return new KeyObject(publicPart(jwkIn(input, false)));
}

/** The name in a JWK of a curve that may be named as OpenSSL does. */
export function curveNamed(name?: string): string {
  const curve = Object.keys(CURVES).find((curve) => curve === name || CURVES[curve].openSslName === name);
  if (!curve) {
    throw unsupported(`use keys of ${name}`);
  }
  return curve;
}

export function generateKeyPairSync(
  type: string,
  options: PairOptions = {},
): { publicKey: unknown; privateKey: unknown } {
  let jwk;
  if (type === "rsa") {
    const bits = checkInteger("options.modulusLength", options.modulusLength, 0);
    jwk = rsa().generateKey(bits, BigInt(options.publicExponent ?? 65537));
  } else {
    jwk = curves().generateKey(curveNamed(type === "ec" ? options.namedCurve : type));
  }
  const inForm = (key: KeyObject, form?: ExportOptions) => (form ? key.export(form) : key);
  return {
    publicKey: inForm(new KeyObject(publicPart(jwk)), options.publicKeyEncoding),
    privateKey: inForm(new KeyObject(jwk), options.privateKeyEncoding),
  };
}
