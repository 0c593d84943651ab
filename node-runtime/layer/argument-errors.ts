// Node's errors for an argument of the wrong type, value or range.

export function withCode<E extends Error>(error: E, code: string): E & { code: string } {
  return Object.assign(error, { code });
}

function inspect(value: unknown): string {
  return (require("node:util") as typeof import("node:util")).inspect(value);
}

function describe(value: unknown): string {
  if (value === undefined || value === null) {
    return String(value);
  }
  if (typeof value === "function") {
    return `function ${value.name}`;
  }
  if (typeof value === "object") {
    return `an instance of ${value.constructor?.name ?? "Object"}`;
  }
  return `type ${typeof value} (${inspect(value)})`;
}

/** `expected` continues "must be". */
export function invalidType(name: string, expected: string, value: unknown): TypeError {
  const message = `The "${name}" argument must be ${expected}. Received ${describe(value)}`;
  return withCode(new TypeError(message), "ERR_INVALID_ARG_TYPE");
}

export function invalidValue(name: string, value: unknown, reason = "is invalid"): TypeError {
  const message = `The argument '${name}' ${reason}. Received ${inspect(value)}`;
  return withCode(new TypeError(message), "ERR_INVALID_ARG_VALUE");
}

/** `range` continues "It must be". */
export function outOfRange(name: string, range: string, value: unknown): RangeError {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${inspect(value)}`;
  return withCode(new RangeError(message), "ERR_OUT_OF_RANGE");
}

export function checkInteger(name: string, value: unknown, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") {
    throw invalidType(name, "of type number", value);
  }
  if (!Number.isInteger(value)) {
    throw outOfRange(name, "an integer", value);
  }
  if (value < least || value > most) {
    throw outOfRange(name, `>= ${least} && <= ${most}`, value);
  }
  return value;
}

export function checkCallback(
  callback: unknown,
  name = "callback",
): asserts callback is (...results: unknown[]) => void {
  if (typeof callback !== "function") {
    throw invalidType(name, "of type function", callback);
  }
}

/** Throws as Node does for an operation whose signal has been aborted. */
export function checkSignal(signal: AbortSignal | null | undefined): void {
  if (signal?.aborted) {
    const error = new Error("The operation was aborted", { cause: signal.reason });
    throw Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
  }
}
