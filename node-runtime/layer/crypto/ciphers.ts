// `Cipheriv` and `Decipheriv`.

import { Buffer } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { withCode } from "../argument-errors";
import { asBuffer, bytesOf } from "../bytes";
import { unsupported } from "../unsupported";
import { BLOCK_BYTES, BlockMode, type Mode, type Settings, streamCipher, StreamMode, TAG_BYTES } from "./cipher-modes";
import { secretBytesOf } from "./key-object";
import { LazyStream } from "./lazy-stream";

export interface CipherOptions {
  authTagLength?: number;
}

const CHACHA = "chacha20-poly1305";
const TAG_LENGTHS = [4, 8, 12, 13, 14, 15, 16];
/** GCM takes a vector of any length. */
const VECTOR_BYTES: Record<string, number> = { cbc: BLOCK_BYTES, ctr: BLOCK_BYTES, ecb: 0, [CHACHA]: 12 };

export function getCiphers(): string[] {
  const names = [128, 192, 256].flatMap((bits) => ["cbc", "ctr", "ecb", "gcm"].map((mode) => `aes-${bits}-${mode}`));
  return [...names, "aes128", "aes192", "aes256", CHACHA];
}

function checkTagLength(length: number, expected?: number): number {
  if (!TAG_LENGTHS.includes(length) || (expected !== undefined && length !== expected)) {
    throw withCode(new TypeError(`Invalid authentication tag length: ${length}`), "ERR_CRYPTO_INVALID_AUTH_TAG");
  }
  return length;
}

function startMode(algorithm: string, key: Uint8Array, vector: Uint8Array, encrypts: boolean, tagLength: number): Mode {
  const name = algorithm.toLowerCase();
  if (!getCiphers().includes(name)) {
    throw withCode(unsupported(`use the cipher ${algorithm}`), "ERR_CRYPTO_UNKNOWN_CIPHER");
  }
  const [, bits, mode = "cbc"] = /^aes-?(\d+)(?:-(\w+))?$/.exec(name) ?? [name, "256", CHACHA];
  if (mode === "gcm" ? vector.length === 0 : vector.length !== VECTOR_BYTES[mode]) {
    throw withCode(new TypeError("Invalid initialization vector"), "ERR_CRYPTO_INVALID_IV");
  }
  if (key.length * 8 !== Number(bits)) {
    throw withCode(new RangeError("Invalid key length"), "ERR_CRYPTO_INVALID_KEYLEN");
  }
  if (mode === "cbc" || mode === "ecb") {
    return new BlockMode(key, mode === "cbc" ? vector : undefined, encrypts);
  }
  return new StreamMode(streamCipher(mode, key, vector), encrypts, mode === "ctr" ? 0 : tagLength);
}

function invalidState(message: string): Error {
  return withCode(new Error(message), "ERR_CRYPTO_INVALID_STATE");
}

abstract class CipherBase extends LazyStream {
  protected readonly settings: Settings = { pads: true, additionalData: new Uint8Array(0) };
  protected readonly tagLength?: number;
  #mode?: Mode;
  /** A character, or a group of Base64, may be split between two outputs. */
  #decoder?: StringDecoder;

  constructor(encrypts: boolean, algorithm: string, key: unknown, vector: unknown, options?: CipherOptions) {
    super();
    this.tagLength = options?.authTagLength;
    const ownKey = new Uint8Array(secretBytesOf(key));
    const ownVector = new Uint8Array(vector === null ? [] : bytesOf(vector, "iv"));
    this.#mode = startMode(algorithm, ownKey, ownVector, encrypts, checkTagLength(this.tagLength ?? TAG_BYTES));
  }

  #unfinished(): Mode {
    if (!this.#mode) {
      throw invalidState("Invalid state");
    }
    return this.#mode;
  }

  #decoderFor(encoding?: string): StringDecoder | undefined {
    if (!encoding || encoding === "buffer") {
      return undefined;
    }
    this.#decoder ??= new StringDecoder(encoding as BufferEncoding);
    return this.#decoder;
  }

  protected takeChunk(chunk: Uint8Array): Buffer {
    return asBuffer(this.#unfinished().update(chunk, this.settings));
  }

  protected takeEnd(): Buffer {
    const mode = this.#unfinished();
    this.#mode = undefined;
    return asBuffer(mode.final(this.settings));
  }

  update(data: unknown, inputEncoding?: string, outputEncoding?: string): Buffer | string {
    const output = this.takeChunk(bytesOf(data, "data", inputEncoding));
    return this.#decoderFor(outputEncoding)?.write(output) ?? output;
  }

  final(outputEncoding?: string): Buffer | string {
    const output = this.takeEnd();
    return this.#decoderFor(outputEncoding)?.end(output) ?? output;
  }

  setAutoPadding(pads?: boolean): this {
    this.settings.pads = Boolean(pads);
    return this;
  }

  setAAD(data: unknown, options?: { encoding?: string }): this {
    const added = bytesOf(data, "aadbuf", options?.encoding);
    this.settings.additionalData = Buffer.concat([this.settings.additionalData, added]);
    return this;
  }
}

export class Cipheriv extends CipherBase {
  constructor(algorithm: string, key: unknown, vector: unknown, options?: CipherOptions) {
    super(true, algorithm, key, vector, options);
  }

  getAuthTag(): Buffer {
    if (!this.settings.tag) {
      throw invalidState("Invalid state for operation getAuthTag");
    }
    return Buffer.from(this.settings.tag);
  }
}

export class Decipheriv extends CipherBase {
  constructor(algorithm: string, key: unknown, vector: unknown, options?: CipherOptions) {
    super(false, algorithm, key, vector, options);
  }

  setAuthTag(tag: unknown, encoding?: string): this {
    const bytes = new Uint8Array(bytesOf(tag, "buffer", encoding));
    checkTagLength(bytes.length, this.tagLength);
    this.settings.tag = bytes;
    return this;
  }
}
