// What the SDK needs of the host. This one serves native tests, and a built plugin replaces it.

const stored = new Map<string, string>();

function onlyWhenBuilt(): never {
  throw new Error("files work only in a built plugin");
}

export const host = {
  tenant: (): string => "default",
  subject: (): string | undefined => undefined,
  callId: (): string => "",
  clientCapabilities: (): string => "{}",
  requestMeta: (): string => "{}",
  inTask: (): boolean => true,
  answer: (() => undefined) as (key: string) => string | undefined,
  savedState: (): string | undefined => undefined,
  progress: (() => {}) as (done: number, total?: number, message?: string) => void,
  log: (() => {}) as (level: string, message: string) => void,
  changed: (() => {}) as (what: string) => void,

  get: (key: string): string | undefined => stored.get(key),
  set: (key: string, value: string): void => void stored.set(key, value),
  delete: (key: string): void => void stored.delete(key),
  keys: (): string[] => [...stored.keys()].sort(),
  update: (key: string, change: (value?: string) => string): void => void stored.set(key, change(stored.get(key))),

  folders: onlyWhenBuilt as () => string[],
  read: onlyWhenBuilt as (path: string) => Uint8Array,
  write: onlyWhenBuilt as (path: string, data: Uint8Array) => void,
  list: onlyWhenBuilt as (path: string) => { name: string; isFolder: boolean }[],
  makeFolder: onlyWhenBuilt as (path: string) => void,
  remove: onlyWhenBuilt as (path: string) => void,
  rename: onlyWhenBuilt as (from: string, to: string) => void,
};

export type Host = typeof host;

/** Where the host puts the temporary folder. */
export const TEMPORARY_FOLDER = "/.tmp";
