// Lets a test call a tool of the built plugin, in the real sandbox. testing.d.ts describes it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { text as textOf } from "node:stream/consumers";

/** A bigint goes out as the number that it is. */
function exact(_key, value) {
  return typeof value === "bigint" ? JSON.rawJSON(String(value)) : value;
}

export async function call(tool, args = {}, { flags = [], secrets = {} } = {}) {
  const given = JSON.stringify(args, exact);
  const words = ["call", tool, "-", "--json", "--project", ".", ...flags];
  const child = spawn(process.env.TOOLBAY ?? "toolbay", words, { env: { ...process.env, ...secrets } });
  try {
    await once(child, "spawn");
  } catch (cause) {
    throw new Error("cannot run toolbay; put it on PATH, or set TOOLBAY to its path", { cause });
  }
  // If Toolbay has ended without reading this, its log says why.
  child.stdin.on("error", () => {}).end(given);
  const [printed, log] = await Promise.all([textOf(child.stdout), textOf(child.stderr)]);
  if (!printed) throw new Error(`the tool could not be called:\n${log}`);
  const { content = [], structuredContent, isError = false } = JSON.parse(printed);
  const texts = content.filter((block) => "text" in block).map((block) => block.text);
  return { text: texts.join("\n"), structured: structuredContent, isError, content, log };
}
