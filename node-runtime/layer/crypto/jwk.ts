// Every asymmetric key is kept as a JSON Web Key, whose numbers are in Base64 for URLs.

import { Buffer } from "node:buffer";
import { asBuffer } from "../bytes";

export type Jwk = Record<string, string>;

export const PUBLIC_FIELDS: Record<string, string[]> = { RSA: ["n", "e"], EC: ["x", "y", "crv"], OKP: ["crv", "x"] };
export const PRIVATE_FIELDS: Record<string, string[]> = {
  RSA: ["d", "p", "q", "dp", "dq", "qi"],
  EC: ["d"],
  OKP: ["d"],
};

/** Each curve by its name in a JWK, with OpenSSL's name, its object identifier in hex, and the bytes in a coordinate. */
export const CURVES: Record<string, { openSslName: string; identifier: string; size: number }> = {
  "P-256": { openSslName: "prime256v1", identifier: "2a8648ce3d030107", size: 32 },
  "P-384": { openSslName: "secp384r1", identifier: "2b81040022", size: 48 },
  "P-521": { openSslName: "secp521r1", identifier: "2b81040023", size: 66 },
  secp256k1: { openSslName: "secp256k1", identifier: "2b8104000a", size: 32 },
  Ed25519: { openSslName: "ed25519", identifier: "2b6570", size: 32 },
  X25519: { openSslName: "x25519", identifier: "2b656e", size: 32 },
};

export function fieldOf(bytes: Uint8Array): string {
  return asBuffer(bytes).toString("base64url");
}

export function bytesOfField(field: string): Buffer {
  return Buffer.from(field, "base64url");
}

export function numberOfField(field: string): bigint {
  return BigInt(`0x0${bytesOfField(field).toString("hex")}`);
}

export function fieldOfNumber(number: bigint): string {
  const hex = number.toString(16);
  return fieldOf(Buffer.from(hex.length % 2 ? `0${hex}` : hex, "hex"));
}

export function withFields(jwk: Jwk, fields: string[]): Jwk {
  return Object.fromEntries(["kty", ...fields].map((field) => [field, jwk[field]]));
}

export function publicPart(jwk: Jwk): Jwk {
  return withFields(jwk, PUBLIC_FIELDS[jwk.kty]);
}

/** The public key of a curve, as bytes. */
export function pointOf(jwk: Jwk): Buffer {
  const uncompressed = Buffer.of(4);
  return jwk.kty === "EC"
    ? Buffer.concat([uncompressed, bytesOfField(jwk.x), bytesOfField(jwk.y)])
    : bytesOfField(jwk.x);
}
