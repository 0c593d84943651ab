// Tells the host which variables a top level that failed may have lacked. A build, which grants none, then goes on.

import { InvalidDeclaration } from "../errors.ts";
import { callContext } from "./host.ts";
import { runtime } from "./runtime.ts";
import { framesOf, isOwnFrame } from "./stacks.ts";

/** Packages read these to choose a mode, and do without them. */
const MODES = /^(NODE_\w+|DEBUG\w*|NO_COLOR|FORCE_COLOR|TERM\w*|CI)$/;
const LOOKS_LIKE_VARIABLE = /\b[A-Z][A-Z0-9_]{2,}\b/g;

/** No variable would mend these. */
function isMistakeInProject(thrown: unknown): boolean {
  if (thrown instanceof ReferenceError || thrown instanceof InvalidDeclaration) return true;
  const { code, path } = Object(thrown) as { code?: unknown; path?: unknown };
  const isOwnFile = typeof path === "string" && path.startsWith("/toolbay/") && !path.includes("undefined");
  return String(code).endsWith("MODULE_NOT_FOUND") || isOwnFile;
}

/** Records the variables that are looked for in vain, from its making until `stop`. */
export class VariableWatch {
  #variables = runtime.process.env;
  #watched: typeof runtime.process.env;
  #isWatching = true;
  #wantedByProject = new Set<string>();
  #wantedByDependencies = new Set<string>();
  /** Code that copies all variables may look for any of them in its copy. */
  #hasListedAll = false;

  constructor() {
    const noteIfMissing = (name: string | symbol) => {
      if (!this.#isWatching || typeof name !== "string" || name in this.#variables) return;
      // The first two frames are this function and the proxy's.
      const isOwn = isOwnFrame(framesOf(new Error())[2]);
      (isOwn ? this.#wantedByProject : this.#wantedByDependencies).add(name);
    };
    this.#watched = new Proxy(this.#variables, {
      get(variables, name) {
        noteIfMissing(name);
        return Reflect.get(variables, name);
      },
      has(variables, name) {
        noteIfMissing(name);
        return Reflect.has(variables, name);
      },
      set: (variables, name, value) => Reflect.set(variables, name, value),
      ownKeys: (variables) => {
        this.#hasListedAll = true;
        return Reflect.ownKeys(variables);
      },
    });
    runtime.process.env = this.#watched;
  }

  stop(): void {
    this.#isWatching = false;
    if (runtime.process.env === this.#watched) runtime.process.env = this.#variables;
  }

  /** `thrown` is undefined if the top level has called `process.exit`. */
  report(thrown?: unknown): void {
    if (isMistakeInProject(thrown)) return;
    for (const name of this.#suspects(thrown)) callContext.reportMissingVariable(name);
  }

  #suspects(thrown: unknown): string[] {
    const message = thrown instanceof Error ? thrown.message : typeof thrown === "string" ? thrown : "";
    const wanted = [...this.#wantedByProject, ...this.#wantedByDependencies];
    const words: string[] = message.match(LOOKS_LIKE_VARIABLE) ?? [];
    const named = wanted.filter((name) => words.includes(name));
    if (named.length > 0) return named;
    if (this.#wantedByProject.size > 0) return [...this.#wantedByProject];
    if (this.#hasListedAll && words.length > 0) return words;
    return isOwnFrame(framesOf(thrown)[0]) ? [] : wanted.filter((name) => !MODES.test(name));
  }
}
