// Says why a path is out of reach, and which grant would change that.

import { homedir } from "node:os";
import { MADE_UP_HOME } from "../process/home";
import { host } from "../process/native";
import { isWithin } from "./volume";

/** The host grants nothing in these. */
const SYSTEM_FOLDERS = ["/proc", "/sys", "/dev"];
/** Where in the home folder the host keeps its own files. It grants nothing in or around them. */
const HOST_FOLDERS = [".config/toolbay", ".local/share/toolbay", ".cache/toolbay"];

/** The working directory of a server that has no folder. Its name explains the errors in which it appears. */
export const NO_WORKING_FOLDER = "/no-folder-granted";

export function canBeGranted(folder: string): boolean {
  if (SYSTEM_FOLDERS.some((system) => isWithin(folder, system))) {
    return false;
  }
  const hostFolders = HOST_FOLDERS.map((own) => `${homedir()}/${own}`);
  return !hostFolders.some((own) => isWithin(folder, own) || isWithin(own, folder));
}

/** The command that grants `folder`, or why there is none. */
export function howToGrant(access: "read" | "write", folder: string): string {
  if (isWithin(folder, NO_WORKING_FOLDER)) {
    return `Relative paths start in the first granted folder, and there is none.\n${command(access, "DIR")}`;
  }
  if (!canBeGranted(folder)) {
    return `${folder} cannot be granted, so point the server to another folder.\n${command(access, "DIR")}`;
  }
  if (homedir() === MADE_UP_HOME && isWithin(folder, MADE_UP_HOME)) {
    // Once this is granted, the server learns the real home, and looks there.
    return command(access, `~/${quoted(folder.slice(MADE_UP_HOME.length + 1))}`);
  }
  return command(access, quoted(folder));
}

/** The command that grants a folder of the user's choice. */
export function howToGrantAnother(): string {
  return command("write", "DIR");
}

function command(access: "read" | "write", word: string): string {
  return host.howToGrant()?.replace("{}", () => `--${access} ${word}`) ?? "";
}

/** Makes a path one word for a shell. */
function quoted(path: string): string {
  const printable = path.replace(/\p{Cc}/gu, "?");
  return /^[\w@%+=:,./-]+$/.test(printable) ? printable : `'${printable.replaceAll("'", "'\\''")}'`;
}
