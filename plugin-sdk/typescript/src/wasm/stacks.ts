// Stack traces that name the project's files and lines in place of the bundle's.

import { json } from "../json.ts";
import { runtime } from "./runtime.ts";

/** The most that the engine records. The project's frames may lie below many of a dependency's. */
const MAX_FRAMES = 64;
const MAX_CAUSES = 4;
/** The end of a frame whose place is in the project. Every other frame has a column too. */
const OWN_FRAME = /^ {4}at .*\.[cm]?[jt]sx?:\d+\)?$/;

export function installStacks(): void {
  const errors = Error as unknown as { prepareStackTrace(error: Error, sites: unknown): string };
  const format = errors.prepareStackTrace;
  const frameInBundle = new RegExp(`^ {4}at (?:(.*) \\()?${runtime.bundle}:(\\d+):\\d+\\)?$`, "gm");
  const locate = (frame: string, name: string | undefined, line: string) => {
    const place = runtime.places[Number(line)];
    if (!place) return frame;
    // The bundler names the function that holds a file's top level after the file.
    return name === undefined || place.startsWith(`${name}:`) ? `    at ${place}` : `    at ${name} (${place})`;
  };
  const prepareStackTrace = (error: Error, sites: unknown) => format(error, sites).replace(frameInBundle, locate);
  Object.assign(Error, { prepareStackTrace, stackTraceLimit: MAX_FRAMES });
}

/** The lines of an error's stack, the innermost first. */
export function framesOf(thrown: unknown): string[] {
  const stack = thrown instanceof Error ? String(thrown.stack) : "";
  return stack.split("\n").filter((line) => line.startsWith("    at ") && !line.endsWith("native)"));
}

export function isOwnFrame(frame: string | undefined): boolean {
  return OWN_FRAME.test(frame ?? "");
}

function show(thrown: unknown): string {
  try {
    return thrown instanceof Error ? String(thrown) : (json(thrown) ?? String(thrown));
  } catch {
    return typeof thrown === "object" ? Object.prototype.toString.call(thrown) : String(thrown);
  }
}

/** Describes what was thrown, with its causes and the project's own frames. */
export function explain(thrown: unknown): string {
  const lines = [show(thrown), ...framesOf(thrown).filter(isOwnFrame)];
  let cause = thrown instanceof Error ? thrown.cause : undefined;
  for (let depth = 0; cause !== undefined && depth < MAX_CAUSES; depth++) {
    const text = cause instanceof Error ? cause.message : show(cause);
    if (!lines[0].includes(text)) lines.push(`Caused by: ${show(cause)}`);
    cause = cause instanceof Error ? cause.cause : undefined;
  }
  return lines.join("\n");
}
