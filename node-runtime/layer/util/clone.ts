// `structuredClone`. The small libraries for it lose holes, -0, the offsets of views and the buffers that they share.

import types from "../modules/util/types";

type Copies = Map<object, unknown>;
type ViewClass = new (buffer: unknown, offset: number, length: number) => object;

const ERROR_CLASSES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef, Symbol];

export function structuredClone(value: unknown, options?: { transfer?: Iterable<unknown> }): unknown {
  const copy = clone(value, new Map());
  for (const transferred of options?.transfer ?? []) {
    if (transferred instanceof ArrayBuffer) {
      transferred.transfer(0);
    }
  }
  return copy;
}

function clone(value: unknown, copies: Copies): unknown {
  if (typeof value === "function" || typeof value === "symbol") {
    throw cannotClone(value);
  }
  if (typeof value !== "object" || value === null) {
    return value;
  }
  if (copies.has(value)) {
    return copies.get(value);
  }
  // The copy is recorded before it is filled, since what it holds may lead back to it.
  const copy = startCopy(value, copies);
  copies.set(value, copy);
  fill(copy, value, copies);
  return copy;
}

function startCopy(value: object, copies: Copies): object {
  if (Array.isArray(value)) {
    return new Array(value.length);
  }
  if (Object.getPrototypeOf(value) === Object.prototype) {
    return {};
  }
  if (UNCLONEABLE.some((kind) => value instanceof kind)) {
    throw cannotClone(value);
  }
  if (ArrayBuffer.isView(value)) {
    const View = Reflect.get(globalThis, Reflect.get(value, Symbol.toStringTag)) as ViewClass;
    const length = value instanceof DataView ? value.byteLength : (value as Uint8Array).length;
    return new View(clone(value.buffer, copies), value.byteOffset, length);
  }
  if (value instanceof ArrayBuffer) {
    return value.slice(0);
  }
  if (value instanceof Date) {
    return new Date(value.getTime());
  }
  if (value instanceof RegExp) {
    return new RegExp(value.source, value.flags);
  }
  if (value instanceof Map) {
    return new Map();
  }
  if (value instanceof Set) {
    return new Set();
  }
  if (value instanceof DOMException) {
    return new DOMException(value.message, value.name);
  }
  if (value instanceof Error) {
    const ErrorClass = ERROR_CLASSES.find((kind) => kind.name === value.name) ?? Error;
    return new ErrorClass(value.message);
  }
  if (types.isBoxedPrimitive(value)) {
    return Object(value.valueOf());
  }
  // These never change, so the copy can be the thing itself.
  if (value instanceof SharedArrayBuffer || value instanceof Blob) {
    return value;
  }
  return {};
}

function fill(copy: object, value: object, copies: Copies): void {
  if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
    for (const name of Object.keys(value)) {
      // An assignment to `__proto__` would change the prototype.
      const field = clone(Reflect.get(value, name), copies);
      Object.defineProperty(copy, name, { value: field, writable: true, enumerable: true, configurable: true });
    }
  } else if (copy instanceof Map) {
    (value as Map<unknown, unknown>).forEach((entry, key) => copy.set(clone(key, copies), clone(entry, copies)));
  } else if (copy instanceof Set) {
    (value as Set<unknown>).forEach((member) => copy.add(clone(member, copies)));
  } else if (copy instanceof Error) {
    for (const name of ["stack", "cause"].filter((name) => name in value)) {
      const field = clone(Reflect.get(value, name), copies);
      Object.defineProperty(copy, name, { value: field, writable: true, configurable: true });
    }
  }
}

function cannotClone(value: unknown): DOMException {
  return new DOMException(`${String(value)} could not be cloned.`, "DataCloneError");
}
