// Write Toolbay plugins as plain functions. `tool` and its kin return the function, so tests can call it.

export { content, Output, type Block, type Document, type Message } from "./content.ts";
export { Context, type Level } from "./context.ts";
export { NotFound, ToolError } from "./errors.ts";
export { files } from "./files.ts";
export type { CallToolResult, GetPromptResult, ReadResourceResult } from "./official.ts";
export { listing, prompt, resource, tool } from "./registry.ts";
export type { Schema } from "./schema.ts";
export { storage } from "./storage.ts";
