// Gives errors the stack that V8 would, whose first line is the message, and gives call sites V8's methods.

function describe(site: NodeJS.CallSite): string {
  const file = site.getFileName();
  const place = file ? `${file}:${site.getLineNumber()}:${site.getColumnNumber()}` : "native";
  const name = site.getFunctionName();
  return name && name !== "<anonymous>" ? `${name} (${place})` : place;
}

function formatStack(error: Error, sites: NodeJS.CallSite[]): string {
  let stack = Error.prototype.toString.call(error);
  for (const site of sites) {
    stack += `\n    at ${describe(site)}`;
  }
  return stack;
}

export function installErrorStacks(): void {
  Error.prepareStackTrace = (_, sites) => sites;
  const [site] = new Error().stack as unknown as NodeJS.CallSite[];
  Object.assign(Object.getPrototypeOf(site), {
    getThis: () => undefined,
    getTypeName: () => null,
    getMethodName: () => null,
    getEvalOrigin: () => undefined,
    getPromiseIndex: () => null,
    getScriptNameOrSourceURL: site.getFileName,
    isToplevel: () => true,
    isEval: () => false,
    isAsync: () => false,
    isPromiseAll: () => false,
    toString(this: NodeJS.CallSite) {
      return describe(this);
    },
  });
  Error.prepareStackTrace = formatStack;
}
