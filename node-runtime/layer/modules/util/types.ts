type Check = (value: unknown) => boolean;

/** Each of these has a check, such as `isDate`, and its name is what `Object.prototype.toString` gives. */
const KINDS = [
  ...["ArrayBuffer", "SharedArrayBuffer", "DataView"],
  ...["Uint8Array", "Uint8ClampedArray", "Uint16Array", "Uint32Array", "Int8Array", "Int16Array", "Int32Array"],
  ...["Float16Array", "Float32Array", "Float64Array", "BigInt64Array", "BigUint64Array", "KeyObject", "CryptoKey"],
];
const PRIMITIVES = ["Number", "String", "Boolean", "Symbol", "BigInt"];

function isOfKind(...kinds: string[]): Check {
  const tags = kinds.map((kind) => `[object ${kind}]`);
  return (value) => Object(value) === value && tags.includes(Object.prototype.toString.call(value));
}

const types: Record<string, Check> = {
  isAnyArrayBuffer: isOfKind("ArrayBuffer", "SharedArrayBuffer"),
  isArgumentsObject: isOfKind("Arguments"),
  isArrayBufferView: ArrayBuffer.isView,
  isAsyncFunction: isOfKind("AsyncFunction", "AsyncGeneratorFunction"),
  isBoxedPrimitive: isOfKind(...PRIMITIVES),
  isExternal: () => false,
  isGeneratorFunction: isOfKind("GeneratorFunction", "AsyncGeneratorFunction"),
  isGeneratorObject: isOfKind("Generator", "AsyncGenerator"),
  isMapIterator: isOfKind("Map Iterator"),
  isModuleNamespaceObject: isOfKind("Module"),
  isNativeError: (value) => Error.isError(value),
  // JavaScript cannot tell, and packages ask only to be careful with one.
  isProxy: () => false,
  isSetIterator: isOfKind("Set Iterator"),
  isTypedArray: (value) => ArrayBuffer.isView(value) && !(value instanceof DataView),
};
for (const kind of KINDS) {
  types[`is${kind}`] = isOfKind(kind);
}
for (const kind of PRIMITIVES) {
  types[`is${kind}Object`] = isOfKind(kind);
}
// A subclass, or a library's imitation, can have any tag.
for (const kind of [Date, RegExp, Promise, Map, Set, WeakMap, WeakSet]) {
  types[`is${kind.name}`] = (value) => value instanceof kind;
}

export default types;
