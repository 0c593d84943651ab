import { Readable } from "node:stream";
import { callable } from "./callable";
import type { Socket } from "./socket";
import { pairsOf } from "./syntax";

export type HeaderRecord = Record<string, string | string[]>;

/** Node keeps only the first of each of these. */
const SINGLE_HEADERS = new Set(
  [
    "age authorization content-length content-type etag expires from host if-modified-since if-unmodified-since",
    "last-modified location max-forwards proxy-authorization referer retry-after server user-agent",
  ].flatMap((names) => names.split(" ")),
);

class Message extends Readable {
  declare socket: Socket;
  declare complete: boolean;
  declare aborted: boolean;
  declare headers: HeaderRecord;
  declare rawHeaders: string[];
  declare statusCode: number | null;
  declare statusMessage: string | null;
  declare req?: object;

  constructor(socket: Socket) {
    super();
    Object.assign(this, {
      socket,
      httpVersionMajor: 1,
      httpVersionMinor: 1,
      httpVersion: "1.1",
      complete: false,
      headers: {},
      rawHeaders: [],
      trailers: {},
      rawTrailers: [],
      aborted: false,
      upgrade: false,
      url: "",
      method: null,
      statusCode: null,
      statusMessage: null,
      client: socket,
    });
  }

  get connection(): Socket {
    return this.socket;
  }

  set connection(socket: Socket) {
    this.socket = socket;
  }

  get headersDistinct(): Record<string, string[]> {
    const headers: Record<string, string[]> = Object.create(null);
    for (const [name, value] of pairsOf(this.rawHeaders)) {
      (headers[name.toLowerCase()] ??= []).push(value);
    }
    return headers;
  }

  setTimeout(milliseconds: number, onTimeout?: () => void): this {
    if (onTimeout) {
      this.on("timeout", onTimeout);
    }
    this.socket?.setTimeout(milliseconds);
    return this;
  }

  override _read(): void {}

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.readableEnded || !this.complete) {
      this.aborted = true;
      this.emit("aborted");
      this.socket?.destroy?.(error ?? undefined);
    }
    // As in Node, a response that breaks off is no uncaught exception.
    process.nextTick(done, this.listenerCount("error") > 0 ? error : null);
  }
}

Object.defineProperty(Message, "name", { value: "IncomingMessage" });

export const IncomingMessage = callable(Message);
export type IncomingMessage = Message;

/** Takes names in lower case and values in turn. */
export function joinHeaders(list: string[]): HeaderRecord {
  const headers: HeaderRecord = {};
  for (const [name, value] of pairsOf(list)) {
    const earlier = Object.hasOwn(headers, name) ? headers[name] : undefined;
    if (name === "set-cookie") {
      headers[name] = [...(earlier ?? []), value];
    } else if (earlier === undefined) {
      headers[name] = value;
    } else if (!SINGLE_HEADERS.has(name)) {
      headers[name] = `${earlier}${name === "cookie" ? ";" : ","} ${value}`;
    }
  }
  return headers;
}
