// The global `WebAssembly`, which can be looked at but runs nothing.

import { text } from "../text/native";
import { unsupportedFunction } from "../unsupported";
import { viewBytes } from "./bytes";

/** A function that undici's HTTP parser imports. */
const MARK_OF_UNDICI = "wasm_on_headers_complete";

const refuse = unsupportedFunction("run WebAssembly from JavaScript");

async function compile(source: unknown): Promise<never> {
  // A copy of undici in a server's bundle compiles its parser as it loads, and a failure there would end the server.
  // It waits for the parser only once it has a connection, so a request of its own still fails by name.
  if (text.indexOf(viewBytes(source) ?? new Uint8Array(), MARK_OF_UNDICI) !== undefined) {
    return new Promise(() => {});
  }
  return refuse();
}

export const WebAssembly = {
  Module: refuse,
  Instance: refuse,
  Memory: refuse,
  Table: refuse,
  RuntimeError: Error,
  validate: () => false,
  compile,
  instantiate: compile,
};
