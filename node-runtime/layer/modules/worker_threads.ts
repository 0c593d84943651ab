import { defineLazily } from "../lazy";
import { unsupportedFunction } from "../unsupported";

const workerThreads = {
  isMainThread: true,
  threadId: 0,
  parentPort: null,
  workerData: null,
  Worker: unsupportedFunction("start a thread (Worker of node:worker_threads)"),
  receiveMessageOnPort: (port: unknown) => require("../web/message-channel").receiveMessageOnPort(port),
  markAsUncloneable() {},
  markAsUntransferable() {},
};
defineLazily(workerThreads, {
  BroadcastChannel: () => globalThis.BroadcastChannel,
  MessageChannel: () => globalThis.MessageChannel,
  MessagePort: () => globalThis.MessagePort,
});

export default workerThreads;
