// The parts of the host's interfaces that this SDK uses, as the component's bindings present them.

declare module "toolbay:plugin/context@0.1.0" {
  type Host = import("../host.ts").Host;
  export const tenant: Host["tenant"], subject: Host["subject"], callId: Host["callId"], inTask: Host["inTask"];
  export const clientCapabilities: Host["clientCapabilities"], requestMeta: Host["requestMeta"];
  export const answer: Host["answer"], savedState: Host["savedState"];
  export const progress: Host["progress"], log: Host["log"], changed: Host["changed"];
}

declare module "wasi:config/store@0.2.0-rc.1" {
  export function getAll(): [string, string][];
}

declare module "wasi:keyvalue/store@0.2.0-draft2" {
  export interface Bucket {
    get(key: string): Uint8Array | undefined;
    set(key: string, value: Uint8Array): void;
    delete(key: string): void;
    listKeys(cursor?: string): { keys: string[]; cursor?: string };
  }
  export function open(name: string): Bucket;
}

declare module "wasi:keyvalue/atomics@0.2.0-draft2" {
  export class Cas {
    // eslint-disable-next-line @typescript-eslint/no-misused-new -- WIT names it so.
    static new(bucket: import("wasi:keyvalue/store@0.2.0-draft2").Bucket, key: string): Cas;
    current(): Uint8Array | undefined;
  }
  export function swap(cas: Cas, value: Uint8Array): void;
}

declare module "wasi:filesystem/preopens@0.2.12" {
  type Flags = Record<string, boolean>;
  export interface Descriptor {
    openAt(how: Flags, path: string, open: Flags, access: Flags): Descriptor;
    statAt(how: Flags, path: string): { type: string };
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
    write(data: Uint8Array, offset: bigint): bigint;
    readDirectory(): { readDirectoryEntry(): { type: string; name: string } | undefined };
    createDirectoryAt(path: string): void;
    removeDirectoryAt(path: string): void;
    unlinkFileAt(path: string): void;
    renameAt(path: string, to: Descriptor, newPath: string): void;
  }
  export function getDirectories(): [Descriptor, string][];
}

declare module "unorm" {}
