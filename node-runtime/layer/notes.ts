// Lines that the sandbox adds to the result of the call in progress.

import { host } from "./process/native";

export function note(text: string): void {
  host.note(text, false);
}

export function noteIfFailed(text: string): void {
  host.note(text, true);
}

/** Adds the line only if the call's arguments or its result have `name` in them. */
export function noteIfNamed(name: string, text: string): void {
  host.noteIfNamed(name.toWellFormed(), text.toWellFormed());
}
