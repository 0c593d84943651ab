// Chooses the timers that run before a call's answer is returned. src/mcp/patience.rs waits for them.
//
// A server may save its work a moment after it has answered. It does not run between calls, so after its last call
// that would be lost. But most timers are timeouts and rate limits, and to wait for those would only slow calls.

import { now } from "./clock";
import { timeOfLastInput } from "./stdio";
import { tasksDueBy } from "./tasks";

/** Both are milliseconds. */
const LONGEST_WAIT = 10;
const LONGEST_WAIT_FOR_A_SAVE = 1000;

function canSave(): boolean {
  const places = require("../fs/places") as typeof import("../fs/places");
  return places.isWritable(places.firstWorkingFolder());
}

/** The milliseconds until the last of those timers is due. It is 0 only if there is none. */
export function timeForLateTimers(): number {
  const start = now();
  const waits = tasksDueBy(start + LONGEST_WAIT_FOR_A_SAVE)
    .filter((task) => task.isReferenced && !task.repeats && task.dueAt - task.delay >= timeOfLastInput())
    .map((task) => Math.max(task.dueAt - start, 1));
  if (waits[0] > LONGEST_WAIT && canSave()) {
    return waits[0];
  }
  return waits.find((wait) => wait <= LONGEST_WAIT) ?? 0;
}
