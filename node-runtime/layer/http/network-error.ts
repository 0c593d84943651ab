// Words the host's failures as Node would.

export interface Destination {
  isSecure: boolean;
  /** The host, with its port unless that is the usual one. */
  authority: string;
}

export type NetworkError = Error & { code: string };

const ERROR_NUMBERS: Record<string, number | undefined> = {
  EACCES: -13,
  EAI_AGAIN: -3001,
  ECONNREFUSED: -111,
  EHOSTUNREACH: -113,
  EMFILE: -24,
  ENETUNREACH: -101,
  ENOTFOUND: -3008,
  ETIMEDOUT: -110,
};

/** The reason for these is the sandbox's own, and the code alone would not tell it. */
const CODES_THAT_NEED_A_REASON = ["EACCES", "EMFILE"];

/** `failure` is what src/native/http/failure.rs throws. */
export function networkError(failure: NetworkError, destination: Destination): NetworkError {
  const { code } = failure;
  const errno = ERROR_NUMBERS[code];
  if (code === "ECONNRESET") {
    return connectionReset("socket hang up");
  }
  if (errno === undefined) {
    return failure;
  }
  const [, host, givenPort] = /^\[?(.*?)\]?(?::(\d+))?$/s.exec(destination.authority)!;
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") {
    const error = new Error(`getaddrinfo ${code} ${host}`);
    return Object.assign(error, { errno, code, syscall: "getaddrinfo", hostname: host });
  }
  const port = Number(givenPort ?? usualPort(destination.isSecure));
  const reason = CODES_THAT_NEED_A_REASON.includes(code) ? `: ${failure.message}` : "";
  const error = new Error(`connect ${code} ${host}:${port}${reason}`);
  return Object.assign(error, { errno, code, syscall: "connect", address: host, port });
}

export function connectionReset(message: string): NetworkError {
  return Object.assign(new Error(message), { code: "ECONNRESET" });
}

export function usualPort(isSecure: boolean): number {
  return isSecure ? 443 : 80;
}
