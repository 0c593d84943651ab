// Declaring tools, prompts and resources, and the table that this fills.

import { readArguments } from "./arguments.ts";
import { andThen, type Awaitable } from "./awaitable.ts";
import { Output, type Document, type Json, type Message } from "./content.ts";
import type { Context } from "./context.ts";
import { json } from "./json.ts";
import { isCallToolResult, isLooseFailure, refuseOfficialOptions } from "./official.ts";
import type { CallToolResult, GetPromptResult, ReadResourceResult } from "./official.ts";
import { jsonSchema, toolInputSchema, type Schema } from "./schema.ts";
import { asSchema, type Shape } from "./shape.ts";

type Strings = Record<string, string>;
type Complete = Record<string, (typed: string, others: Strings) => Awaitable<string[]>>;
type Contents = string | Uint8Array | Document;

interface Common {
  name: string;
  description?: string;
  title?: string;
  /** Further MCP fields, such as `icons` and `_meta`. */
  extra?: Json;
}

export interface ToolOptions<In, Out> extends Common {
  input?: Schema<In> | Shape<In>;
  output?: Schema<Out> | Shape<Out>;
  readOnly?: boolean;
  destructive?: boolean;
  idempotent?: boolean;
  openWorld?: boolean;
  task?: boolean | "required";
}

export interface PromptOptions<In> extends Common {
  /** An object of strings. */
  input?: Schema<In> | Shape<In>;
  /** Suggests values, for each argument by name. */
  complete?: Complete;
}

export interface ResourceOptions extends Common {
  /** A URI, or an RFC 6570 template such as `note://{name}`. */
  uri: string;
  mimeType?: string;
  complete?: Complete;
}

export interface Entry {
  describe: () => Json;
  /** The input is a JSON object, as text. */
  run: (input: string, context: Context) => Awaitable<unknown>;
  /** Has the schemas' library make what it makes only at its first use. */
  warmUp?: () => unknown;
  complete?: Complete;
}

export const entries = {
  tools: new Map<string, Entry>(),
  prompts: new Map<string, Entry>(),
  resources: new Map<string, Entry>(),
};
export const listings: (() => Awaitable<Json[]>)[] = [];

function register(kind: keyof typeof entries, key: string, options: Common, entry: Entry): void {
  refuseOfficialOptions(options);
  if (entries[kind].has(key)) throw new Error(`${JSON.stringify(key)} is defined twice`);
  const { name, description, title, extra } = options;
  const describe = () => {
    try {
      return { name, description, title, ...entry.describe(), ...extra };
    } catch (cause) {
      throw new TypeError(`in the schemas of ${name}: ${(cause as Error).message}`, { cause });
    }
  };
  entries[kind].set(key, { ...entry, describe });
}

/** The schema drops unknown fields and fills in defaults. Of a value that fails it, the host says what is wrong. */
function fit(value: unknown, output: Schema | undefined): Awaitable<unknown> {
  if (!output) return value;
  return andThen(output["~standard"].validate(value), (fitted) => (fitted.issues ? value : fitted.value));
}

function finishResult(result: unknown, output: Schema | undefined): Awaitable<unknown> {
  if (result instanceof Output) return result;
  const hasOutputSchema = output !== undefined;
  if (!isCallToolResult(result, hasOutputSchema)) {
    if (!isLooseFailure(result, hasOutputSchema)) return fit(result, output);
    const message = typeof result.content === "string" ? result.content : (json(result) as string);
    return new Output([message], { isError: true });
  }
  const { content = [], structuredContent, isError, _meta: meta, ...extra } = result;
  const fitted = structuredContent === undefined || isError ? structuredContent : fit(structuredContent, output);
  return andThen(fitted, (structured) => new Output(content, { structured, isError, meta, extra }));
}

type ToolResult<Out> = Awaitable<Out | Output | CallToolResult>;

/** The handler returns text, an `Output`, the official SDK's result, or a value that becomes structured output. */
export function tool<In = Json, Out = unknown, Result extends ToolResult<Out> = ToolResult<Out>>(
  options: ToolOptions<In, Out>,
  handler: (input: In, context: Context) => Result,
): (input: In, context?: Context) => Result {
  const { readOnly, destructive, idempotent, openWorld } = options;
  const input = asSchema(options.input);
  const output = asSchema(options.output);
  const finish = (result: unknown) => finishResult(result, output);
  const hints = {
    readOnlyHint: readOnly,
    destructiveHint: destructive,
    idempotentHint: idempotent,
    openWorldHint: openWorld,
  };
  register("tools", options.name, options, {
    describe: () => ({
      inputSchema: options.extra?.inputSchema ?? toolInputSchema(input),
      outputSchema: options.extra?.outputSchema ?? (output && jsonSchema(output, "output")),
      annotations: JSON.stringify(hints) === "{}" ? undefined : hints,
    }),
    run(text, context) {
      if (options.task) context.becomeTask(options.task === "required" ? "required" : "preferred");
      return andThen(readArguments(input, text), (values) => andThen(handler(values, context), finish));
    },
    warmUp: () => [input?.["~standard"], output?.["~standard"]],
  });
  return handler as (input: In, context?: Context) => Result;
}

export function prompt<In = Strings>(
  options: PromptOptions<In>,
  handler: (input: In, context: Context) => Awaitable<string | Message | (string | Message)[] | GetPromptResult>,
): typeof handler {
  const input = asSchema(options.input);
  register("prompts", options.name, options, {
    describe() {
      const { properties = {}, required = [] } = jsonSchema(input, "input") as {
        properties?: Record<string, Json>;
        required?: string[];
      };
      return {
        arguments: Object.entries(properties).map(([name, { description }]) => ({
          name,
          description,
          required: required.includes(name),
        })),
      };
    },
    run: async (text, context) => handler(await readArguments(input, text), context),
    complete: options.complete,
  });
  return handler;
}

/** The handler gets the template's variables. */
export function resource(
  options: ResourceOptions,
  handler: (variables: Strings, context: Context) => Awaitable<Contents | Contents[] | ReadResourceResult>,
): typeof handler {
  const { uri, mimeType, complete } = options;
  register("resources", uri, options, {
    describe: () => ({ [uri.includes("{") ? "uriTemplate" : "uri"]: uri, mimeType }),
    run: async (input, context) => handler(JSON.parse(input), context),
    complete,
  });
  return handler;
}

/** The function returns more resources to list, in MCP's JSON. A template must answer for them. */
export function listing(list: () => Awaitable<Json[]>): void {
  listings.push(list);
}
