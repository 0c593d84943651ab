// The ways in which a function ends without a result.

/** A failure whose message is all that the model needs. Any other error comes with its stack. */
export class ToolError extends Error {}

/** There is no such resource. */
export class NotFound extends ToolError {}

export class InvalidArguments extends ToolError {}

/** Ends this round of the call. Code that catches errors around a question must throw it again. */
export class Pause extends Error {}

/** How many characters an excerpt keeps at each end. */
const KEPT = 100;

/** Leaves out the middle of a long text, so that an error does not repeat a large input. */
export function excerpt(text: string): string {
  if (text.length <= 2 * KEPT) return text;
  // A cut must not leave half of a surrogate pair.
  const head = text.slice(0, KEPT).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(-KEPT).replace(/^[\udc00-\udfff]/, "");
  return `${head}…${tail}`;
}

/** A tool, a prompt or a resource is declared in a way that the SDK does not have. */
export class InvalidDeclaration extends TypeError {}
