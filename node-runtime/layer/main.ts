// What the engine calls. src/engine.rs is the other side.

import { installErrorStacks } from "./error-stacks";
import { installGlobals } from "./globals";
import { runProgram } from "./loader/commonjs";
import process from "./modules/process";
import { reportUncaught } from "./process/failures";
import { isReadingStdin } from "./process/stdio";
import { hasReferencedTasks } from "./process/tasks";

export { reportRejections, reportUncaught, trackRejection } from "./process/failures";
export { timeForLateTimers } from "./process/late-work";
export { writeToStdin } from "./process/stdio";
export { hasTasks, runNextTask, runTicks } from "./process/tasks";

export function start(program: string): void {
  installErrorStacks();
  installGlobals();
  process.argv.splice(1, 0, program);
  runProgram(program)?.catch(reportUncaught);
}

export function runCallback(callback: () => void): void {
  callback();
}

export function isAlive(): boolean {
  return isReadingStdin() || hasReferencedTasks();
}
