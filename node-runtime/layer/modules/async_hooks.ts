// QuickJS does not tell when a promise's callback runs, so a store cannot follow each chain of callbacks. It holds
// from `run` until the promise that `run` returned has settled, and in the timers and ticks that were queued
// meanwhile. A plugin takes its calls in turn, so that is nearly always what Node would give.

import { context } from "../process/tasks";

type AnyFunction = (...parameters: unknown[]) => unknown;
type Scope = { storage: AsyncLocalStorage; store: unknown };

/** The scope of each `run` that has not ended, the newest last. The list is replaced, and never changed. */
let openScopes: Scope[] = [];

function open(scopes: Scope[]): () => void {
  openScopes = [...openScopes, ...scopes];
  return () => {
    openScopes = openScopes.filter((scope) => !scopes.includes(scope));
  };
}

class AsyncLocalStorage {
  static bind(callback: AnyFunction): AnyFunction {
    return AsyncResource.bind(callback);
  }

  static snapshot(): AnyFunction {
    return AsyncResource.bind((callback, ...parameters) => (callback as AnyFunction)(...parameters));
  }

  private newestScope(): Scope | undefined {
    return openScopes.findLast((scope) => scope.storage === this);
  }

  getStore(): unknown {
    return this.newestScope()?.store;
  }

  run(store: unknown, callback: AnyFunction, ...parameters: unknown[]): unknown {
    const close = open([{ storage: this, store }]);
    let result: unknown;
    try {
      result = callback(...parameters);
    } finally {
      if (!(result instanceof Promise)) {
        close();
      }
    }
    return result instanceof Promise ? result.finally(close) : result;
  }

  exit(callback: AnyFunction, ...parameters: unknown[]): unknown {
    return this.run(undefined, callback, ...parameters);
  }

  enterWith(store: unknown): void {
    const scope = this.newestScope();
    if (scope) {
      scope.store = store;
    } else {
      open([{ storage: this, store }]);
    }
  }

  disable(): void {
    openScopes = openScopes.filter((scope) => scope.storage !== this);
  }
}

class AsyncResource {
  /** Only the newest of each storage is kept, lest the list grow along a chain of callbacks. */
  private scopes = [...new Map(openScopes.map((scope) => [scope.storage, scope])).values()];

  static bind(callback: AnyFunction, _type?: string, thisValue?: unknown): AnyFunction {
    return new AsyncResource().bind(callback, thisValue);
  }

  bind(callback: AnyFunction, thisValue?: unknown): AnyFunction {
    const run = this.runInAsyncScope.bind(this);
    return function (this: unknown, ...parameters) {
      return run(callback, thisValue ?? this, ...parameters);
    };
  }

  runInAsyncScope(callback: AnyFunction, thisValue?: unknown, ...parameters: unknown[]): unknown {
    const close = open(this.scopes.map((scope) => ({ ...scope })));
    try {
      return callback.apply(thisValue, parameters);
    } finally {
      close();
    }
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

context.bind = (callback) => {
  if (openScopes.length === 0) {
    return callback;
  }
  return AsyncResource.bind(callback as unknown as AnyFunction) as unknown as typeof callback;
};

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
