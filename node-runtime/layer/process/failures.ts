// What happens when nothing catches an error. As under Node, the server ends, unless it listens for these itself.

import process from "../modules/process";
import { host } from "./native";

const unhandledRejections = new Map<Promise<unknown>, unknown>();

export function trackRejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void {
  if (isHandled) {
    unhandledRejections.delete(promise);
  } else {
    unhandledRejections.set(promise, reason);
  }
}

export function hasUnhandledRejections(): boolean {
  return unhandledRejections.size > 0;
}

/** Reports one rejection, and says whether there was one. */
export function reportRejections(): boolean {
  if (unhandledRejections.size === 0) {
    return false;
  }
  const [[promise, reason]] = unhandledRejections;
  unhandledRejections.delete(promise);
  if (!process.emit("unhandledRejection", reason, promise)) {
    reportUncaught(reason, "unhandledRejection");
  }
  return true;
}

export function reportUncaught(error: unknown, origin = "uncaughtException"): void {
  process.emit("uncaughtExceptionMonitor", error, origin);
  if (!process.emit("uncaughtException", error, origin)) {
    host.writeToStderr(`Uncaught ${require("node:util").inspect(error, { depth: 1 })}\n`);
    process.exit(1);
  }
}
