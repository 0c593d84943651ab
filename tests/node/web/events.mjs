import { getEventListeners, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { receiveMessageOnPort } from "node:worker_threads";
import { check, checkFailure, describeError } from "./check.mjs";

await check("dispatch", () => {
  const target = new EventTarget();
  const seen = [];
  const twice = (event) => seen.push(["twice", event.detail, event.target === target]);
  const removed = () => seen.push("removed");
  target.addEventListener("a", twice);
  target.addEventListener("a", twice);
  target.addEventListener("a", { handleEvent: (event) => event.preventDefault() }, { once: true });
  target.addEventListener("a", () => target.removeEventListener("a", removed));
  target.addEventListener("a", removed);
  target.addEventListener("a", (event) => event.stopImmediatePropagation());
  target.addEventListener("a", () => seen.push("stopped"));
  const results = [1, 2].map((detail) => target.dispatchEvent(new CustomEvent("a", { detail, cancelable: true })));
  return [seen, results, getEventListeners(target, "a").length];
});
await check("a listener with a signal", () => {
  const target = new EventTarget();
  const controller = new AbortController();
  let count = 0;
  target.addEventListener("a", () => count++, { signal: controller.signal });
  target.dispatchEvent(new Event("a"));
  controller.abort();
  target.dispatchEvent(new Event("a"));
  return count;
});
await check("abort", () => {
  const controller = new AbortController();
  const seen = [];
  controller.signal.onabort = (event) => seen.push(event.type);
  controller.abort();
  controller.abort("again");
  return [seen, describeError(controller.signal.reason), `${controller.signal}`, controller.signal.constructor.name];
});
await check("any", () => {
  const controller = new AbortController();
  let count = 0;
  for (let index = 0; index < 100; index++) {
    AbortSignal.any([AbortSignal.any([controller.signal])]).addEventListener("abort", () => count++);
  }
  const kept = AbortSignal.any([new AbortController().signal, controller.signal]);
  controller.abort("why");
  return [count, kept.reason, AbortSignal.any([AbortSignal.abort(7)]).reason];
});
await checkFailure("timeout", async () => {
  const signal = AbortSignal.timeout(1);
  await Promise.all([once(signal, "abort"), sleep(5)]);
  signal.throwIfAborted();
});
await checkFailure("a signal of one's own", () => new AbortSignal());
await check("ports", async () => {
  const { port1, port2 } = new MessageChannel();
  const sent = { list: [1] };
  port1.postMessage("taken");
  port1.postMessage(sent);
  sent.list.push(2);
  const taken = receiveMessageOnPort(port2);
  const received = await new Promise((resolve) => (port2.onmessage = (event) => resolve(event.data)));
  port2.postMessage("back");
  const back = await once(port1, "message");
  port1.close();
  await once(port2, "close");
  return [taken, received, back];
});
await check("broadcast", async () => {
  const channels = [new BroadcastChannel("a"), new BroadcastChannel("a")];
  channels[0].postMessage(5);
  const event = await new Promise((resolve) => (channels[1].onmessage = resolve));
  channels.forEach((channel) => channel.close());
  return event.data;
});
