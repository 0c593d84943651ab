// The hashes that are too seldom used to be worth their place in the component.

import { blake2b, blake2s } from "@noble/hashes/blake2.js";
import { hmac } from "@noble/hashes/hmac.js";
import { ripemd160 } from "@noble/hashes/legacy.js";
import { sha512_224, sha512_256 } from "@noble/hashes/sha2.js";
import { sha3_224, sha3_256, sha3_384, sha3_512 } from "@noble/hashes/sha3.js";
import type { CHash } from "@noble/hashes/utils.js";
import { bytesOf } from "../bytes";
import type { Hasher } from "./primitives";

const HASHES: Record<string, CHash> = {
  blake2b512: blake2b,
  blake2s256: blake2s,
  ripemd160,
  "sha3-224": sha3_224,
  "sha3-256": sha3_256,
  "sha3-384": sha3_384,
  "sha3-512": sha3_512,
  "sha512-224": sha512_224,
  "sha512-256": sha512_256,
};

interface NobleHasher {
  update(data: Uint8Array): unknown;
  digest(): Uint8Array;
  clone(): NobleHasher;
}

function adapted(hasher: NobleHasher): Hasher {
  return {
    update: (data) => hasher.update(bytesOf(data, "data")),
    digest: () => hasher.digest(),
    clone: () => adapted(hasher.clone()),
  };
}

export function startHash(name: string): Hasher {
  return adapted(HASHES[name].create());
}

export function startHmac(name: string, key: Uint8Array): Hasher {
  return adapted(hmac.create(HASHES[name], key));
}
