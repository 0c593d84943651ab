// The blobs that have a `blob:` URL.

import { randomUUID } from "node:crypto";
import { invalidType } from "../argument-errors";
import { Blob } from "./blob";

const blobs = new Map<string, Blob>();

export function createObjectURL(blob: unknown): string {
  if (!(blob instanceof Blob)) {
    throw invalidType("obj", "an instance of Blob", blob);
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
