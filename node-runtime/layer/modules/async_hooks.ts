// QuickJS does not tell when a promise's callback runs, so a store cannot follow each chain of callbacks. It holds
// from `run` until the promise that `run` returned has settled. A plugin takes its calls in turn, so that differs
// from Node only where one call has several `run`s of one storage going at once.

import { asyncContext, runWithStores, type Stores } from "../process/async-context";

type AnyFunction = (...parameters: unknown[]) => unknown;

class AsyncLocalStorage {
  /** The stores of the `run`s that have not ended, the newest last. */
  private open: { store: unknown }[] = [];

  static bind(callback: AnyFunction): AnyFunction {
    return AsyncResource.bind(callback);
  }

  static snapshot(): AnyFunction {
    return AsyncResource.bind((callback, ...parameters) => (callback as AnyFunction)(...parameters));
  }

  getStore(): unknown {
    return asyncContext.current.has(this) ? asyncContext.current.get(this) : this.open.at(-1)?.store;
  }

  run(store: unknown, callback: AnyFunction, ...parameters: unknown[]): unknown {
    const result = runWithStores(new Map(asyncContext.current).set(this, store), () => callback(...parameters));
    if (!(result instanceof Promise)) {
      return result;
    }
    const entry = { store };
    this.open.push(entry);
    return result.finally(() => {
      this.open = this.open.filter((other) => other !== entry);
    });
  }

  exit(callback: AnyFunction, ...parameters: unknown[]): unknown {
    return runWithStores(new Map(asyncContext.current).set(this, undefined), () => callback(...parameters));
  }

  enterWith(store: unknown): void {
    this.open.splice(-1, 1, { store });
  }

  disable(): void {
    this.open = [];
  }
}

class AsyncResource {
  private stores: Stores = asyncContext.current;

  static bind(callback: AnyFunction, _type?: string, thisValue?: unknown): AnyFunction {
    return new AsyncResource().bind(callback, thisValue);
  }

  bind(callback: AnyFunction, thisValue?: unknown): AnyFunction {
    const stores = this.stores;
    return function (this: unknown, ...parameters) {
      return runWithStores(stores, () => callback.apply(thisValue ?? this, parameters));
    };
  }

  runInAsyncScope(callback: AnyFunction, thisValue?: unknown, ...parameters: unknown[]): unknown {
    return runWithStores(this.stores, () => callback.apply(thisValue, parameters));
  }

  emitDestroy(): this {
    return this;
  }

  asyncId(): number {
    return 0;
  }

  triggerAsyncId(): number {
    return 0;
  }
}

/** Only tracers use hooks, and one that hears nothing does no harm. */
function createHook(): object {
  const hook = { enable: () => hook, disable: () => hook };
  return hook;
}

export default {
  AsyncLocalStorage,
  AsyncResource,
  createHook,
  executionAsyncId: () => 0,
  triggerAsyncId: () => 0,
  executionAsyncResource: () => globalThis,
};
