// The contract's functions, served from the registry. All but a tool's result are given in MCP's JSON.

import { andThen } from "../awaitable.ts";
import { documentJson, Output, type Block, type Document, type Json, type Message } from "../content.ts";
import { NotFound } from "../errors.ts";
import { json } from "../json.ts";
import { isGetPromptResult, isReadResourceResult } from "../official.ts";
import { entries, listings, type Entry } from "../registry.ts";
import { callContext } from "./host.ts";
import { serve, type ToolOutput } from "./outcome.ts";

type Kind = keyof typeof entries;

function find(kind: Kind, name: string): Entry {
  const entry = entries[kind].get(name);
  if (!entry) throw new NotFound();
  return entry;
}

export function list(kind: Kind) {
  return serve(async () => {
    const more = kind === "resources" ? await Promise.all(listings.map((listing) => listing())) : [];
    const defined = Array.from(entries[kind].values(), (entry) => entry.describe());
    return json([...defined, ...more.flat()]);
  });
}

/** Plain text travels as it is, which spares writing and reading it as JSON. */
function toolContent(block: string | Block): string | { json?: string } {
  if (typeof block === "string") return block;
  const isPlainText = block.type === "text" && typeof block.text === "string" && Object.keys(block).length === 2;
  return isPlainText ? (block.text as string) : { json: json(block) };
}

function toolOutput(result: unknown): ToolOutput {
  if (typeof result === "string") return result;
  // The host adds the text of structured output.
  if (!(result instanceof Output)) return { content: [], structured: json(result), isError: false };
  const { structured, isError, meta, extra } = result.options;
  return {
    content: result.content.map(toolContent),
    structured: json(structured),
    isError: Boolean(isError),
    extra: meta || extra ? json({ ...extra, _meta: meta }) : undefined,
  };
}

export function callTool(name: string, input: string) {
  return serve((context) => andThen(find("tools", name).run(input, context), toolOutput));
}

function promptMessage(given: string | Message): Json {
  const { role, content } = typeof given === "string" ? { role: "user", content: given } : given;
  return { role, content: typeof content === "string" ? { type: "text", text: content } : content };
}

export function getPrompt(name: string, input: string) {
  return serve(async (context) => {
    const result = await find("prompts", name).run(input, context);
    const whole = isGetPromptResult(result) ? result : { messages: [result].flat() };
    const messages = (whole.messages as (string | Message)[]).map(promptMessage);
    const other = messages.find(({ role }) => role !== "user" && role !== "assistant");
    if (other) throw new TypeError(`a message's role is "user" or "assistant", and not ${json(other.role)}`);
    return json({ ...whole, messages });
  });
}

export function readResource(uri: string) {
  return serve(async (context) => {
    const known = [...entries.resources.keys()];
    const found = callContext.findResource(known, uri);
    if (!found) throw new NotFound();
    const [position, variables] = found;
    const entry = find("resources", known[position]);
    const result = await entry.run(variables, context);
    const asJson = (given: unknown) =>
      documentJson(
        typeof given === "string" || given instanceof Uint8Array ? { uri, body: given } : (given as Document),
      );
    const whole = isReadResourceResult(result) ? result : { contents: [result].flat().map(asJson) };
    const { mimeType } = entry.describe();
    const contents = whole.contents.map((document) => ({ ...document, mimeType: document.mimeType ?? mimeType }));
    return json({ ...whole, contents });
  });
}

export function complete(kind: Kind, name: string, argument: string, typed: string, others: string) {
  return serve(async () => {
    const { complete: completers = {} } = find(kind, name);
    return json(Object.hasOwn(completers, argument) ? await completers[argument](typed, JSON.parse(others)) : []);
  });
}
