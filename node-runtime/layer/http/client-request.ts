// `http.ClientRequest`, which gives Node's events in Node's order for one exchange.

import { Buffer } from "node:buffer";
import { withCode } from "../argument-errors";
import { unsupported } from "../unsupported";
import type { Agent } from "./agent";
import { STATUS_CODES } from "./constants";
import { Exchange, type ResponseHead } from "./exchange";
import { IncomingMessage, joinHeaders } from "./incoming-message";
import { connectionReset, type NetworkError } from "./network-error";
import { type Done, Message, SEND, validateHeaderName } from "./outgoing-message";
import { readArguments, readHeaders, readTarget, type RequestOptions, type Target } from "./request-options";
import { noteActivity, Socket, TLSSocket } from "./socket";

const METHODS_WITHOUT_BODY = ["GET", "HEAD", "DELETE", "OPTIONS", "TRACE"];

export class ClientRequest extends Message {
  method: string;
  protocol: string;
  host: string;
  path: string;
  agent?: Agent;
  timeout?: number;
  res: IncomingMessage | null = null;
  aborted = false;
  closed = false;
  reusedSocket = false;
  maxHeadersCount = null;

  #options: RequestOptions;
  /** It stands for the host's connection, and becomes `socket` on the next tick. */
  #connection: Socket;
  #exchange?: Exchange;
  /** Settles when everything that was written so far has been sent. */
  #uploaded: Promise<void> = Promise.resolve();
  #stopListeningToSignal?: () => void;

  constructor(...given: unknown[]) {
    super();
    const { options, onResponse } = readArguments(given);
    this.#options = options;
    this.agent = typeof options.agent === "object" && options.agent ? options.agent : options._defaultAgent;
    this.protocol = readProtocol(options);
    validateHeaderName(options.method || "GET", "Method");
    this.method = (options.method || "GET").toUpperCase();
    this.path = options.path || "/";
    this.timeout = options.timeout;

    const target = readTarget(options, this.protocol);
    this.host = target.host;
    this.#setFirstHeaders(target);
    this.#connection = makeSocket(target);
    // Whoever destroys the socket ends the request, and the error is the request's.
    this.#connection.on("error", (error) => this.destroy(error));
    this.#connection.on("close", () => this.destroy());
    this.#connection.on("timeout", () => this.#reportTimeout());
    if (onResponse) {
      this.once("response", onResponse);
    }
    process.nextTick(() => this.#attachSocket());
    if (options.signal) {
      this.#destroyOnAbort(options.signal);
    }
  }

  setTimeout(milliseconds: number, onTimeout?: () => void): this {
    if (onTimeout) {
      this.once("timeout", onTimeout);
    }
    this.timeout = milliseconds;
    this.socket?.setTimeout(milliseconds);
    return this;
  }

  setNoDelay(): void {}

  setSocketKeepAlive(): void {}

  abort(): void {
    if (!this.aborted) {
      this.aborted = true;
      process.nextTick(() => this.emit("abort"));
    }
    this.destroy();
  }

  destroy(error?: Error): this {
    if (this.destroyed) {
      return this;
    }
    this.#release();
    process.nextTick(() => {
      const response = this.res;
      const wasAbortedEarly = this.aborted && !this.socket;
      if (error || (!response && !wasAbortedEarly)) {
        this.emit("error", error ?? connectionReset("socket hang up"));
      }
      if (response && !response.complete) {
        response.destroy(connectionReset("aborted"));
      }
      this.#reportClose();
    });
    return this;
  }

  override [SEND](bytes: Uint8Array, isLast: boolean, done: Done): void {
    if (!this.headersSent && !this.destroyed) {
      this.#sendHead(isLast ? bytes.length : undefined);
    }
    const exchange = this.#exchange;
    if (!exchange) {
      const error = withCode(new Error("Cannot call write after a stream was destroyed"), "ERR_STREAM_DESTROYED");
      process.nextTick(done, error);
      return;
    }
    this.#uploaded = this.#uploaded.then(async () => {
      await exchange.write(bytes);
      if (isLast) {
        await exchange.finishUpload();
      }
    });
    const onSent = () => {
      this.#connection.bytesWritten += bytes.length;
      noteActivity(this.#connection);
      done();
    };
    // A failure closes the exchange, so whoever waits for the response reports it.
    deliver(this.#uploaded, onSent, done);
  }

  #setFirstHeaders(target: Target): void {
    const { auth, setHost, headers } = this.#options;
    for (const [name, value] of readHeaders(this.#options)) {
      if (Array.isArray(headers)) {
        this.appendHeader(name, value);
      } else {
        this.setHeader(name, value);
      }
    }
    if (setHost !== false && !this.hasHeader("host")) {
      this.setHeader("Host", target.authority);
    }
    if (auth && !this.hasHeader("authorization")) {
      this.setHeader("Authorization", `Basic ${Buffer.from(auth).toString("base64")}`);
    }
  }

  #attachSocket(): void {
    if (this.destroyed) {
      return;
    }
    this.socket = this.#connection;
    this.socket.setTimeout(this.timeout ?? this.agent?.options?.timeout ?? 0);
    this.emit("socket", this.socket);
  }

