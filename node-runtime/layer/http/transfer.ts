// Sends one request with its body, under a signal, as `fetch` and `undici.request` do.

import type { AbortSignal } from "../web/abort";
import type { ByteSource } from "../web/byte-source";
import type { URL } from "../web/url";
import { Exchange, type ResponseHead } from "./exchange";
import { expectsBody } from "./syntax";

export interface Outgoing {
  method: string;
  url: URL;
  /** Names in lower case. */
  headers: Map<string, string>;
  body: Uint8Array | ByteSource | null;
  signal: AbortSignal | null;
}

export interface Incoming extends ResponseHead {
  body: ByteSource;
}

export type Send = (outgoing: Outgoing) => Promise<Incoming>;

/** Under this key, a dispatcher of `undici` has its own way to send, which may add timeouts or retries. */
export const SEND_REQUEST = Symbol("sendRequest");
export const GLOBAL_DISPATCHER = Symbol.for("undici.globalDispatcher.1");

/** A dispatcher of any other kind needs raw connections, so it is passed over. */
export function senderOf(dispatcher: unknown): Send {
  const chosen = dispatcher ?? (globalThis as Record<symbol, unknown>)[GLOBAL_DISPATCHER];
  return (chosen as { [SEND_REQUEST]?: Send } | undefined)?.[SEND_REQUEST] ?? transfer;
}

/** Stops listening to a signal once nothing can read the response any more. */
let abandoned: FinalizationRegistry<() => void> | undefined;

export async function transfer({ method, url, headers, body, signal }: Outgoing): Promise<Incoming> {
  if (signal?.aborted) {
    throw abortReason(signal);
  }
  const isEmpty = body === null || (body instanceof Uint8Array && body.length === 0);
  const exchange = new Exchange({
    method,
    isSecure: url.protocol === "https:",
    authority: url.host,
    path: url.pathname + url.search,
    headers: headerList(method, headers, body),
    hasBody: !isEmpty,
  });
  const stopListening = signal ? closeOnAbort(new WeakRef(exchange), signal) : undefined;
  if (!isEmpty) {
    upload(exchange, body).catch((error) => exchange.close(error));
  }
  try {
    const head = await exchange.response();
    return { ...head, body: responseBody(exchange, stopListening) };
  } catch (error) {
    stopListening?.();
    throw error;
  }
}

/** A signal of an older package has no reason. */
export function abortReason(signal: AbortSignal): unknown {
  return signal.reason === undefined ? new DOMException("This operation was aborted", "AbortError") : signal.reason;
}

function headerList(method: string, headers: Map<string, string>, body: Outgoing["body"]): string[] {
  const isStreamed = body !== null && !(body instanceof Uint8Array);
  const list: string[] = [];
  for (const [name, value] of headers) {
    if (name !== "content-length" || isStreamed) {
      list.push(name, value);
    }
  }
  const length = body instanceof Uint8Array ? body.length : 0;
  if (!isStreamed && (length > 0 || expectsBody(method))) {
    list.push("content-length", String(length));
  }
  return list;
}

/** A signal can outlive many requests, so it must not keep one from being collected. */
function closeOnAbort(exchange: WeakRef<Exchange>, signal: AbortSignal): () => void {
  const close = () => exchange.deref()?.close(abortReason(signal));
  const stopListening = () => {
    signal.removeEventListener("abort", close);
    abandoned?.unregister(exchange);
  };
  signal.addEventListener("abort", close, { once: true });
  abandoned ??= new FinalizationRegistry(callCleanUp);
  abandoned.register(exchange.deref()!, stopListening, exchange);
  return stopListening;
}

function callCleanUp(cleanUp: () => void): void {
  cleanUp();
}

async function upload(exchange: Exchange, body: Uint8Array | ByteSource): Promise<void> {
  if (body instanceof Uint8Array) {
    await exchange.write(body);
  } else {
    try {
      for (let chunk = await body.read(); chunk; chunk = await body.read()) {
        await exchange.write(chunk);
      }
    } catch (error) {
      body.cancel(error);
      throw error;
    }
  }
  await exchange.finishUpload();
}

function responseBody(exchange: Exchange, stopListening?: () => void): ByteSource {
  const cancel = (reason?: unknown) => {
    stopListening?.();
    exchange.close(reason);
  };
  return {
    cancel,
    async read() {
      try {
        const chunk = await exchange.read();
        if (!chunk) {
          cancel();
        }
        return chunk;
      } catch (error) {
        cancel();
        throw error;
      }
    },
  };
}
