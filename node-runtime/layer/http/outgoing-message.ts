// The headers and the writing that a request shares with a server's response.

import { Buffer } from "node:buffer";
import { Stream } from "node:stream";
import { invalidType, withCode } from "../argument-errors";
import { callable } from "./callable";
import { STATUS_CODES } from "./constants";
import type { Socket } from "./socket";
import { isHeaderValue, isToken } from "./syntax";

export type HeaderValue = string | number | readonly string[];
export type Done = (error?: Error | null) => void;

const HEADERS = Symbol("headers");
/** A subclass sends the head and the chunk. `isLast` may come with an empty chunk. */
export const SEND = Symbol("send");

const HIGH_WATER_MARK = 64 * 1024;

export function validateHeaderName(name: unknown, label = "Header name"): void {
  if (typeof name !== "string" || !isToken(name)) {
    throw withCode(new TypeError(`${label} must be a valid HTTP token ["${name}"]`), "ERR_INVALID_HTTP_TOKEN");
  }
}

export function validateHeaderValue(name: string, value: unknown): void {
  if (value === undefined) {
    throw withCode(new TypeError(`Invalid value "undefined" for header "${name}"`), "ERR_HTTP_INVALID_HEADER_VALUE");
  }
  if (!isHeaderValue(`${value}`)) {
    throw withCode(new TypeError(`Invalid character in header content ["${name}"]`), "ERR_INVALID_CHAR");
  }
}

export class Message extends Stream {
  /** Each header by its name in lower case, with the name as it was given. */
  [HEADERS] = new Map<string, [name: string, value: HeaderValue]>();
  socket: Socket | null = null;
  writable = true;
  destroyed = false;
  finished = false;
  writableFinished = false;
  writableNeedDrain = false;
  writableLength = 0;
  /** Packages look here to learn whether the head has been sent. */
  _header: string | null = null;

  get headersSent(): boolean {
    return this._header !== null;
  }

  get writableEnded(): boolean {
    return this.finished;
  }

  get writableHighWaterMark(): number {
    return HIGH_WATER_MARK;
  }

  get connection(): Socket | null {
    return this.socket;
  }

  setHeader(name: string, value: HeaderValue): this {
    checkHeadIsUnsent(this, "set");
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this[HEADERS].set(name.toLowerCase(), [name, value]);
    return this;
  }

  setHeaders(headers: Iterable<[string, HeaderValue]>): this {
    for (const [name, value] of headers) {
      this.setHeader(name, value);
    }
    return this;
  }

  appendHeader(name: string, value: HeaderValue): this {
    validateHeaderValue(name, value);
    const earlier = this.getHeader(name);
    return this.setHeader(name, earlier === undefined ? value : ([earlier, value].flat() as string[]));
  }

  removeHeader(name: string): void {
    checkHeadIsUnsent(this, "remove");
    this[HEADERS].delete(name.toLowerCase());
  }

  getHeader(name: string): HeaderValue | undefined {
    return this[HEADERS].get(name.toLowerCase())?.[1];
  }

  hasHeader(name: string): boolean {
    return this[HEADERS].has(name.toLowerCase());
  }

  getHeaderNames(): string[] {
    return [...this[HEADERS].keys()];
  }

  getRawHeaderNames(): string[] {
    return [...this[HEADERS].values()].map(([name]) => name);
  }

  getHeaders(): Record<string, HeaderValue> {
    const headers = Object.create(null);
    for (const [name, [, value]] of this[HEADERS]) {
      headers[name] = value;
    }
    return headers;
  }

  flushHeaders(): void {
    this.write("");
  }

  write(chunk: unknown, encoding?: BufferEncoding | Done, onWritten?: Done): boolean {
    const done = typeof encoding === "function" ? encoding : onWritten;
    const bytes = toBytes(chunk, encoding);
    if (this.finished) {
      failWriteAfterEnd(this, done);
      return false;
    }
    this.writableLength += bytes.length;
    const hasRoom = this.writableLength < HIGH_WATER_MARK;
    this.writableNeedDrain ||= !hasRoom;
    this[SEND](bytes, false, (error) => {
      this.writableLength -= bytes.length;
      done?.(error);
      if (!error && this.writableNeedDrain && this.writableLength === 0) {
        this.writableNeedDrain = false;
        this.emit("drain");
      }
    });
    return hasRoom;
  }

  end(chunk?: unknown, encoding?: BufferEncoding | Done, onFinish?: Done): this {
    const done = [chunk, encoding, onFinish].find((given) => typeof given === "function") as Done | undefined;
    const hasChunk = Boolean(chunk) && typeof chunk !== "function";
    if (this.finished && hasChunk) {
      failWriteAfterEnd(this, done);
      return this;
    }
    if (done && this.writableFinished) {
      process.nextTick(done);
    } else if (done) {
      this.once("finish", done);
    }
    if (this.finished) {
      return this;
    }
    const bytes = toBytes(hasChunk ? chunk : "", encoding);
    this.finished = true;
    this[SEND](bytes, true, (error) => {
      if (!error) {
        this.writableFinished = true;
        this.emit("finish");
      }
    });
    return this;
  }

  cork(): void {}

  uncork(): void {}

  /** A message that belongs to no request has nowhere to go. */
  [SEND](_bytes: Uint8Array, _isLast: boolean, done: Done): void {
    this._header ??= "";
    process.nextTick(done);
  }
}

/** No server can listen, but frameworks build on this class as they load. */
class Reply extends Message {
  statusCode = 200;
  statusMessage?: string;

  constructor(public req: object) {
    super();
  }

  writeHead(
    status: number,
    message?: string | Record<string, HeaderValue>,
    headers?: Record<string, HeaderValue>,
  ): this {
    this.statusCode = status;
    this.statusMessage = typeof message === "string" ? message : STATUS_CODES[status];
    this.setHeaders(Object.entries((typeof message === "object" ? message : headers) ?? {}));
    this._header = "";
    return this;
  }

  assignSocket(socket: Socket): void {
    this.socket = socket;
  }
}

Object.defineProperty(Message, "name", { value: "OutgoingMessage" });
Object.defineProperty(Reply, "name", { value: "ServerResponse" });

export const OutgoingMessage = callable(Message);
export const ServerResponse = callable(Reply);

function checkHeadIsUnsent(message: Message, verb: string): void {
  if (message.headersSent) {
    throw withCode(new Error(`Cannot ${verb} headers after they are sent to the client`), "ERR_HTTP_HEADERS_SENT");
  }
}

function failWriteAfterEnd(message: Message, done?: Done): void {
  const error = withCode(new Error("write after end"), "ERR_STREAM_WRITE_AFTER_END");
  process.nextTick(() => {
    done?.(error);
    if (!message.destroyed) {
      message.emit("error", error);
    }
  });
}

function toBytes(chunk: unknown, encoding?: BufferEncoding | Done): Uint8Array {
  if (typeof chunk === "string") {
    return Buffer.from(chunk, typeof encoding === "string" ? encoding : "utf8");
  }
  if (chunk instanceof Uint8Array) {
    return chunk;
  }
  throw invalidType("chunk", "of type string or an instance of Buffer or Uint8Array", chunk);
}
