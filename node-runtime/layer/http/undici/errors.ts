// The classes in `undici.errors`, which programs compare with.

class UndiciError extends Error {
  override name = "UndiciError";
  code = "UND_ERR";
}

function defineError(name: string, code: string, usualMessage: string): new (message?: string) => UndiciError {
  const NamedError = class extends UndiciError {
    override name = name;
    override code = code;

    constructor(message?: string) {
      super(message ?? usualMessage);
    }
  };
  return Object.defineProperty(NamedError, "name", { value: name });
}

export const errors = {
  UndiciError,
  AbortError: defineError("AbortError", "UND_ERR_ABORT", "The operation was aborted"),
  BodyTimeoutError: defineError("BodyTimeoutError", "UND_ERR_BODY_TIMEOUT", "Body Timeout Error"),
  ClientClosedError: defineError("ClientClosedError", "UND_ERR_CLOSED", "The client is closed"),
  ClientDestroyedError: defineError("ClientDestroyedError", "UND_ERR_DESTROYED", "The client is destroyed"),
  ConnectTimeoutError: defineError("ConnectTimeoutError", "UND_ERR_CONNECT_TIMEOUT", "Connect Timeout Error"),
  HeadersOverflowError: defineError("HeadersOverflowError", "UND_ERR_HEADERS_OVERFLOW", "Headers Overflow Error"),
  HeadersTimeoutError: defineError("HeadersTimeoutError", "UND_ERR_HEADERS_TIMEOUT", "Headers Timeout Error"),
  InvalidArgumentError: defineError("InvalidArgumentError", "UND_ERR_INVALID_ARG", "Invalid Argument Error"),
  NotSupportedError: defineError("NotSupportedError", "UND_ERR_NOT_SUPPORTED", "Not supported error"),
  RequestAbortedError: defineError("AbortError", "UND_ERR_ABORTED", "Request aborted"),
  RequestRetryError: defineError("RequestRetryError", "UND_ERR_REQ_RETRY", "Request retry error"),
  ResponseError: defineError("ResponseError", "UND_ERR_RESPONSE", "Response Error"),
  ResponseStatusCodeError: defineError(
    "ResponseStatusCodeError",
    "UND_ERR_RESPONSE_STATUS_CODE",
    "Response Status Code Error",
  ),
  SocketError: defineError("SocketError", "UND_ERR_SOCKET", "Socket error"),
};
