// `Hash` and `Hmac`.

import { withCode } from "../argument-errors";
import { asBuffer, bytesOf, encoded } from "../bytes";
import { digestOf, startHash, startHmac } from "./hashers";
import { secretBytesOf } from "./key-object";
import { LazyStream } from "./lazy-stream";
import type { Hasher } from "./primitives";

abstract class Digester extends LazyStream {
  readonly #hasher: Hasher;
  #result?: Uint8Array;
  #hasGivenDigest = false;

  constructor(hasher: Hasher) {
    super();
    this.#hasher = hasher;
  }

  protected unfinished(): Hasher {
    if (this.#hasGivenDigest) {
      throw withCode(new Error("Digest already called"), "ERR_CRYPTO_HASH_FINALIZED");
    }
    return this.#hasher;
  }

  update(data: unknown, encoding?: string): this {
    this.unfinished().update(typeof data === "string" && !encoding ? data : bytesOf(data, "data", encoding));
    return this;
  }

  digest(encoding?: string): Buffer | string {
    this.unfinished();
    this.#hasGivenDigest = true;
    return encoded(this.takeEnd(), encoding);
  }

  protected takeChunk(chunk: Buffer): undefined {
    this.update(chunk);
  }

  /** The end of the stream leaves `digest` still to be called, as in Node. */
  protected takeEnd(): Buffer {
    this.#result ??= this.#hasher.digest();
    return asBuffer(this.#result);
  }
}

export class Hash extends Digester {
  constructor(algorithm: string | Hash) {
    super(algorithm instanceof Hash ? algorithm.unfinished().clone() : startHash(algorithm));
  }

  copy(): Hash {
    return new Hash(this);
  }
}

export class Hmac extends Digester {
  constructor(algorithm: string, key: unknown, options?: { encoding?: string }) {
    super(startHmac(algorithm, secretBytesOf(key, options?.encoding)));
  }
}

export function hash(algorithm: string, data: unknown, encoding = "hex"): Buffer | string {
  return encoded(digestOf(startHash(algorithm), bytesOf(data, "input")), encoding);
}

export function timingSafeEqual(first: unknown, second: unknown): boolean {
  const one = bytesOf(first, "buf1");
  const other = bytesOf(second, "buf2");
  if (one.length !== other.length) {
    const error = new RangeError("Input buffers must have the same byte length");
    throw withCode(error, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH");
  }
  return one.reduce((difference, byte, index) => difference | (byte ^ other[index]), 0) === 0;
}
