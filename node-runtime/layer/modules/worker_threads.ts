import { defineLazily } from "../lazy";
import { unsupportedFunction } from "../unsupported";

const workerThreads = {
  isMainThread: true,
  threadId: 0,
  parentPort: null,
  workerData: null,
  Worker: unsupportedFunction("start a thread (Worker of node:worker_threads)"),
  markAsUncloneable() {},
  markAsUntransferable() {},
};
defineLazily(workerThreads, {
  MessageChannel: () => globalThis.MessageChannel,
  MessagePort: () => globalThis.MessagePort,
});

export default workerThreads;
