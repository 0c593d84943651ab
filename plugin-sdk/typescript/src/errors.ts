// The ways in which a function ends without a result.

/** A failure whose message is all that the model needs. Any other error comes with its stack. */
export class ToolError extends Error {}

/** There is no such resource. */
export class NotFound extends ToolError {}

export class InvalidArguments extends ToolError {}

/** Ends this round of the call. Code that catches errors around a question must throw it again. */
export class Pause extends Error {}
