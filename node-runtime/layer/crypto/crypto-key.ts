// The global `CryptoKey`.

export const KEY_OBJECT = Symbol("keyObject");

export interface KeyAlgorithm {
  name: string;
  hash?: { name: string };
  length?: number;
  namedCurve?: string;
  modulusLength?: number;
  publicExponent?: Uint8Array;
}

export class CryptoKey {
  declare readonly [KEY_OBJECT]: { type: string };

  constructor(
    key: { type: string },
    readonly algorithm: KeyAlgorithm,
    readonly extractable: boolean,
    readonly usages: string[],
  ) {
    Object.defineProperty(this, KEY_OBJECT, { value: key });
  }

  get type(): string {
    return this[KEY_OBJECT].type;
  }

  get [Symbol.toStringTag](): string {
    return "CryptoKey";
  }
}
