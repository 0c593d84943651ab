import EventEmitter from "node:events";
import { defineLazily } from "../lazy";
import { now } from "../process/clock";
import { MADE_UP_HOME } from "../process/home";
import { host } from "../process/native";
import { getStdin, makeOutput } from "../process/stdio";
import { addTick } from "../process/tasks";

/** The release of Node that the layer follows. */
const VERSION = "22.22.0";
const EXECUTABLE = "/usr/bin/node";
const USER_ID = 1000;

let workingFolder: string | undefined;
const variables: Record<string, string> = { HOME: MADE_UP_HOME, ...host.variables() };
let isExiting = false;

function hrtime(since: [number, number] = [0, 0]): [number, number] {
  const nanoseconds = Math.round(now() * 1e6) - since[0] * 1e9 - since[1];
  return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(now() * 1e6));

function memoryUsage(): NodeJS.MemoryUsage {
  const size = host.memorySize();
  return { rss: size, heapTotal: size, heapUsed: size, external: 0, arrayBuffers: 0 };
}
memoryUsage.rss = host.memorySize;

function exit(status?: number | string | null): never {
  const code = Number(status ?? process.exitCode ?? 0);
  if (!isExiting) {
    isExiting = true;
    process.emit("exit", code);
  }
  return host.exit(code);
}

function chdir(folder: string): void {
  const path = require("node:path").resolve(folder);
  require("node:fs").opendirSync(path).closeSync();
  workingFolder = path;
}

function emitWarning(warning: string | Error, type: string | { type?: string } = "Warning"): void {
  let error = warning;
  if (typeof error === "string") {
    error = Object.assign(new Error(error), { name: typeof type === "string" ? type : (type.type ?? "Warning") });
  }
  host.writeToStderr(`${error.name}: ${error.message}\n`);
  addTick(() => process.emit("warning", error));
}

function loadEnvFile(path = ".env"): void {
  const inFile = require("node:util").parseEnv(require("node:fs").readFileSync(path, "utf8"));
  for (const name of Object.keys(inFile)) {
    variables[name] ??= inFile[name];
  }
}

/** Node has deprecated it, and packages that still call it ask for one of these. */
function binding(name: string): unknown {
  switch (name) {
    case "natives":
      return Object.fromEntries(require("node:module").builtinModules.map((builtin: string) => [builtin, ""]));
    case "util":
      return require("node:util/types");
    case "buffer":
      return require("node:buffer");
    case "constants":
      return { fs: require("node:fs").constants, os: require("node:os").constants };
    default:
      throw new Error(`No such module: ${name}`);
  }
}

/** No other process can be reached. Packages send signal 0 to ask whether one exists. */
function kill(id: number, signal: string | number = "SIGTERM"): boolean {
  if (id !== process.pid) {
    throw Object.assign(new Error("kill ESRCH"), { code: "ESRCH", syscall: "kill" });
  }
  if (signal !== 0 && !process.emit(String(signal), signal)) {
    host.exit(1);
  }
  return true;
}

const process = Object.assign(new EventEmitter(), {
  title: "node",
  version: `v${VERSION}`,
  versions: {
    node: VERSION,
    brotli: "1.1.0",
    v8: "12.4.254.21",
    uv: "1.51.0",
    modules: "127",
    napi: "10",
    openssl: "3.5.4",
  },
  release: { name: "node", lts: "Jod" },
  features: { inspector: false, ipv6: true, tls: true, require_module: true },
  config: { variables: {} },
  // Packages refuse to load on a system that they do not know.
  platform: "linux",
  arch: "x64",
  pid: 2,
  ppid: 1,
  argv: [EXECUTABLE, ...host.arguments()],
  argv0: "node",
  execPath: EXECUTABLE,
  execArgv: [] as string[],
  allowedNodeEnvironmentFlags: new Set<string>(),
  env: new Proxy(variables, { set: (variables, name, value) => Reflect.set(variables, name, String(value)) }),
  exitCode: undefined as number | undefined,
  mainModule: undefined as unknown,
  exit,
  abort: () => host.exit(134),
  kill,
  binding,
  cwd: (): string => (workingFolder ??= require("../fs/places").firstWorkingFolder()),
  chdir,
  umask: () => 0o022,
  getuid: () => USER_ID,
  geteuid: () => USER_ID,
  getgid: () => USER_ID,
  getegid: () => USER_ID,
  getgroups: () => [USER_ID],
  hrtime,
  uptime: () => now() / 1000,
  memoryUsage,
  availableMemory: () => require("node:os").freemem(),
  constrainedMemory: () => 0,
  getActiveResourcesInfo: () => [],
  resourceUsage: () => ({ userCPUTime: 0, systemCPUTime: 0, maxRSS: host.memorySize() / 1024 }),
  cpuUsage: () => ({ user: 0, system: 0 }),
  emitWarning,
  loadEnvFile,
  setSourceMapsEnabled() {},
  hasUncaughtExceptionCaptureCallback: () => false,
  getBuiltinModule(name: string): unknown {
    const builtins = require("../loader/builtins") as typeof import("../loader/builtins");
    return builtins.isBuiltin(name) ? builtins.loadBuiltin(`node:${name.replace(/^node:/, "")}`) : undefined;
  },
  nextTick(callback: (...parameters: unknown[]) => void, ...parameters: unknown[]): void {
    addTick(parameters.length === 0 ? callback : () => callback(...parameters));
  },
});
defineLazily(process, { stdin: getStdin, stdout: () => makeOutput(1), stderr: () => makeOutput(2) });
// Libraries tell Node from a browser by this.
Object.defineProperty(process, Symbol.toStringTag, { value: "process", writable: true });

export default process;
