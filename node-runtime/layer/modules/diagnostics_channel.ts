import type { AsyncLocalStorage } from "node:async_hooks";

type AnyFunction = (...parameters: unknown[]) => unknown;
type Subscriber = (message: unknown, name: string | symbol) => void;
type Trace = { result?: unknown; error?: unknown };

const TRACING_EVENTS = ["start", "end", "asyncStart", "asyncEnd", "error"] as const;
const channels = new Map<string | symbol, Channel>();

class Channel {
  private subscribers: Subscriber[] = [];
  private stores = new Map<AsyncLocalStorage<unknown>, AnyFunction>();

  constructor(public name: string | symbol) {}

  get hasSubscribers(): boolean {
    return this.subscribers.length > 0 || this.stores.size > 0;
  }

  subscribe(subscriber: Subscriber): void {
    this.subscribers = [...this.subscribers, subscriber];
  }

  unsubscribe(subscriber: Subscriber): boolean {
    const wasSubscribed = this.subscribers.includes(subscriber);
    this.subscribers = this.subscribers.filter((other) => other !== subscriber);
    return wasSubscribed;
  }

  publish(message: unknown): void {
    for (const subscriber of this.subscribers) {
      subscriber(message, this.name);
    }
  }

  bindStore(storage: AsyncLocalStorage<unknown>, transform: AnyFunction = (message) => message): void {
    this.stores.set(storage, transform);
  }

  unbindStore(storage: AsyncLocalStorage<unknown>): boolean {
    return this.stores.delete(storage);
  }

  runStores(message: unknown, work: AnyFunction, thisValue?: unknown, ...parameters: unknown[]): unknown {
    let run = () => {
      this.publish(message);
      return work.apply(thisValue, parameters);
    };
    for (const [storage, transform] of this.stores) {
      const inner = run;
      run = () => storage.run(transform(message), inner);
    }
    return run();
  }
}

function channel(name: string | symbol): Channel {
  if (!channels.has(name)) {
    channels.set(name, new Channel(name));
  }
  return channels.get(name)!;
}

class TracingChannel {
  declare start: Channel;
  declare end: Channel;
  declare asyncStart: Channel;
  declare asyncEnd: Channel;
  declare error: Channel;

  constructor(name: string | Record<string, Channel>) {
    for (const event of TRACING_EVENTS) {
      this[event] = typeof name === "string" ? channel(`tracing:${name}:${event}`) : name[event];
    }
  }

  get hasSubscribers(): boolean {
    return TRACING_EVENTS.some((event) => this[event].hasSubscribers);
  }

  subscribe(subscribers: Record<string, Subscriber>): void {
    for (const event of TRACING_EVENTS.filter((event) => subscribers[event])) {
      this[event].subscribe(subscribers[event]);
    }
  }

  unsubscribe(subscribers: Record<string, Subscriber>): boolean {
    const events = TRACING_EVENTS.filter((event) => subscribers[event]);
    return events.map((event) => this[event].unsubscribe(subscribers[event])).every(Boolean);
  }

  private publishError(trace: Trace, error: unknown): void {
    trace.error = error;
    this.error.publish(trace);
  }

  traceSync(work: AnyFunction, trace: Trace = {}, thisValue?: unknown, ...parameters: unknown[]): unknown {
    return this.start.runStores(trace, () => {
      try {
        trace.result = work.apply(thisValue, parameters);
        return trace.result;
      } catch (error) {
        this.publishError(trace, error);
        throw error;
      } finally {
        this.end.publish(trace);
      }
    });
  }

  async tracePromise(work: AnyFunction, trace: Trace = {}, ...rest: unknown[]): Promise<unknown> {
    const promise = this.traceSync(work, trace, ...rest);
    try {
      trace.result = await promise;
      return trace.result;
    } catch (error) {
      this.publishError(trace, error);
      throw error;
    } finally {
      this.asyncStart.publish(trace);
      this.asyncEnd.publish(trace);
    }
  }
}

export default {
  Channel,
  channel,
  hasSubscribers: (name: string) => channel(name).hasSubscribers,
  subscribe: (name: string, subscriber: Subscriber) => channel(name).subscribe(subscriber),
  unsubscribe: (name: string, subscriber: Subscriber) => channel(name).unsubscribe(subscriber),
  tracingChannel: (name: string) => new TracingChannel(name),
};
