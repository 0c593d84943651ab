// The contract's interfaces, served from the registry.

import { Output, type Block, type Document, type Json, type Message } from "../content.ts";
import { Context } from "../context.ts";
import { InvalidArguments, NotFound, ToolError } from "../errors.ts";
import { json } from "../json.ts";
import { entries, listings, tool, type Entry } from "../registry.ts";
import { prepare } from "./host.ts";

type Kind = keyof typeof entries;
type Stop = { tag: string; val?: unknown };

/** The engine caches how each operation went only once it has run a few times. */
const REHEARSALS = 16;

let load: () => unknown = () => {};
let hasFailedToLoad = false;

/**
 * Ends the build. `plugin` evaluates the author's modules, if the build has not.
 *
 * Every call starts from the engine as it is now, so a stand-in tool is called first to fill its caches.
 */
export async function start(plugin: () => Promise<unknown>): Promise<void> {
  const name = "\0";
  const input = { "~standard": { validate: (value: unknown) => ({ value }) } };
  tool({ name, input }, () => "");
  for (let round = 0; round < REHEARSALS; round++) await tools.callTool(name, '{"text":"","number":1}');
  entries.tools.delete(name);
  const connect = prepare();
  let loading: Promise<unknown> | undefined;
  // A stateful plugin keeps its modules once they have loaded.
  load = () => {
    if (!loading) {
      connect();
      loading = plugin().catch((error: unknown) => {
        hasFailedToLoad = true;
        throw error;
      });
    }
    return loading;
  };
}

function show(thrown: unknown): string {
  try {
    return thrown instanceof Error ? String(thrown) : (json(thrown) ?? String(thrown));
  } catch {
    return String(thrown);
  }
}

/** The stack as the engine gives it, without the frames that are not the author's. */
function explain(error: unknown): string {
  const frames = (error instanceof Error && error.stack) || "";
  const text =
    `${show(error)}\n${frames.replace(/^(.*?)@.*:(\d+):\d+$/gm, (_, name, line) => locate(name, Number(line)))}`
      .replace(/\n+/g, "\n")
      .trim();
  console.error(text);
  return text;
}

/** The build sets this to each line of the bundle's place in the project, where it has one. */
declare const TOOLBAY_LINES: Record<number, string>;

function locate(name: string, line: number): string {
  return TOOLBAY_LINES[line]
    ? `    at ${name.replace(/^.*\*|^TOOLBAY_SECOND_COPY\/?|[</]+$/g, "") || "<anonymous>"} (${TOOLBAY_LINES[line]})`
    : "";
}

async function serve<T>(work: (context: Context) => Promise<T>): Promise<T> {
  // A module cannot be evaluated twice, so only a new instance can try again. An `Error` from here ends this one.
  if (hasFailedToLoad) throw new Error("the plugin failed to load in an earlier call; call it again");
  const context = new Context();
  const outcome = await (async () => {
    await load();
    return work(context);
  })().then(
    (value) => ({ value }),
    (error: unknown) => ({ error }),
  );
  const { questions, task, state } = context.pending;
  let stop: Stop;
  if (questions.size) {
    const asked = [...questions].map(([key, { method, params }]) => ({ key, method, params: JSON.stringify(params) }));
    stop = {
      tag: "needs-input",
      val: { questions: asked, state: state === undefined ? undefined : new TextEncoder().encode(state) },
    };
  } else if (task) stop = { tag: "needs-task", val: task };
  else if ("value" in outcome) return outcome.value;
  else if (outcome.error instanceof NotFound) stop = { tag: "not-found" };
  else if (outcome.error instanceof InvalidArguments) stop = { tag: "invalid-arguments", val: outcome.error.message };
  else
    stop = { tag: "failed", val: outcome.error instanceof ToolError ? outcome.error.message : explain(outcome.error) };
  throw stop;
}

