// Node's errors for file operations.

/** The number and the description of each code, as libuv has them on Linux. */
const SYSTEM_ERRORS = {
  EPERM: [-1, "operation not permitted"],
  ENOENT: [-2, "no such file or directory"],
  EIO: [-5, "i/o error"],
  EBADF: [-9, "bad file descriptor"],
  EAGAIN: [-11, "resource temporarily unavailable"],
  ENOMEM: [-12, "not enough memory"],
  EACCES: [-13, "permission denied"],
  EBUSY: [-16, "resource busy or locked"],
  EEXIST: [-17, "file already exists"],
  EXDEV: [-18, "cross-device link not permitted"],
  ENOTDIR: [-20, "not a directory"],
  EISDIR: [-21, "illegal operation on a directory"],
  EINVAL: [-22, "invalid argument"],
  EFBIG: [-27, "file too large"],
  ENOSPC: [-28, "no space left on device"],
  EROFS: [-30, "read-only file system"],
  ENAMETOOLONG: [-36, "name too long"],
  ENOTEMPTY: [-39, "directory not empty"],
  ELOOP: [-40, "too many symbolic links encountered"],
  EILSEQ: [-84, "illegal byte sequence"],
  ENOTSUP: [-95, "operation not supported on socket"],
} as const;

export type Code = keyof typeof SYSTEM_ERRORS;

/**
 * What a volume throws. It is no `Error`, since it knows neither the operation nor the path as the server wrote it,
 * and since most are caught at once, so that a stack trace would be wasted.
 */
export interface Failure {
  failure: Code;
  /** Why the sandbox refused, and what the user can do. */
  advice?: string;
}

export function failure(code: Code, advice?: string): Failure {
  return { failure: code, advice };
}

export function isFailure(thrown: unknown, ...codes: Code[]): thrown is Failure {
  const code = (thrown as Failure | undefined)?.failure;
  return code !== undefined && (codes.length === 0 || codes.includes(code));
}

export function systemError(cause: Failure, syscall: string, path?: string, dest?: string): NodeJS.ErrnoException {
  const [errno, description] = SYSTEM_ERRORS[cause.failure];
  let message = `${cause.failure}: ${description}, ${syscall}`;
  const details: Record<string, unknown> = { errno, code: cause.failure, syscall };
  if (path !== undefined) {
    message += ` '${path}'`;
    details.path = path;
  }
  if (dest !== undefined) {
    message += ` -> '${dest}'`;
    details.dest = dest;
  }
  if (cause.advice) {
    message += `. ${cause.advice}`;
  }
  return Object.assign(new Error(message), details);
}

/** Runs an operation on volumes, and turns its failure into Node's error for that system call and those paths. */
export function attempt<T>(syscall: string, paths: string[], operation: () => T): T {
  try {
    return operation();
  } catch (thrown) {
    throw isFailure(thrown) ? systemError(thrown, syscall, paths[0], paths[1]) : thrown;
  }
}
