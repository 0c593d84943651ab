// Node's classes are plain functions. Older packages call them without `new`, or inherit with `Parent.call(this)`.

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- A class may take any arguments.
type Class = new (...parameters: any[]) => object;

/** Gives a function that stands for the class. The class may have no `#` members, since its fields are copied. */
export function callable<Original extends Class>(original: Original): Original {
  const standIn = new Proxy(original, {
    apply(_, receiver, parameters) {
      const made = new original(...parameters);
      if (!(receiver instanceof original)) {
        return made;
      }
      return Object.defineProperties(receiver, Object.getOwnPropertyDescriptors(made));
    },
  });
  Object.defineProperty(original.prototype, "constructor", { value: standIn });
  return standIn;
}
