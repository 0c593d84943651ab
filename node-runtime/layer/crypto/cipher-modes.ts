// AES and ChaCha20, fed a piece at a time. The library takes only whole messages, and Node gives output as it goes.

import { aeskw, cbc, ctr, ecb, gcm } from "@noble/ciphers/aes.js";
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { equalBytes } from "@noble/ciphers/utils.js";
import { Buffer } from "node:buffer";
import { withCode } from "../argument-errors";

export { aeskw };

export const BLOCK_BYTES = 16;
export const TAG_BYTES = 16;

/** What a caller may set at any time before the end. */
export interface Settings {
  pads: boolean;
  additionalData: Uint8Array;
  /** Given for decryption, and made by encryption. */
  tag?: Uint8Array;
}

export interface Mode {
  update(input: Uint8Array, settings: Settings): Uint8Array;
  final(settings: Settings): Uint8Array;
}

/** The library wipes some of its arguments, and wants the others aligned. */
function copyOf(bytes: Uint8Array): Uint8Array {
  return new Uint8Array(bytes);
}

/** CBC, or ECB if there is no vector. */
export class BlockMode implements Mode {
  private pending: Uint8Array = new Uint8Array(0);

  constructor(
    private readonly key: Uint8Array,
    private vector: Uint8Array | undefined,
    private readonly encrypts: boolean,
  ) {}

  private process(input: Uint8Array, pads: boolean): Uint8Array {
    const options = { disablePadding: !pads };
    const cipher = this.vector ? cbc(this.key, this.vector, options) : ecb(this.key, options);
    const output = this.encrypts ? cipher.encrypt(copyOf(input)) : cipher.decrypt(copyOf(input));
    this.vector &&= copyOf((this.encrypts ? output : input).subarray(-BLOCK_BYTES));
    return output;
  }

  update(input: Uint8Array, { pads }: Settings): Uint8Array {
    const all = Buffer.concat([this.pending, input]);
    // The last block has the padding, so decryption keeps one back until it knows that more follows.
    const usable = this.encrypts || !pads ? all.length : Math.max(all.length - 1, 0);
    const whole = usable - (usable % BLOCK_BYTES);
    this.pending = all.subarray(whole);
    return whole > 0 ? this.process(all.subarray(0, whole), false) : new Uint8Array(0);
  }

  final({ pads }: Settings): Uint8Array {
    if (!pads && this.pending.length === 0) {
      return this.pending;
    }
    if (!(this.encrypts && pads) && this.pending.length !== BLOCK_BYTES) {
      const error = new Error("error:1C80006B:Provider routines::wrong final block length");
      throw withCode(error, "ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH");
    }
    try {
      return this.process(this.pending, pads);
    } catch {
      throw withCode(new Error("error:1C800064:Provider routines::bad decrypt"), "ERR_OSSL_BAD_DECRYPT");
    }
  }
}

type Encrypt = (plain: Uint8Array, additionalData?: Uint8Array) => Uint8Array;

export function streamCipher(name: string, key: Uint8Array, vector: Uint8Array): Encrypt {
  if (name === "ctr") {
    return (plain) => ctr(key, vector).encrypt(plain);
  }
  const cipher = name === "gcm" ? gcm : chacha20poly1305;
  return (plain, additionalData) => cipher(key, vector, additionalData).encrypt(plain);
}

/** CTR, GCM and ChaCha20-Poly1305, each of which combines its input with a stream of bytes made from the key. */
export class StreamMode implements Mode {
  private keyStream: Uint8Array = new Uint8Array(0);
  private position = 0;
  private readonly plainPieces: Uint8Array[] = [];

  /** `tagLength` is zero for a mode that does not authenticate. */
  constructor(
    private readonly encrypt: Encrypt,
    private readonly encrypts: boolean,
    private readonly tagLength: number,
  ) {}

  update(input: Uint8Array): Uint8Array {
    const start = this.position;
    this.position += input.length;
    if (this.position > this.keyStream.length) {
      // Zeros encrypt to the stream itself. Doubling its length keeps the work in proportion to the input.
      const length = Math.max(this.position, 2 * this.keyStream.length);
      this.keyStream = this.encrypt(new Uint8Array(length)).subarray(0, length);
    }
    const output = copyOf(input).map((byte, index) => byte ^ this.keyStream[start + index]);
    if (this.tagLength > 0) {
      this.plainPieces.push(copyOf(this.encrypts ? input : output));
    }
    return output;
  }

  final(settings: Settings): Uint8Array {
    if (this.tagLength > 0) {
      const tag = this.encrypt(Buffer.concat(this.plainPieces), settings.additionalData).slice(-TAG_BYTES);
      if (this.encrypts) {
        settings.tag = tag.subarray(0, this.tagLength);
      } else if (!settings.tag || !equalBytes(settings.tag, tag.subarray(0, settings.tag.length))) {
        throw new Error("Unsupported state or unable to authenticate data");
      }
    }
    return new Uint8Array(0);
  }
}
