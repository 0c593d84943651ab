// Servers that can be made and set up, as many programs do even when they serve over stdio, but cannot listen.

import { EventEmitter } from "node:events";
import { unsupported } from "../unsupported";
import { callable } from "./callable";

type Listener = (...parameters: unknown[]) => void;

/** Gives a module's `Server` and `createServer`. A listener that is given to either is for the named event. */
export function defineServer(moduleName: string, event: string) {
  class Server extends EventEmitter {
    listening = false;
    timeout = 0;

    constructor(options?: object | Listener, listener?: Listener) {
      super();
      const given = typeof options === "function" ? (options as Listener) : listener;
      if (given) {
        this.on(event, given);
      }
    }

    /** Fails as it does in Node when the system refuses, so that a program which can do without goes on. */
    listen(): this {
      const error = unsupported(`listen on a socket (${moduleName}.Server.listen)`);
      process.nextTick(() => this.emit("error", error));
      return this;
    }

    close(onClose?: (error: Error) => void): this {
      if (onClose) {
        const error = Object.assign(new Error("Server is not running."), { code: "ERR_SERVER_NOT_RUNNING" });
        this.once("close", () => onClose(error));
      }
      process.nextTick(() => this.emit("close"));
      return this;
    }

    address(): null {
      return null;
    }

    getConnections(done: (error: null, count: number) => void): this {
      process.nextTick(done, null, 0);
      return this;
    }

    setTimeout(milliseconds: number): this {
      this.timeout = milliseconds;
      return this;
    }

    closeAllConnections(): void {}

    closeIdleConnections(): void {}

    ref(): this {
      return this;
    }

    unref(): this {
      return this;
    }
  }

  return {
    Server: callable(Server),
    createServer: (options?: object | Listener, listener?: Listener) => new Server(options, listener),
  };
}
