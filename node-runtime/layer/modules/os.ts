import { constants } from "unenv/node/os";
import { MADE_UP_HOME } from "../process/home";
import { host } from "../process/native";

/** All that a 32-bit sandbox can address. The operator's limit is lower. */
const TOTAL_MEMORY = 2 ** 32;

function homedir(): string {
  return process.env.HOME ?? MADE_UP_HOME;
}

// None of this describes the real machine, of which a plugin learns nothing.
export default {
  constants,
  EOL: "\n",
  devNull: "/dev/null",
  homedir,
  tmpdir: () => process.env.TMPDIR ?? "/tmp",
  hostname: () => "sandbox",
  platform: () => process.platform,
  type: () => "Linux",
  release: () => "6.0.0",
  version: () => "Toolbay",
  arch: () => process.arch,
  machine: () => "x86_64",
  endianness: () => "LE",
  availableParallelism: () => 1,
  cpus: () => [{ model: "WebAssembly", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],
  totalmem: () => TOTAL_MEMORY,
  freemem: () => TOTAL_MEMORY - host.memorySize(),
  loadavg: () => [0, 0, 0],
  uptime: () => process.uptime(),
  networkInterfaces: () => ({}),
  getPriority: () => 0,
  userInfo: () => ({ uid: 1000, gid: 1000, username: "user", homedir: homedir(), shell: null }),
};
