import { host } from "./host.ts";
import { storedJson } from "./json.ts";

/** Values that last between calls, kept as JSON. Needs the `storage` grant. In a native test they are in memory. */
export const storage = {
  get<T>(key: string): T | undefined {
    const stored = host.get(key);
    return stored === undefined ? undefined : JSON.parse(stored);
  },
  set: (key: string, value: unknown): void => host.set(key, storedJson(value)),
  delete: (key: string): void => host.delete(key),
  keys: (): string[] => host.keys(),

  /** Stores and returns `change(value)`. If another call writes first, `change` runs again on its value. */
  update<T>(key: string, change: (value: T | undefined) => T): T {
    let outcome!: T;
    host.update(key, (stored) => {
      outcome = change(stored === undefined ? undefined : JSON.parse(stored));
      if (outcome instanceof Promise) throw new TypeError("storage.update takes a function that is not async");
      return storedJson(outcome);
    });
    return outcome;
  },
  increment: (key: string, by = 1): number => storage.update<number>(key, (count = 0) => count + by),
};
