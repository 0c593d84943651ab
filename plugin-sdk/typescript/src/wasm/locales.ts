// The engine has no locales, and would ignore the arguments that ask for one.

function refuse(name: string): never {
  throw new RangeError(`a plugin has no locales, so ${name}() takes no locale or options; format the text yourself`);
}

for (const [owner, name] of [
  [Number.prototype, "toLocaleString"],
  [BigInt.prototype, "toLocaleString"],
  [Date.prototype, "toLocaleString"],
  [Date.prototype, "toLocaleDateString"],
  [Date.prototype, "toLocaleTimeString"],
] as const) {
  const real = Reflect.get(owner, name) as () => string;
  Reflect.set(owner, name, function (this: unknown, locale?: unknown, options?: unknown): string {
    return locale === undefined && options === undefined ? real.call(this) : refuse(name);
  });
}

/** What orders words: first their letters, then their accents, and then lower case before upper. */
function levels(text: string): string[] {
  const decomposed = text.normalize("NFD");
  const lower = decomposed.toLowerCase();
  const cases = [...decomposed].map((letter) => Number(letter !== letter.toLowerCase())).join("");
  return [lower.replace(/[\u0300-\u036f]/g, ""), lower, cases];
}

String.prototype.localeCompare = function (this: string, other: string, _?: unknown, options?: unknown): number {
  if (options !== undefined) refuse("localeCompare");
  const [ours, theirs] = [levels(String(this)), levels(String(other))];
  const level = ours.findIndex((text, index) => text !== theirs[index]);
  return level < 0 ? 0 : ours[level] < theirs[level] ? -1 : 1;
};
