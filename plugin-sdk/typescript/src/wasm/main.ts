// The functions that the runtime calls. `src/project` in its source is the other side.

import { host } from "../host.ts";
import { entries } from "../registry.ts";
import { callTool, complete, getPrompt, list, readResource } from "./exports.ts";
import { connectHost } from "./host.ts";
import { VariableWatch } from "./missing-variables.ts";
import { runtime } from "./runtime.ts";
import { explain, installStacks } from "./stacks.ts";
import { configureZod, finishSchema, takeSchemas } from "./zod.ts";

/** What the build knows of the project. Each function runs a module's top level, unless that has run. */
interface Project {
  mainPath: string;
  main: () => Promise<unknown>;
  /** The packages that the project's own files import. */
  dependencies: (() => Promise<unknown>)[];
}

let schemasOfTopLevel: ReturnType<typeof takeSchemas> = [];

/** A build grants no folder, and goes on if the failure has this line. It does not for a file of the project. */
function adviceOnFolders(thrown: unknown): string {
  const { code, path } = Object(thrown) as { code?: unknown; path?: unknown };
  const isOutOfReach = code === "ENOENT" || code === "EACCES";
  if (!isOutOfReach || typeof path !== "string") return "";
  if (path.startsWith("/toolbay/") || runtime.relativeReads.includes(path)) return "";
  return `\nGranted folders: ${host.folders().join(", ") || "none"}`;
}

/** Runs the project's top level, and gives the reason if that fails. */
async function load(project: Project): Promise<string | undefined> {
  const watch = new VariableWatch();
  const reportExit = () => watch.report();
  runtime.process.on("exit", reportExit);
  try {
    await project.main();
    return undefined;
  } catch (thrown) {
    watch.report(thrown);
    return `the plugin fails as it loads: ${explain(thrown)}${adviceOnFolders(thrown)}`;
  } finally {
    watch.stop();
    runtime.process.off("exit", reportExit);
    schemasOfTopLevel = takeSchemas();
  }
}

/** Does ahead what every call would otherwise do first. It runs no tool. */
async function warmUp(): Promise<void> {
  await runtime.loadAhead(runtime.mentions);
  schemasOfTopLevel.splice(0).forEach(finishSchema);
  for (const table of Object.values(entries)) {
    for (const entry of table.values()) entry.warmUp?.();
  }
}

function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  );
}

export function start(project: Project): object {
  // Many servers start only if their own path is the program's.
  runtime.process.argv[1] = project.mainPath;
  installStacks();
  connectHost();
  configureZod();
  // A promise that nobody awaits is no reason to fail the call, as it is under Node.
  runtime.process.on("unhandledRejection", (reason) => console.error(`Unhandled rejection: ${explain(reason)}`));
  return {
    load: () => load(project),
    countDependencies: () => project.dependencies.length,
    loadDependency: (position: number) => succeeds(project.dependencies[position]()),
    warmUp: () => succeeds(warmUp()),
    list,
    callTool,
    getPrompt,
    readResource,
    complete,
  };
}
