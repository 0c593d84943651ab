// A project's calls each start from a copy of one instance, so whatever that has not loaded is loaded in every call.

/** What to run for a word in the project's code, beyond reading the global of that name. */
const REHEARSALS: Record<string, (() => unknown) | undefined> = {
  fetch() {
    require("./web/decompress");
    require("./http/redirect");
    new Request("https://localhost/?a=b", { method: "POST", headers: { accept: "*/*" }, body: "{}" });
    new URL("https://localhost/").searchParams.set("a", "b");
    return new Response("{}").json();
  },
  console: () => require("./util/inspect"),
  crypto: () => require("node:crypto"),
  subtle: () => crypto.subtle,
  promises: () => require("node:fs").promises,
  localeCompare: () => "a".localeCompare("b"),
  toLocaleString: formatWithLocale,
  toLocaleDateString: formatWithLocale,
  toLocaleTimeString: formatWithLocale,
  Intl: formatWithLocale,
};

function formatWithLocale(): void {
  (1).toLocaleString();
  new Date(0).toLocaleString();
}

/** QuickJS makes each built-in function only when it is first read. */
function makeBuiltInFunctions(): void {
  const typedArray = Object.getPrototypeOf(Uint8Array);
  const iterators = [[].values(), new Map().values(), new Set().values(), ""[Symbol.iterator]()];
  const owners = [typedArray, ...iterators.map(Object.getPrototypeOf)];
  for (const { value } of Object.values(Object.getOwnPropertyDescriptors(globalThis))) {
    owners.push(value);
  }
  for (const owner of owners) {
    Object.getOwnPropertyDescriptors(owner ?? {});
    Object.getOwnPropertyDescriptors(owner?.prototype ?? {});
  }
}

/** `words` are those of the project's code that the SDK's `build/mentions.js` looks for. */
export async function loadAhead(words: string[]): Promise<void> {
  makeBuiltInFunctions();
  for (const word of words) {
    Reflect.get(globalThis, word);
    await REHEARSALS[word]?.();
  }
}
