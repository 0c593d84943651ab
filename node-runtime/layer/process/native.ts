// src/native/process.rs has these.

import { native } from "../native";

export const host = native<{
  arguments(): string[];
  variables(): Record<string, string>;
  /** The host's advice on granting, with `{}` for the flags. */
  howToGrant(): string | undefined;
  memorySize(): number;
  writeToStdout(data: string | Uint8Array): void;
  writeToStderr(data: string | Uint8Array): void;
  note(text: string, isOnlyForFailure: boolean): void;
  noteObstacle(text: string): void;
  noteIfNamed(name: string, text: string): void;
  throwIfRejected(promise: Promise<unknown>): void;
  exit(status: number): never;
}>("process");
