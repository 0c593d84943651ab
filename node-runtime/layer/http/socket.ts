// Sockets that cannot connect. `node:http` hands one to each request, where it carries the timeout and the events.

import { Duplex, type DuplexOptions } from "node:stream";
import { unsupported } from "../unsupported";
import { callable } from "./callable";

const IDLE_TIMER = Symbol("idleTimer");

class PlainSocket extends Duplex {
  connecting = false;
  bytesRead = 0;
  bytesWritten = 0;
  timeout?: number;
  remoteAddress?: string;
  remotePort?: number;
  [IDLE_TIMER]?: NodeJS.Timeout;

  constructor(options?: DuplexOptions) {
    super({ allowHalfOpen: options?.allowHalfOpen ?? false });
  }

  get pending(): boolean {
    return this.remotePort === undefined;
  }

  get readyState(): string {
    if (this.connecting) {
      return "opening";
    }
    return this.destroyed ? "closed" : "open";
  }

  connect(...parameters: unknown[]): this {
    const error = unsupported(`open a raw connection to ${describeTarget(parameters)} (net.Socket.connect)`);
    this.connecting = true;
    setImmediate(() => this.destroy(error));
    return this;
  }

  setTimeout(milliseconds: number, onTimeout?: () => void): this {
    if (this.destroyed) {
      return this;
    }
    this.timeout = milliseconds;
    noteActivity(this);
    if (onTimeout && milliseconds > 0) {
      this.once("timeout", onTimeout);
    } else if (onTimeout) {
      this.removeListener("timeout", onTimeout);
    }
    return this;
  }

  address(): object {
    return {};
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  destroySoon(): void {
    this.destroy();
  }

  resetAndDestroy(): this {
    return this.destroy();
  }

  override _read(): void {}

  override _write(_chunk: unknown, _encoding: string, done: (error: Error) => void): void {
    // The failure to connect is about to be reported, and says more.
    if (!this.connecting) {
      done(unsupported("write to a raw connection (net.Socket.write)"));
    }
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.connecting = false;
    clearTimeout(this[IDLE_TIMER]);
    done(error);
  }
}

class SecureSocket extends PlainSocket {
  encrypted = true;
  authorized = false;
  authorizationError = null;
  alpnProtocol = false;
  /** http2-wrapper, which got loads, finds a class of Node's by this path. */
  _handle = { _parentWrap: { constructor: PlainSocket } };

  constructor() {
    super();
  }

  /** The host has checked the certificate, and does not pass it on. */
  getPeerCertificate(): object {
    return {};
  }

  getProtocol(): null {
    return null;
  }

  getSession(): undefined {
    return undefined;
  }

  isSessionReused(): boolean {
    return false;
  }
}

Object.defineProperty(PlainSocket, "name", { value: "Socket" });
Object.defineProperty(SecureSocket, "name", { value: "TLSSocket" });

export const Socket = callable(PlainSocket);
export const TLSSocket = callable(SecureSocket);
export type Socket = PlainSocket;

/** Starts the socket's timeout again. */
export function noteActivity(socket: Socket): void {
  clearTimeout(socket[IDLE_TIMER]);
  if (socket.timeout && !socket.destroyed) {
    socket[IDLE_TIMER] = setTimeout(() => socket.emit("timeout"), socket.timeout).unref();
  }
}

/** Takes the arguments of `connect`, in any of their forms. */
function describeTarget([first, second]: unknown[]): string {
  if (typeof first === "object" && first !== null) {
    const { host, port, path } = first as { host?: string; port?: number; path?: string };
    return port === undefined && path ? path : `${host ?? "localhost"}:${port}`;
  }
  return Number.isNaN(Number(first)) ? `${first}` : `${typeof second === "string" ? second : "localhost"}:${first}`;
}
