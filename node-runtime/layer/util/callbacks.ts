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
  return function (this: unknown, ...parameters) {
    return new Promise((resolve, reject) => {
      original.call(this, ...parameters, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  };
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
