// Zod finishes a schema when it first uses it. That would be in every call, since each starts from the same copy.

interface ZodSchema {
  _zod: { def: { type: string; shape?: object }; optin?: unknown; optout?: unknown; parse(...parts: object[]): void };
}

/** Each of these refuses a value of the wrong type before it runs anything of the project's. */
const CONTAINERS = ["object", "array", "record", "tuple"];

const schemas: ZodSchema[] = [];
const remember = (schema: ZodSchema) => void schemas.push(schema);

/** Zod takes this object for its settings. Without `jitless`, it would compile a schema that a call makes. */
const settings: { jitless: boolean; postProcessor?: unknown } = { jitless: true, postProcessor: remember };

export function configureZod(): void {
  Object.assign(globalThis, { __zod_globalConfig: settings });
}

/** Stops collecting the schemas that are made, and gives those that were. */
export function takeSchemas(): ZodSchema[] {
  if (settings.postProcessor === remember) settings.postProcessor = undefined;
  return schemas.splice(0);
}

/** An object with which zod gets as far as its first field, and so reaches no default or check of the project's. */
const unreadable = new Proxy(
  {},
  {
    get() {
      throw undefined;
    },
  },
);

export function finishSchema({ _zod: internals }: ZodSchema): void {
  try {
    Reflect.get(internals, "optin");
    Reflect.get(internals, "optout");
    if (CONTAINERS.includes(internals.def.type)) internals.parse({ value: null, issues: [] }, { async: false });
    if (internals.def.type === "object") internals.parse({ value: unreadable, issues: [] }, { async: false });
  } catch {
    // The unreadable object ends here. Any other failure comes again in the call that uses the schema.
  }
}
