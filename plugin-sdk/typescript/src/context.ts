import type { Block, Json } from "./content.ts";
import { InvalidArguments, Pause, ToolError } from "./errors.ts";
import { host } from "./host.ts";
import { storedJson } from "./json.ts";
import { check, jsonSchema, type Schema } from "./schema.ts";

export type Level = "debug" | "info" | "notice" | "warning" | "error" | "critical" | "alert" | "emergency";

const ELICIT = "elicitation/create";

/**
 * What a function can learn of, report about, and ask during its call.
 *
 * A question without an answer ends the call. The host asks, and the function runs again from its
 * start, so ask before acting. `Promise.all` puts several questions in one round.
 */
export class Context {
  #answers: Record<string, Json>;
  /** @internal Why this round must end. It holds even if the function catches the `Pause`. */
  pending: {
    questions?: Map<string, { method: string; params: Json }>;
    task?: "preferred" | "required";
    state?: string;
  } = {};

  /** A native test passes the client's answers, by key, in MCP's JSON. */
  constructor(answers: Record<string, Json> = {}) {
    this.#answers = answers;
  }

  get tenant(): string {
    return host.tenant();
  }

  get subject(): string | undefined {
    return host.subject();
  }

  /** The same in every round of one call. */
  get callId(): string {
    return host.callId();
  }

  get meta(): Json {
    return JSON.parse(host.requestMeta());
  }

  get clientCapabilities(): Json {
    return JSON.parse(host.clientCapabilities());
  }

  /** A value that is kept for the later rounds of this call. Assign to it to keep another. */
  get state(): unknown {
    return JSON.parse(this.pending.state ?? (host.savedState() || "null"));
  }

  set state(value: unknown) {
    this.pending.state = storedJson(value);
  }

  progress(done: number, total?: number, message?: string): void {
    host.progress(done, total, message);
  }

  /** Goes to the caller. `console.log` goes to the operator's log. */
  log(level: Level, message: string): void {
    host.log(level, message);
  }

  /** Tells subscribers of a change to "tools", "prompts", "resources", or the resource with this URI. */
  changed(what: string): void {
    host.changed(what);
  }

  becomeTask(need: "preferred" | "required" = "preferred"): void {
    if (host.inTask()) return;
    this.pending.task = need;
    throw new Pause("waiting to become a task");
  }

  /** Shows a form with the schema's fields. Throws a `ToolError` if the user declines. */
  async ask<T>(key: string, message: string, form: Schema<T>): Promise<T> {
    const params = { message, requestedSchema: jsonSchema(form, "input") };
    const answer = await this.#elicit(key, params);
    try {
      return await check(form, answer);
    } catch (error) {
      throw error instanceof InvalidArguments ? this.#pause(key, ELICIT, params) : error;
    }
  }

  /** Throws a `ToolError` unless the user accepts. */
  async confirm(key: string, message: string): Promise<void> {
    await this.#elicit(key, { message, requestedSchema: jsonSchema(undefined, "input") });
  }

  async openUrl(key: string, message: string, url: string): Promise<void> {
    await this.#elicit(key, { mode: "url", message, url });
  }

  /** Asks the client's model. Needs the grant `client = ["sampling"]`. */
  async sample(key: string, prompt: string, maxTokens: number): Promise<string> {
    const messages = [{ role: "user", content: { type: "text", text: prompt } }];
    const { content } = await this.request(key, "sampling/createMessage", { messages, maxTokens });
    return [content as Block | Block[]]
      .flat()
      .map((block) => block.text ?? "")
      .join("");
  }

  /** Needs the grant `client = ["roots"]`. */
  async roots(key: string): Promise<{ uri: string; name?: string }[]> {
    return (await this.request(key, "roots/list", {})).roots as { uri: string }[];
  }

  /** Any question, in MCP's JSON. */
  async request(key: string, method: string, params: Json): Promise<Json> {
    const answer = Object.hasOwn(this.#answers, key) ? this.#answers[key] : JSON.parse(host.answer(key) ?? "null");
    if (!answer) throw this.#pause(key, method, params);
    return answer;
  }

  async #elicit(key: string, params: Json): Promise<unknown> {
    const answer = await this.request(key, ELICIT, params);
    if (answer.action !== "accept") throw new ToolError(`The user did not accept: ${params.message}`);
    return answer.content ?? {};
  }

  #pause(key: string, method: string, params: Json): Pause {
    this.pending.questions ??= new Map();
    this.pending.questions.set(key, { method, params });
    return new Pause(`waiting for the answer to ${key}`);
  }
}
