// Between functions that take a callback and those that return a promise.

type AnyFunction = (...parameters: unknown[]) => unknown;

const CUSTOM = Symbol.for("nodejs.util.promisify.custom");

export function promisify(original: AnyFunction & { [CUSTOM]?: AnyFunction }): AnyFunction {
  if (typeof original !== "function") {
    throw Object.assign(new TypeError('The "original" argument must be a function'), { code: "ERR_INVALID_ARG_TYPE" });
  }
  if (original[CUSTOM]) {
    return original[CUSTOM];
  }
  function promisified(this: unknown, ...parameters: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      original.call(this, ...parameters, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  }
  Object.defineProperty(promisified, CUSTOM, { value: promisified, configurable: true });
  return Object.defineProperties(promisified, Object.getOwnPropertyDescriptors(original));
}
promisify.custom = CUSTOM;

export function callbackify(original: (...parameters: unknown[]) => Promise<unknown>): AnyFunction {
  return function (this: unknown, ...parameters) {
    const callback = (parameters.pop() as AnyFunction).bind(this);
    original.apply(this, parameters).then(
      (value) => process.nextTick(callback, null, value),
      (error) => process.nextTick(callback, error || new Error("Promise was rejected with a falsy value")),
    );
  };
}
