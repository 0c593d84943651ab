// Puts the runtime's functions behind `host`.

import { ToolError } from "../errors.ts";
import { host, type Host } from "../host.ts";
import { disk } from "./disk.ts";
import { runtime } from "./runtime.ts";

export const callContext = runtime.native<{
  /** The position of the URI or template that answers for `uri`, and its variables as JSON. */
  findResource(entries: string[], uri: string): [number, string] | undefined;
  reportMissingVariable(name: string): void;
}>("call_context");

const storage = runtime.native<Pick<Host, "get" | "set" | "delete" | "keys" | "update">>("storage");

/** The host's refusal says all that the model needs, so it comes without a stack. */
function stored<T>(work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    const why = (thrown as { storageFailure?: string } | undefined)?.storageFailure;
    throw why === undefined ? thrown : new ToolError(why);
  }
}

export function connectHost(): void {
  const connected: Partial<Host> = {
    get: (key) => stored(() => storage.get(key)),
    set: (key, value) => stored(() => storage.set(key, value)),
    delete: (key) => stored(() => storage.delete(key)),
    keys: () => stored(() => storage.keys()),
    update: (key, change) => stored(() => storage.update(key, change)),
  };
  Object.assign(host, callContext, disk, connected);
}
