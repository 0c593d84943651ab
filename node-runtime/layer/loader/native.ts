// src/native/loading.rs has these.

import { native } from "../native";

export const loading = native<{
  /** Gives a path, or `node:` and a name. */
  resolve(fromFile: string, specifier: string, isImport: boolean): string;
  isEsModule(path: string): boolean;
  commonJsBody(path: string): (...parameters: unknown[]) => void;
  importNow(path: string, receive: (namespace: Record<string, unknown>) => void): Promise<void>;
  readSource(path: string): string;
  hasLayerFile(name: string): boolean;
  evaluate(source: string, fileName: string): unknown;
}>("loading");
