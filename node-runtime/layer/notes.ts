// Lines that the sandbox adds to the result of the call in progress.

import { host } from "./process/native";

export function note(text: string): void {
  host.note(text, false);
}

/** For what the server may then wait for in vain. A call that only sleeps after this is ended early. */
export function noteObstacle(text: string): void {
  host.noteObstacle(text.toWellFormed());
}

export function noteIfFailed(text: string): void {
  host.note(text, true);
}

/** Adds the line only if the call's arguments or its result have `name` in them. */
export function noteIfNamed(name: string, text: string): void {
  host.noteIfNamed(name.toWellFormed(), text.toWellFormed());
}