function listed<T>(kind: Kind, entry: (definition: Json) => T): Promise<T[]> {
  const work = async () => {
    const more = kind === "resources" ? await Promise.all(listings.map((list) => list())) : [];
    return [...[...entries[kind].values()].map((each) => each.describe()), ...more.flat()].map(entry);
  };
  return serve(work).catch((stop: Stop) => Promise.reject(String(stop.val)));
}

function find(kind: Kind, name: string): Entry {
  const entry = entries[kind].get(name);
  if (!entry) throw new NotFound();
  return entry;
}

const meta = (value?: Json) => json(value && { _meta: value });
const block = (content: string | Block) =>
  typeof content === "string" ? { tag: "text", val: content } : { tag: "other", val: json(content) };

export const tools = {
  listTools: () =>
    listed("tools", ({ name, description = "", inputSchema, outputSchema, ...extra }) => ({
      name,
      description,
      inputSchema: json(inputSchema),
      outputSchema: json(outputSchema),
      extra: json(extra),
    })),
  callTool: (name: string, input: string) =>
    serve(async (context) => {
      const value = await find("tools", name).run(input, context);
      // The host adds the text of structured output.
      const { content, options } =
        value instanceof Output
          ? value
          : typeof value === "string"
            ? new Output([value])
            : new Output([], { structured: value });
      return {
        content: content.map(block),
        structured: json(options.structured),
        isError: options.isError ?? false,
        extra: meta(options.meta),
      };
    }),
};

export const prompts = {
  listPrompts: () =>
    listed("prompts", ({ name, description, arguments: parameters, ...extra }) => ({
      name,
      description,
      parameters,
      extra: json(extra),
    })),
  getPrompt: (name: string, input: string) =>
    serve(async (context) => {
      const given = [await find("prompts", name).run(input, context)].flat() as (string | Message)[];
      const messages = given.map((each) => (typeof each === "string" ? { role: "user", content: each } : each));
      return { messages: messages.map(({ role, content }) => ({ role, content: block(content) })) };
    }),
};

function variables(template: string, uri: string): Json | undefined {
  const part = (text: string, wide?: string, name?: string) =>
    name ? `(?<${name}>${wide ? ".+" : "[^/?#]+"})` : `\\${text}`;
  const found = new RegExp(`^${template.replace(/\{(\+?)(\w+)\}|[.*+?^$()|[\]\\]/g, part)}$`).exec(uri);
  return found
    ? Object.fromEntries(Object.entries(found.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]))
    : undefined;
}

export const resources = {
  listResources: () =>
    listed("resources", ({ uri, uriTemplate, name, description, mimeType, ...extra }) => ({
      uri: uriTemplate ?? uri,
      isTemplate: Boolean(uriTemplate),
      name,
      description,
      mimeType,
      extra: json(extra),
    })),
  readResource: (uri: string) =>
    serve(async (context) => {
      const fixed = (template: string) => template.replace(/\{.*?\}/g, "").length;
      const [template] = entries.resources.has(uri)
        ? [uri]
        : [...entries.resources.keys()].filter((each) => variables(each, uri)).sort((a, b) => fixed(b) - fixed(a));
      const entry = find("resources", template ?? uri);
      const given = [await entry.run(JSON.stringify(variables(template ?? uri, uri) ?? {}), context)].flat() as (
        string | Uint8Array | Document
      )[];
      const documents = given.map((each): Document =>
        typeof each === "string" || each instanceof Uint8Array ? { uri, body: each } : each,
      );
      return {
        documents: documents.map(({ uri, body, mimeType, meta: more }) => ({
          uri,
          mimeType: mimeType ?? entry.describe().mimeType,
          body: { tag: typeof body === "string" ? "text" : "blob", val: body },
          extra: meta(more),
        })),
      };
    }),
};

export const completions = {
  complete: (target: { tag: string; val: string }, argument: string, typed: string, others: string) =>
    serve(async () => {
      const { complete = {} } = find(target.tag === "prompt" ? "prompts" : "resources", target.val);
      return Object.hasOwn(complete, argument) ? complete[argument](typed, JSON.parse(others)) : [];
    }),
};