  #destroyOnAbort(signal: AbortSignal): void {
    const abort = () => {
      const error = new Error("The operation was aborted", { cause: signal.reason });
      this.destroy(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    if (signal.aborted) {
      abort();
      return;
    }
    signal.addEventListener("abort", abort, { once: true });
    this.#stopListeningToSignal = () => signal.removeEventListener("abort", abort);
  }

  /** `length` is that of the whole body, if that is known. */
  #sendHead(length: number | undefined): void {
    const target = readTarget({ ...this.#options, path: this.path }, this.protocol);
    this._header = `${this.method} ${this.path} HTTP/1.1\r\n`;
    const impossible = this.#impossibleAction(target);
    if (impossible) {
      this.destroy(unsupported(impossible));
      return;
    }
    const headers = Object.entries(this.getHeaders()).flatMap(([name, value]) => {
      const values = name === "cookie" ? [[value].flat().join("; ")] : [value].flat();
      return values.flatMap((each) => [name, `${each}`]);
    });
    const isFramed = this.hasHeader("content-length") || this.hasHeader("transfer-encoding");
    if (length !== undefined && !isFramed && (length > 0 || !METHODS_WITHOUT_BODY.includes(this.method))) {
      headers.push("content-length", String(length));
    }
    this.#exchange = new Exchange({ ...target, method: this.method, headers, hasBody: length !== 0 });
    deliver(
      this.#exchange.response(),
      (head) => this.#receive(head),
      (error) => this.destroy(error),
    );
    if (`${this.getHeader("expect")}`.toLowerCase() === "100-continue") {
      process.nextTick(() => this.emit("continue"));
    }
  }

  #impossibleAction({ authority }: Target): string | undefined {
    const { socketPath, cert, pfx } = this.#options;
    if (socketPath) {
      return `open a raw connection to ${socketPath} (http.request with socketPath)`;
    }
    if (this.method === "CONNECT") {
      return `open a raw connection to ${this.path} (http.request with CONNECT)`;
    }
    if (this.hasHeader("upgrade")) {
      return `open a raw connection to ${authority} (an upgrade to ${this.getHeader("upgrade")})`;
    }
    if (this.protocol === "https:" && (cert || pfx || this.agent?.options?.cert || this.agent?.options?.pfx)) {
      return `present a client certificate to ${authority} (https.request with cert or pfx)`;
    }
    return undefined;
  }

  #receive({ status, headers }: ResponseHead): void {
    if (this.destroyed) {
      return;
    }
    noteActivity(this.#connection);
    const response = new IncomingMessage(this.#connection);
    response.statusCode = status;
    response.statusMessage = STATUS_CODES[status] ?? "";
    response.rawHeaders = headers;
    response.headers = joinHeaders(headers);
    response.req = this;
    this.res = response;
    Object.defineProperty(response, "_read", { value: () => this.#readChunk(response), writable: true });
    response.once("end", () => this.#finish());
    if (!this.emit("response", response)) {
      response.resume();
    }
    // Node fills the response's buffer whether or not anyone reads it.
    response.read(0);
  }

  #readChunk(response: IncomingMessage): void {
    const onChunk = (chunk: Uint8Array | null) => {
      if (this.destroyed) {
        return;
      }
      if (chunk) {
        this.#connection.bytesRead += chunk.length;
        noteActivity(this.#connection);
        response.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
      } else {
        response.complete = true;
        this.#connection.setTimeout(0);
        this.#stopListeningToSignal?.();
        response.push(null);
      }
    };
    const onError = (error: Error) => this.destroy((error as NetworkError).code === "ECONNRESET" ? undefined : error);
    deliver(this.#exchange!.read(), onChunk, onError);
  }

  /** The response has been read to its end. A server may answer before the request has ended. */
  #finish(): void {
    if (this.destroyed) {
      return;
    }
    if (!this.writableFinished) {
      this.once("finish", () => this.#finish());
      return;
    }
    this.#release();
    process.nextTick(() => this.#reportClose());
  }

  /** The socket is not destroyed after a whole response, because packages take that for a broken connection. */
  #release(): void {
    this.destroyed = true;
    this.#exchange?.close(connectionReset("socket hang up"));
    this.#stopListeningToSignal?.();
    this.#connection.setTimeout(0);
    if (!this.res?.complete) {
      this.#connection.destroy();
    }
  }

  #reportTimeout(): void {
    this.emit("timeout");
    this.res?.emit("timeout");
  }

  #reportClose(): void {
    this.closed = true;
    this.emit("close");
  }
}

/** Gives a module's `request` and `get`. The agent is asked for each time, since programs replace it. */
export function defineRequestFunctions(protocol: string, globalAgent: () => Agent) {
  function request(...given: unknown[]): ClientRequest {
    const { options, onResponse } = readArguments(given);
    return new ClientRequest(
      { ...options, href: undefined, _defaultAgent: globalAgent(), _defaultProtocol: protocol },
      onResponse,
    );
  }
  return { request, get: (...given: unknown[]) => request(...given).end() };
}

function readProtocol(options: RequestOptions): string {
  const expected = options._defaultProtocol ?? "http:";
  const protocol = options.protocol || expected;
  // A package's own agent may serve both protocols.
  const isServed = options.agent ? protocol === "http:" || protocol === "https:" : protocol === expected;
  if (!isServed) {
    throw withCode(
      new TypeError(`Protocol "${protocol}" not supported. Expected "${expected}"`),
      "ERR_INVALID_PROTOCOL",
    );
  }
  return protocol;
}

function makeSocket({ isSecure, host, port }: Target): Socket {
  const socket = isSecure ? Object.assign(new TLSSocket(), { authorized: true }) : new Socket();
  socket.remoteAddress = host;
  socket.remotePort = port;
  return socket;
}

/** Calls back outside the promise, so that what a listener throws is an uncaught exception, as in Node. */
function deliver<Value>(
  promise: Promise<Value>,
  onValue: (value: Value) => void,
  onError: (error: Error) => void,
): void {
  promise.then(
    (value) => process.nextTick(onValue, value),
    (error) => process.nextTick(onError, error),
  );
}
