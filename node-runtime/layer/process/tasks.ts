// The event loop's queues: the callbacks of `process.nextTick`, and timers in the order in which they fall due.

import { now } from "./clock";

export interface Task {
  dueAt: number;
  delay: number;
  repeats: boolean;
  isReferenced: boolean;
  run(): void;
}

let ticks: (() => void)[] = [];
let nextTick = 0;
/** The task that is due last comes first, so that the next one is taken off the end. */
const tasks: Task[] = [];

/** `node:async_hooks` sets this, so that a callback runs with the stores that were open when it was queued. */
export const context = { bind: <Callback extends (...parameters: never[]) => void>(callback: Callback) => callback };

export function addTick(callback: () => void): void {
  ticks.push(context.bind(callback));
}

export function hasTicks(): boolean {
  return ticks.length > 0;
}

/** If a callback throws, the next call goes on with the one after it. */
export function runTicks(): void {
  if (ticks.length === 0) {
    return;
  }
  while (nextTick < ticks.length) {
    ticks[nextTick++]();
  }
  ticks = [];
  nextTick = 0;
}

/** The position of the first task that is due no later than `time`. */
function positionOf(time: number): number {
  let low = 0;
  let high = tasks.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (tasks[middle].dueAt > time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

export function schedule(task: Task): void {
  task.dueAt = now() + task.delay;
  tasks.splice(positionOf(task.dueAt), 0, task);
}

export function unschedule(task: Task): void {
  for (let position = positionOf(task.dueAt); tasks[position]?.dueAt === task.dueAt; position++) {
    if (tasks[position] === task) {
      tasks.splice(position, 1);
      return;
    }
  }
}

/** Runs one task and gives 0, or else gives the milliseconds until one is due. */
export function runNextTask(): number {
  if (tasks.length === 0) {
    return Infinity;
  }
  const task = tasks[tasks.length - 1];
  const wait = task.dueAt - now();
  if (wait > 0) {
    return wait;
  }
  tasks.pop();
  task.run();
  return 0;
}

/** The last to fall due comes first. */
export function tasksDueBy(time: number): Task[] {
  return tasks.slice(positionOf(time));
}

export function hasTasks(): boolean {
  return tasks.length > 0;
}

export function hasReferencedTasks(): boolean {
  return tasks.some((task) => task.isReferenced);
}
