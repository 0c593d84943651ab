// One request and its response on wasi:http. `fetch`, `node:http` and `undici` all stand on this.

import { native } from "../native";
import { type Destination, type NetworkError, networkError } from "./network-error";

export interface RequestHead extends Destination {
  method: string;
  path: string;
  /** Names and values in turn. */
  headers: string[];
  hasBody: boolean;
}

export interface ResponseHead {
  status: number;
  /** Names in lower case and values in turn. */
  headers: string[];
}

/** The host's resources for one exchange, which are given back when this is collected. */
type Handle = object;

interface NativeHttp {
  start(head: RequestHead): Handle;
  /** Gives the number of bytes that were taken. */
  write(handle: Handle, bytes: Uint8Array): number;
  finishUpload(handle: Handle): void;
  takeResponse(handle: Handle): ResponseHead | undefined;
  /** Gives undefined if nothing has come yet, and null at the end. */
  read(handle: Handle): Uint8Array | undefined | null;
  whenWritable(handle: Handle, callback: () => void): void;
  whenReadable(handle: Handle, callback: () => void): void;
  close(handle: Handle): void;
}

const http = native<NativeHttp>("http");

/** Further requests wait here, where they hold none of the instance's handles. */
const MAX_AWAITING_RESPONSE = 128;

const awaitingResponse = new Set<Exchange>();
const queued = new Set<Exchange>();

/** There may be one write and one read in progress at a time. The response must be asked for, or the exchange closed. */
export class Exchange {
  #head: RequestHead;
  #handle?: Handle;
  #closure?: { reason: unknown };
  #wakeWriter?: () => void;
  #wakeReader?: () => void;

  constructor(head: RequestHead) {
    this.#head = head;
    if (awaitingResponse.size < MAX_AWAITING_RESPONSE) {
      this.#start();
    } else {
      queued.add(this);
    }
  }

  async write(bytes: Uint8Array): Promise<void> {
    let rest = bytes;
    while (rest.length > 0) {
      const count = this.#attempt((handle) => http.write(handle, rest)) ?? 0;
      rest = rest.subarray(count);
      if (count === 0) {
        await this.#untilWritable();
      }
    }
  }

  async finishUpload(): Promise<void> {
    if (queued.has(this)) {
      await this.#untilWritable();
    }
    this.#attempt(http.finishUpload);
  }

  async response(): Promise<ResponseHead> {
    for (;;) {
      const response = this.#attempt(http.takeResponse);
      if (response) {
        this.#giveUpPlace();
        return response;
      }
      await this.#untilReadable();
    }
  }

  /** Gives null at the end of the response's body. */
  async read(): Promise<Uint8Array | null> {
    for (;;) {
      const chunk = this.#attempt(http.read);
      if (chunk !== undefined) {
        return chunk;
      }
      await this.#untilReadable();
    }
  }

  /** Breaks off whatever has not ended. Each operation then fails with the reason. */
  close(reason?: unknown): void {
    if (this.#closure) {
      return;
    }
    this.#closure = { reason };
    if (this.#handle) {
      http.close(this.#handle);
    }
    this.#giveUpPlace();
    this.#wake();
  }

  #start(): void {
    try {
      this.#handle = http.start(this.#head);
      awaitingResponse.add(this);
    } catch (failure) {
      this.#closure = { reason: networkError(failure as NetworkError, this.#head) };
    }
    this.#wake();
  }

  #giveUpPlace(): void {
    awaitingResponse.delete(this);
    queued.delete(this);
    for (const next of queued) {
      if (awaitingResponse.size >= MAX_AWAITING_RESPONSE) {
        return;
      }
      queued.delete(next);
      next.#start();
    }
  }

  /** Gives undefined while the exchange is queued. A failure closes the exchange. */
  #attempt<Value>(operation: (handle: Handle) => Value): Value | undefined {
    if (!this.#closure) {
      try {
        return this.#handle && operation(this.#handle);
      } catch (failure) {
        this.close(networkError(failure as NetworkError, this.#head));
      }
    }
    throw this.#closure!.reason;
  }

  // The callbacks below hold the exchange, so that its handle cannot be collected during a wait.

  #untilWritable(): Promise<void> {
    return new Promise((resolve) => {
      this.#wakeWriter = resolve;
      if (this.#handle) {
        http.whenWritable(this.#handle, () => this.#wakeWriter?.());
      }
    });
  }

  #untilReadable(): Promise<void> {
    return new Promise((resolve) => {
      this.#wakeReader = resolve;
      if (this.#handle) {
        http.whenReadable(this.#handle, () => this.#wakeReader?.());
      }
    });
  }

  #wake(): void {
    this.#wakeWriter?.();
    this.#wakeReader?.();
  }
}
