// The stores of every `AsyncLocalStorage`, as they are for the code that is running.

export type Stores = ReadonlyMap<object, unknown>;

export const asyncContext: { current: Stores } = { current: new Map() };

export function runWithStores<Result>(stores: Stores, work: () => Result): Result {
  const outer = asyncContext.current;
  asyncContext.current = stores;
  try {
    return work();
  } finally {
    asyncContext.current = outer;
  }
}
