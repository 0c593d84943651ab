// What the web's classes have in common.

export const INSPECT = Symbol.for("nodejs.util.inspect.custom");

export type Inspect = (value: unknown, options: object) => string;

/** Names a class for `Object.prototype.toString`, and makes its members enumerable, as the standards say. */
export function defineInterface(constructor: { prototype: object }, name: string): void {
  const prototype = constructor.prototype;
  for (const member of Object.getOwnPropertyNames(prototype)) {
    if (member !== "constructor") {
      Object.defineProperty(prototype, member, { enumerable: true });
    }
  }
  Object.defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
  Object.defineProperty(constructor, "name", { value: name });
}

/** Prints some of an object's getters as `util.inspect` would print fields. */
export function describe<Subject extends object>(
  subject: Subject,
  names: (keyof Subject)[],
  options: object,
  inspect: Inspect,
): string {
  const fields = Object.fromEntries(names.map((name) => [name, subject[name]]));
  return `${subject.constructor.name} ${inspect(fields, options)}`;
}

/** Converts a value to a string that UTF-8 can hold. */
export function toWellFormed(value: unknown): string {
  return `${value}`.toWellFormed();
}

/** Whether a value is of the named class, or of a package's own version of that class. */
export function hasTag(value: unknown, name: string): boolean {
  return typeof value === "object" && (value as { [Symbol.toStringTag]?: string })?.[Symbol.toStringTag] === name;
}
