// A context here is a scope in the server's own engine, and shares its built-in objects.

import { loading } from "../loader/native";

type Options = string | { filename?: string };

const contexts = new WeakSet<object>();

function runInThisContext(source: string, options?: Options): unknown {
  const fileName = typeof options === "string" ? options : options?.filename;
  return loading.evaluate(source, fileName ?? "evalmachine.<anonymous>");
}

function createContext(context: object = {}): object {
  contexts.add(context);
  return context;
}

function runInContext(source: string, context: object = {}): unknown {
  // A name that neither has is taken to be the context's, so that an assignment to it lands there.
  const scope = new Proxy(context, {
    has: (_, name) => name in context || (name !== "arguments" && !(name in globalThis)),
  });
  return new Function("with (arguments[0]) return eval(arguments[1])").call(context, scope, source);
}

function compileFunction(source: string, parameters: string[] = [], options?: Options): unknown {
  return runInThisContext(`(function (${parameters.join(", ")}) {${source}\n})`, options);
}

class Script {
  constructor(
    private source: string,
    private options?: Options,
  ) {
    // Packages make a script only to learn whether its syntax is right.
    new Function(source.replace(/^#!/, "//"));
  }

  runInThisContext(): unknown {
    return runInThisContext(this.source, this.options);
  }

  runInContext(context: object): unknown {
    return runInContext(this.source, context);
  }

  runInNewContext(context?: object): unknown {
    return runInContext(this.source, context);
  }
}

export default {
  Script,
  compileFunction,
  createContext,
  isContext: (value: object) => contexts.has(value),
  runInThisContext,
  runInContext,
  runInNewContext: runInContext,
};
