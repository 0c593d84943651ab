// The blobs that have a `blob:` URL.

import { randomUUID } from "node:crypto";
import { Blob } from "./blob";
import { withCode } from "./interface";

const blobs = new Map<string, Blob>();

export function createObjectURL(blob: unknown): string {
  if (!(blob instanceof Blob)) {
    throw withCode(new TypeError('The "obj" argument must be an instance of Blob'), "ERR_INVALID_ARG_TYPE");
  }
  const url = `blob:nodedata:${randomUUID()}`;
  blobs.set(url, blob);
  return url;
}

export function revokeObjectURL(url: unknown): void {
  blobs.delete(`${url}`);
}

export function resolveObjectURL(url: unknown): Blob | undefined {
  return blobs.get(`${url}`);
}
