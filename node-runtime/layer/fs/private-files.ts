// Tells the user about files that a server has left in the instance's memory, where nobody else can reach them.

import { note, noteIfNamed } from "../notes";
import { howToGrantAnother } from "./advice";
import { isLog, isPrivate } from "./places";

/**
 * Call this when a file has been written, or moved, to `path`. Most such files are drafts and caches. One is meant
 * for the user if the server's settings, the call's arguments or its result name it, or the folder that it is in.
 * A log that the settings name is written in every call, so only the arguments and the result count for that.
 */
export function noteIfPrivate(path: string): void {
  if (!isPrivate(path)) {
    return;
  }
  const outermost = isLog(path) ? path : path.split("/", 3).join("/");
  const text =
    `What the server saved in ${outermost} is only in the sandbox's memory. The user cannot open it, and it is lost ` +
    `when the plugin restarts. To keep such a file, save it in a granted folder.\n${howToGrantAnother()}`;
  const settings = [...process.argv, ...Object.values(process.env)];
  if (!isLog(path) && settings.some((setting) => setting?.includes(outermost))) {
    note(text.trimEnd());
  } else {
    noteIfNamed(outermost, text.trimEnd());
  }
}
