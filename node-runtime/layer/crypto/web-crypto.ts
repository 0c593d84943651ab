// The global `crypto`.

import { getRandomValues, randomUUID } from "./random";
import type { SubtleCrypto } from "./subtle";

export class Crypto {
  getRandomValues = getRandomValues;
  randomUUID = randomUUID;

  get subtle(): SubtleCrypto {
    return (require("./subtle") as typeof import("./subtle")).subtle;
  }
}

export const crypto = new Crypto();
