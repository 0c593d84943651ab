// The one error for whatever a server cannot do in the sandbox.

import { noteObstacle } from "./notes";

/** `action` continues "The sandbox cannot". The call's result says so too, since a server may swallow the error. */
export function unsupported(action: string): Error & { code: string } {
  const message = `The sandbox cannot ${action}.`;
  noteObstacle(message);
  return Object.assign(new Error(message), { code: "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM" });
}

/** A function or a class that can be imported and extended, and that fails when it is used. */
export function unsupportedFunction(action: string): () => never {
  return function () {
    throw unsupported(action);
  };
}
