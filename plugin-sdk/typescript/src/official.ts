// The results that handlers return in the official TypeScript SDK, and how to tell them from ordinary values.

import type { Block, Json } from "./content.ts";
import { InvalidDeclaration } from "./errors.ts";

export interface CallToolResult {
  content?: Block[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: Json;
}

export interface GetPromptResult {
  description?: string;
  messages: { role: string; content: Block }[];
  _meta?: Json;
}

export interface ReadResourceResult {
  contents: { uri: string; mimeType?: string; text?: string; blob?: string; _meta?: Json }[];
  _meta?: Json;
}

/** The field that each type of content block must have. */
const FIELD_OF_BLOCK = new Map([
  ["text", "text"],
  ["image", "data"],
  ["audio", "data"],
  ["resource", "resource"],
  ["resource_link", "uri"],
]);

/** What to use in place of each of the official SDK's options. Passing one over would drop a schema. */
const OWN_OPTIONS = {
  inputSchema: "`input`",
  argsSchema: "`input`",
  outputSchema: "`output`",
  annotations: "`readOnly`, `destructive`, `idempotent` and `openWorld`, or `extra`",
};

export function refuseOfficialOptions(options: unknown): void {
  if (typeof options === "string") {
    throw new InvalidDeclaration(`the name goes among the options, as in { name: ${JSON.stringify(options)} }`);
  }
  for (const [official, own] of Object.entries(OWN_OPTIONS)) {
    if (official in (options as Json)) throw new InvalidDeclaration(`there is no option \`${official}\`; use ${own}`);
  }
}

function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null;
}

function isBlock(value: unknown): boolean {
  if (!isObject(value)) return false;
  const field = FIELD_OF_BLOCK.get(value.type as string);
  return field !== undefined && field in value;
}

/**
 * A page of search results or a model's message also has a field named `content`, and is structured output.
 *
 * So `content` must hold only MCP's blocks. Unless a field that only MCP has stands beside it, it must also have a
 * block, be the only field, and come from a tool that has no `output` to describe it.
 */
export function isCallToolResult(value: unknown, hasOutputSchema: boolean): value is CallToolResult {
  if (!isObject(value)) return false;
  const { content, structuredContent, isError } = value;
  if (content === undefined) return structuredContent !== undefined && hasOnlyFieldsOfResult(value);
  if (!Array.isArray(content) || !content.every(isBlock)) return false;
  if (structuredContent !== undefined || typeof isError === "boolean") return true;
  return content.length > 0 && !hasOutputSchema && hasOnlyFieldsOfResult(value);
}

/** A result such as `{ content: "No such city", isError: true }` is not MCP's, but must not pass for a success. */
export function isLooseFailure(value: unknown, hasOutputSchema: boolean): value is { content?: unknown } {
  return isObject(value) && value.isError === true && !hasOutputSchema && hasOnlyFieldsOfResult(value);
}

function hasOnlyFieldsOfResult(value: Json): boolean {
  return Object.keys(value).every((key) => ["content", "structuredContent", "isError", "_meta"].includes(key));
}

export function isGetPromptResult(value: unknown): value is GetPromptResult {
  return isObject(value) && Array.isArray(value.messages);
}

export function isReadResourceResult(value: unknown): value is ReadResourceResult {
  return isObject(value) && Array.isArray(value.contents);
}
