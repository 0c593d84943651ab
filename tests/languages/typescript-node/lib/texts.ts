import { readFile } from "node:fs/promises";

export function greetingIn(language: string): Promise<string> {
  return readFile(new URL(`./texts/${language}.txt`, import.meta.url), "utf8");
}

export function fail(): never {
  throw new Error("in a library", { cause: new RangeError("the reason") });
}
