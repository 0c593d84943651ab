// wasi:http cannot upgrade a connection, so a WebSocket fails as one does that cannot connect.

import { unsupported } from "../unsupported";
import { Event } from "./event";
import { defineEventHandler, EventTarget } from "./event-target";
import { defineInterface } from "./interface";
import { URL } from "./url";

const STATES = { CONNECTING: 0, OPEN: 1, CLOSING: 2, CLOSED: 3 };
const ABNORMAL_CLOSURE = 1006;

export class WebSocket extends EventTarget {
  url: string;
  readyState = STATES.CONNECTING;
  binaryType = "blob";
  bufferedAmount = 0;
  extensions = "";
  protocol = "";

  constructor(url: unknown) {
    super();
    const { href, host } = new URL(url);
    this.url = href;
    const error = unsupported(`open a raw connection to ${host} (WebSocket)`);
    setImmediate(() => {
      this.readyState = STATES.CLOSED;
      this.dispatchEvent(Object.assign(new Event("error"), { error, message: error.message }));
      const closure = { code: ABNORMAL_CLOSURE, reason: error.message, wasClean: false };
      this.dispatchEvent(Object.assign(new Event("close"), closure));
    });
  }

  send(): never {
    throw new DOMException("Sent before connected.", "InvalidStateError");
  }

  close(): void {}
}

defineInterface(WebSocket, "WebSocket");
Object.assign(WebSocket, STATES);
Object.assign(WebSocket.prototype, STATES);
for (const type of ["open", "message", "error", "close"]) {
  defineEventHandler(WebSocket, type);
}
