// The body that `undici.request` gives: a stream of Node's that can also be read as a Response is.

import { Buffer } from "node:buffer";
import { Readable } from "node:stream";
import type { Blob } from "../../web/blob";
import { BodyContent } from "../../web/body-content";
import { type ByteSource, sourceOfIterable } from "../../web/byte-source";
import { frozenHeaders } from "../../web/headers";
import { makeResponse, type Response } from "../../web/response";

export class ResponseBody extends Readable {
  #source: ByteSource;
  #asResponse: Response;

  constructor(source: ByteSource, headers: string[]) {
    super();
    this.#source = source;
    const content = new BodyContent({ source: sourceOfIterable(this) });
    this.#asResponse = makeResponse({ headers: frozenHeaders(headers) }, content);
  }

  get bodyUsed(): boolean {
    return this.#asResponse.bodyUsed || this.readableDidRead;
  }

  get body(): unknown {
    return this.#asResponse.body;
  }

  text(): Promise<string> {
    return this.#asResponse.text();
  }

  json(): Promise<unknown> {
    return this.#asResponse.json();
  }

  bytes(): Promise<Uint8Array> {
    return this.#asResponse.bytes();
  }

  arrayBuffer(): Promise<ArrayBuffer> {
    return this.#asResponse.arrayBuffer();
  }

  blob(): Promise<Blob> {
    return this.#asResponse.blob();
  }

  async dump(): Promise<null> {
    this.destroy();
    return null;
  }

  override _read(): void {
    this.#source.read().then(
      (chunk) => this.push(chunk && Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)),
      (error) => this.destroy(error),
    );
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#source.cancel(error);
    done(error);
  }
}
