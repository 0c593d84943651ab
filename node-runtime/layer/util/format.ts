// `inspect` and `format`, which load their library only when they are given more than plain text.

import { defineLazily } from "../lazy";

export function inspectLibrary(): typeof import("node:util") {
  return require("./inspect");
}

export function inspect(...parameters: unknown[]): string {
  return Reflect.apply(inspectLibrary().inspect, undefined, parameters);
}
inspect.custom = Symbol.for("nodejs.util.inspect.custom");
Object.defineProperty(inspect, "defaultOptions", {
  get: () => inspectLibrary().inspect.defaultOptions,
  set: (options) => (inspectLibrary().inspect.defaultOptions = options),
});
defineLazily(inspect, {
  colors: () => inspectLibrary().inspect.colors,
  styles: () => inspectLibrary().inspect.styles,
});

export function format(...values: unknown[]): string {
  const isText = values.every((value) => typeof value === "string");
  if (isText && (values.length < 2 || !values[0].includes("%"))) {
    return values.join(" ");
  }
  return inspectLibrary().format(...values);
}
