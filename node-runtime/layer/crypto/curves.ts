// Elliptic curves: keys, signatures and shared secrets.

import { ed25519, x25519 } from "@noble/curves/ed25519.js";
import { p256, p384, p521 } from "@noble/curves/nist.js";
import { secp256k1 } from "@noble/curves/secp256k1.js";
import { unsupported } from "../unsupported";
import { digestOf, startHash } from "./hashers";
import { bytesOfField, CURVES, fieldOf, type Jwk, pointOf } from "./jwk";

const WEIERSTRASS_CURVES: Record<string, typeof p256> = { "P-256": p256, "P-384": p384, "P-521": p521, secp256k1 };

/** The form of an ECDSA signature: ASN.1, or its two numbers side by side. */
export type SignatureFormat = "der" | "compact";

/** The public key at a point, which may be compressed. This throws if the point is not on the curve. */
export function keyAtPoint(crv: string, point: Uint8Array): Jwk {
  const { size } = CURVES[crv];
  const curve = WEIERSTRASS_CURVES[crv];
  if (curve) {
    const bytes = curve.Point.fromBytes(point).toBytes(false);
    return { kty: "EC", x: fieldOf(bytes.subarray(1, 1 + size)), y: fieldOf(bytes.subarray(1 + size)), crv };
  }
  if (point.length !== size) {
    throw new RangeError(`A public key of ${crv} has ${size} bytes`);
  }
  return { kty: "OKP", crv, x: fieldOf(point) };
}

function curveNamed(crv: string) {
  return WEIERSTRASS_CURVES[crv] ?? (crv === "Ed25519" ? ed25519 : x25519);
}

/** The private key with this secret. To be given its point saves working that out. */
export function keyWithSecret(crv: string, secret: Uint8Array, point?: Uint8Array): Jwk {
  return { ...keyAtPoint(crv, point ?? curveNamed(crv).getPublicKey(secret)), d: fieldOf(secret) };
}

export function generateKey(crv: string): Jwk {
  return keyWithSecret(crv, curveNamed(crv).utils.randomSecretKey());
}

function ecdsaOf(jwk: Jwk): typeof p256 {
  if (jwk.kty !== "EC") {
    throw new TypeError(`A key of ${jwk.crv} cannot be used for signatures`);
  }
  return WEIERSTRASS_CURVES[jwk.crv];
}

export function sign(jwk: Jwk, hash: string, data: Uint8Array, format: SignatureFormat): Uint8Array {
  if (jwk.crv === "Ed25519") {
    return ed25519.sign(data, bytesOfField(jwk.d));
  }
  return ecdsaOf(jwk).sign(digestOf(startHash(hash), data), bytesOfField(jwk.d), { prehash: false, format });
}

export function verify(
  jwk: Jwk,
  hash: string,
  data: Uint8Array,
  signature: Uint8Array,
  format: SignatureFormat,
): boolean {
  const curve = jwk.crv === "Ed25519" ? undefined : ecdsaOf(jwk);
  try {
    if (!curve) {
      return ed25519.verify(signature, data, pointOf(jwk), { zip215: false });
    }
    // OpenSSL makes signatures with either of the two values of s, and takes both.
    const options = { prehash: false, lowS: false, format };
    return curve.verify(signature, digestOf(startHash(hash), data), pointOf(jwk), options);
  } catch {
    // The library throws for a signature of the wrong length, which is simply not valid.
    return false;
  }
}

export function sharedSecret(own: Jwk, other: Jwk): Uint8Array {
  if (own.crv !== other.crv || !own.crv || own.crv === "Ed25519") {
    throw unsupported("agree on a secret except between two keys of X25519, or of one NIST curve");
  }
  if (own.crv === "X25519") {
    return x25519.getSharedSecret(bytesOfField(own.d), pointOf(other));
  }
  // The secret is the point's first coordinate, which follows a byte that says how the point is written.
  return ecdsaOf(own).getSharedSecret(bytesOfField(own.d), pointOf(other), true).subarray(1);
}
