// Loaded into Node only while learning.py looks for answers that a server accepts, and never in a run that is compared.
// It writes down what the server reads from the mock's JSON, and what zod finds wrong with it.
const { createHash } = process.getBuiltinModule("node:crypto");
const { openSync, writeSync } = process.getBuiltinModule("node:fs");

const notes = openSync(process.env.PROBE_FILE, "a");
// The language itself looks for these.
const UNINTERESTING_KEYS = ["then", "toJSON", "constructor"];

function note(entry) {
  writeSync(notes, `${JSON.stringify(entry)}\n`);
}

function watch(value, digest, path) {
  if (typeof value !== "object" || value === null) {
    return value;
  }
  return new Proxy(value, {
    get(target, key) {
      if (typeof key === "symbol" || UNINTERESTING_KEYS.includes(key)) {
        return target[key];
      }
      const isMissing = !(key in target);
      if (!isMissing && (!Object.hasOwn(target, key) || key === "length" || Object.isFrozen(target))) {
        return target[key];
      }
      note({ digest, path: [...path, key], isMissing });
      return watch(target[key], digest, [...path, key]);
    },
  });
}

const parse = JSON.parse;
JSON.parse = (text, reviver) => {
  const value = parse(text, reviver);
  // The client pings when a call is over. The server checks that message with zod too, which is of no interest.
  if (value?.method === "ping") {
    note({ isOver: true });
  }
  const isFromTheMock = typeof text === "string" && /^[[{]\n\t/.test(text);
  if (!isFromTheMock) {
    return value;
  }
  const digest = createHash("sha256").update(text).digest("hex");
  note({ digest, path: [], isMissing: false });
  return watch(value, digest, []);
};

// A server may reword zod's complaint, so it is taken from the error itself, once that has been filled in.
globalThis.Error = new Proxy(Error, {
  construct(target, parameters, subclass) {
    const error = Reflect.construct(target, parameters, subclass);
    queueMicrotask(() => {
      if (Array.isArray(error.issues)) {
        note({ issues: error.issues });
      }
    });
    return error;
  },
});
