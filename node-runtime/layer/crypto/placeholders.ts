// A server that signs with a secret needs its value, and by default is given only a placeholder.

import { asBuffer } from "../bytes";
import { noteIfFailed } from "../notes";

/** See host/sandbox/src/secrets.rs. */
const PLACEHOLDER_START = "toolbay-secret-";

/** If a key has a placeholder, a call that then fails says why. */
export function noteIfPlaceholder(key: Uint8Array): void {
  if (asBuffer(key).toString("latin1").includes(PLACEHOLDER_START)) {
    noteIfFailed(
      "The server used a secret's placeholder as a key, so what it signed is not valid. " +
        "It needs the value itself, which the user can allow by granting that secret with --reveal.",
    );
  }
}
