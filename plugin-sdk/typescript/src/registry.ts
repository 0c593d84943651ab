// Declaring tools, prompts and resources, and the table that this fills.

import { readArguments } from "./arguments.ts";
import { Output, type Document, type Json, type Message } from "./content.ts";
import type { Context } from "./context.ts";
import { jsonSchema, toolInputSchema, type Schema } from "./schema.ts";

type Awaitable<T> = T | Promise<T>;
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
  input?: Schema<In>;
  output?: Schema<Out>;
  readOnly?: boolean;
  destructive?: boolean;
  idempotent?: boolean;
  openWorld?: boolean;
  task?: boolean | "required";
}

export interface PromptOptions<In> extends Common {
  /** An object of strings. */
  input?: Schema<In>;
  /** Suggests values, for each argument by name. */
  complete?: Complete;
}

export interface ResourceOptions extends Common {
  /** A URI, or a template with `{name}` and `{+name}`. */
  uri: string;
  mimeType?: string;
  complete?: Complete;
}

export interface Entry {
  describe: () => Json;
  /** The input is a JSON object, as text. */
  run: (input: string, context: Context) => Promise<unknown>;
  complete?: Complete;
}

export const entries = {
  tools: new Map<string, Entry>(),
  prompts: new Map<string, Entry>(),
  resources: new Map<string, Entry>(),
};
export const listings: (() => Awaitable<Json[]>)[] = [];

export function clear(): void {
  for (const table of Object.values(entries)) table.clear();
  listings.length = 0;
}

function register(kind: keyof typeof entries, key: string, options: Common, entry: Entry): void {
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

/** The handler returns text, an `Output`, or a value that becomes structured output. */
export function tool<In = Json, Out = unknown, Result extends Awaitable<Out | Output> = Awaitable<Out | Output>>(
  options: ToolOptions<In, Out>,
  handler: (input: In, context: Context) => Result,
): (input: In, context?: Context) => Result {
  const { readOnly, destructive, idempotent, openWorld, output } = options;
  const hints = {
    readOnlyHint: readOnly,
    destructiveHint: destructive,
    idempotentHint: idempotent,
    openWorldHint: openWorld,
  };
  register("tools", options.name, options, {
    describe: () => ({
      inputSchema: options.extra?.inputSchema ?? toolInputSchema(options.input),
      outputSchema: options.extra?.outputSchema ?? (output && jsonSchema(output, "output")),
      annotations: JSON.stringify(hints) === "{}" ? undefined : hints,
    }),
    async run(input, context) {
      if (options.task) context.becomeTask(options.task === "required" ? "required" : "preferred");
      const result = await handler(await readArguments(options.input, input), context);
      if (!output || result instanceof Output) return result;
      // The schema drops unknown fields and fills in defaults. Of a result that fails it, the host says what is wrong.
      const fitted = await output["~standard"].validate(result);
      return fitted.issues ? result : fitted.value;
    },
  });
  return handler as (input: In, context?: Context) => Result;
}

export function prompt<In = Strings>(
  options: PromptOptions<In>,
  handler: (input: In, context: Context) => Awaitable<string | Message | (string | Message)[]>,
): typeof handler {
  register("prompts", options.name, options, {
    describe() {
      const { properties = {}, required = [] } = jsonSchema(options.input, "input") as {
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
    run: async (input, context) => handler(await readArguments(options.input, input), context),
    complete: options.complete,
  });
  return handler;
}

/** The handler gets the template's variables. */
export function resource(
  options: ResourceOptions,
  handler: (variables: Strings, context: Context) => Awaitable<Contents | Contents[]>,
): typeof handler {
  const { uri, mimeType, complete } = options;
  if (/[{}]/.test(uri.replace(/\{\+?\w+\}/g, "")))
    throw new Error(`${uri}: a template can have only {name} and {+name}`);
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
