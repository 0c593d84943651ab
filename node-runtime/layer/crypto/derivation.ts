// Keys from passwords and from other keys.

import { checkInteger, withCode } from "../argument-errors";
import { asBuffer, bytesOf } from "../bytes";
import { commonHashNamed } from "./hashers";
import { secretBytesOf } from "./key-object";
import { primitives } from "./primitives";

const MAX_INTEGER = 2 ** 31 - 1;

export function pbkdf2Sync(password: unknown, salt: unknown, rounds: number, length: number, digest: string): Buffer {
  const hash = commonHashNamed(digest, "PBKDF2");
  checkInteger("iterations", rounds, 1, MAX_INTEGER);
  checkInteger("keylen", length, 0, MAX_INTEGER);
  return asBuffer(primitives.pbkdf2(hash, bytesOf(password, "password"), bytesOf(salt, "salt"), rounds, length));
}

export function hkdfSync(digest: string, key: unknown, salt: unknown, info: unknown, length: number): ArrayBufferLike {
  const hash = commonHashNamed(digest, "HKDF");
  checkInteger("length", length, 0, MAX_INTEGER);
  return primitives.hkdf(hash, secretBytesOf(key), bytesOf(salt, "salt"), bytesOf(info, "info"), length).buffer;
}

export function scryptSync(
  password: unknown,
  salt: unknown,
  length: number,
  options: Record<string, number> = {},
): Buffer {
  const cost = checkInteger("N", options.N || options.cost || 16384, 0, MAX_INTEGER);
  const blockSize = checkInteger("r", options.r || options.blockSize || 8, 0, MAX_INTEGER);
  const lanes = checkInteger("p", options.p || options.parallelization || 1, 0, MAX_INTEGER);
  checkInteger("keylen", length, 0, MAX_INTEGER);
  const isPowerOfTwo = cost > 1 && (cost & (cost - 1)) === 0;
  const memory = 128 * blockSize * (cost + lanes + 2);
  if (!isPowerOfTwo || memory > (options.maxmem || 32 * 1024 * 1024)) {
    const reason = isPowerOfTwo ? "memory limit exceeded" : "N must be a power of two";
    throw withCode(new RangeError(`Invalid scrypt params: ${reason}`), "ERR_CRYPTO_INVALID_SCRYPT_PARAMS");
  }
  const key = primitives.scrypt(bytesOf(password, "password"), bytesOf(salt, "salt"), cost, blockSize, lanes, length);
  return asBuffer(key);
}
