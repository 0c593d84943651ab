// How a function of the contract ends. `src/project/outcome.rs` in the runtime's source reads these.

import { isThenable, type Awaitable } from "../awaitable.ts";
import { Context } from "../context.ts";
import { InvalidArguments, NotFound, ToolError } from "../errors.ts";
import { json } from "../json.ts";
import { explain } from "./stacks.ts";

export type Stop =
  | { stop: "failed" | "invalid-arguments"; message: string }
  | { stop: "not-found" | "prefers-task" | "requires-task" }
  | { stop: "needs-input"; questions: [key: string, method: string, params?: string][]; state?: string };

/** A tool's result. One that is only text is a string. */
export type ToolOutput =
  string | { content: (string | { json?: string })[]; structured?: string; isError: boolean; extra?: string };

/** A question or a task ends the round even if the function has caught the `Pause`. */
function pauseOf(context: Context): Stop | undefined {
  const { questions, task, state } = context.pending;
  if (questions) {
    const asked = Array.from(questions, ([key, { method, params }]) => [key, method, json(params)]);
    return { stop: "needs-input", questions: asked as [string, string, string][], state };
  }
  return task && { stop: task === "required" ? "requires-task" : "prefers-task" };
}

function stopFor(thrown: unknown): Stop {
  if (thrown instanceof NotFound) return { stop: "not-found" };
  if (thrown instanceof InvalidArguments) return { stop: "invalid-arguments", message: thrown.message };
  if (thrown instanceof ToolError) return { stop: "failed", message: thrown.message };
  const message = explain(thrown);
  console.error(message);
  return { stop: "failed", message };
}

/** Runs one round of a call. It neither throws nor rejects. */
export function serve<T>(work: (context: Context) => Awaitable<T>): Awaitable<T | Stop> {
  const context = new Context();
  try {
    const result = work(context);
    if (!isThenable(result)) return pauseOf(context) ?? result;
    return result.then(
      (value) => pauseOf(context) ?? value,
      (thrown: unknown) => pauseOf(context) ?? stopFor(thrown),
    );
  } catch (thrown) {
    return pauseOf(context) ?? stopFor(thrown);
  }
}
