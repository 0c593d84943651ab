// Stands in for the package through which pino, the logger, hands its lines to a worker thread. The code that would run
// in that thread runs in this one.

import { PassThrough, type Writable } from "node:stream";
import { loading } from "../loader/native";
import { pathOfUrl } from "../loader/file-urls";

type MakeDestination = (workerData: unknown) => Writable | Promise<Writable>;

async function loadDestination(file: string, workerData: unknown): Promise<Writable> {
  let exported: unknown;
  await loading.importNow(pathOfUrl(file), (namespace) => (exported = namespace));
  // A file that was compiled from TypeScript has its function two `default`s deep.
  while (typeof exported === "object" && exported !== null) {
    exported = (exported as { default: unknown }).default;
  }
  return (exported as MakeDestination)(workerData);
}

/** Lines wait in it until the destination has loaded. */
export default class ThreadStream extends PassThrough {
  ready = false;

  constructor(options: { filename: string; workerData?: unknown }) {
    super();
    loadDestination(options.filename, options.workerData).then(
      (destination) => {
        this.pipe(destination).on("error", (error) => this.destroy(error));
        this.ready = true;
        this.emit("ready");
      },
      (error) => this.destroy(error),
    );
  }

  flush(callback?: () => void): void {
    if (callback) {
      setImmediate(callback);
    }
  }

  flushSync(): void {}

  ref(): void {}

  unref(): void {}
}
