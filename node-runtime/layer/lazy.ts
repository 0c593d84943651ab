// Most servers use a small part of what they import, and each file that is loaded makes their start longer.

/** Gives `target` properties whose values are made when they are first read, and that are ordinary from then on. */
export function defineLazily(target: object, makers: Record<string, () => unknown>, isEnumerable = true): void {
  for (const name of Object.keys(makers)) {
    const settle = (value: unknown) => {
      Reflect.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: isEnumerable });
      return value;
    };
    const get = () => settle(makers[name]());
    Object.defineProperty(target, name, { get, set: settle, configurable: true, enumerable: isEnumerable });
  }
}
