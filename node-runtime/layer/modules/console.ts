import { now } from "../process/clock";
import { host } from "../process/native";
import { format, inspect } from "../util/format";

type Output = { write(text: string): unknown };

function makeMethods(stdout: Output, stderr: Output): Record<string, unknown> {
  const counts = new Map<string, number>();
  const startTimes = new Map<string, number>();
  const log = (...values: unknown[]) => void stdout.write(`${format(...values)}\n`);
  const error = (...values: unknown[]) => void stderr.write(`${format(...values)}\n`);
  const logTime = (label = "default") => log(`${label}: ${(now() - (startTimes.get(label) ?? 0)).toFixed(3)}ms`);
  const ignore = () => {};
  return {
    _stdout: stdout,
    _stderr: stderr,
    log,
    info: log,
    debug: log,
    table: log,
    dirxml: log,
    group: log,
    groupCollapsed: log,
    groupEnd: ignore,
    clear: ignore,
    timeStamp: ignore,
    error,
    warn: error,
    dir: (value: unknown, options?: object) => log(inspect(value, options)),
    trace: (...values: unknown[]) => error(new Error(format(...values)).stack?.replace("Error", "Trace")),
    assert: (holds: unknown, ...values: unknown[]) => void (holds || error("Assertion failed", ...values)),
    count(label = "default") {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      log(`${label}: ${counts.get(label)}`);
    },
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void startTimes.set(label, now()),
    timeLog: logTime,
    timeEnd: logTime,
  };
}

class Console {
  constructor(options: Output | { stdout: Output; stderr?: Output }, stderr?: Output) {
    const streams = "write" in options ? { stdout: options, stderr } : options;
    Object.assign(this, makeMethods(streams.stdout, streams.stderr ?? streams.stdout));
  }
}

/**
 * A server may patch a stream's `write`, to keep a log or to keep its dependencies' lines out of the protocol. Until it
 * has read the stream from `process`, that need not be made.
 */
function outputTo(name: "stdout" | "stderr", writeDirectly: (text: string) => void): Output {
  return {
    write(text: string): void {
      const stream = Object.getOwnPropertyDescriptor(process, name)?.value as Output | undefined;
      if (stream) {
        stream.write(text);
      } else {
        writeDirectly(text);
      }
    },
  };
}

const stdout = outputTo("stdout", host.writeToStdout);
const stderr = outputTo("stderr", host.writeToStderr);

export default Object.assign(new Console(stdout, stderr), { Console });
