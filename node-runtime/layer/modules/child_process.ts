// No process can be started. Each function fails in the way that it would for a program that is not installed, since
// servers are written to cope with that.

import EventEmitter from "node:events";
import { unsupported } from "../unsupported";

type Callback = (error: Error, stdout: string, stderr: string) => void;

function failure(command: unknown): Error {
  // The rest of a command line may hold anything, so only the program is named.
  const program = String(command).trim().split(/\s/)[0];
  return unsupported(`start a child process (${program})`);
}

class ChildProcess extends EventEmitter {
  stdin = new (require("node:stream").PassThrough)();
  stdout = new (require("node:stream").PassThrough)();
  stderr = new (require("node:stream").PassThrough)();
  stdio = [this.stdin, this.stdout, this.stderr];
  exitCode: number | null = null;
  killed = false;

  kill(): boolean {
    return false;
  }

  ref(): void {}

  unref(): void {}
}

function spawn(command: unknown): ChildProcess {
  const child = new ChildProcess();
  const error = failure(command);
  process.nextTick(() => {
    child.exitCode = -2;
    child.stdout.end();
    child.stderr.end();
    child.emit("error", error);
    child.emit("close", child.exitCode, null);
  });
  return child;
}

function exec(command: unknown, ...rest: unknown[]): ChildProcess {
  const callback = rest.find((parameter) => typeof parameter === "function") as Callback | undefined;
  return spawn(command).on("error", (error) => callback?.(error, "", ""));
}

function execSync(command: unknown): never {
  throw failure(command);
}

function spawnSync(command: unknown): object {
  return { error: failure(command), status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
}

export default { ChildProcess, spawn, fork: spawn, exec, execFile: exec, execSync, execFileSync: execSync, spawnSync };
