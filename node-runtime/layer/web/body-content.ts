// The content of a request or a response, which becomes a web stream only if the program asks for one.

import {
  type ByteSource,
  readAll,
  sourceOfBytes,
  sourceOfIterable,
  sourceOfStream,
  streamOfSource,
} from "./byte-source";
import { copyBytes, encodeText, viewBytes } from "./bytes";
import type { FormEntry } from "./form-data";
import { hasTag } from "./interface";
import type { ReadableStream } from "./streams";

export type FixedBytes = Uint8Array | Promise<Uint8Array>;

export class BodyContent {
  /** The whole content, unless it is streamed. It is never changed, and can be sent again after a redirect. */
  readonly fixedBytes?: FixedBytes;
  #source?: ByteSource;
  #stream?: ReadableStream;
  #isTaken = false;

  constructor(origin: { fixedBytes?: FixedBytes; source?: ByteSource; stream?: ReadableStream }) {
    this.fixedBytes = origin.fixedBytes;
    this.#source = origin.source;
    this.#stream = origin.stream;
  }

  get isUsed(): boolean {
    return this.#isTaken || (this.#stream !== undefined && isDisturbed(this.#stream));
  }

  get isUnusable(): boolean {
    return this.isUsed || Boolean(this.#stream?.locked);
  }

  get stream(): ReadableStream {
    if (!this.#stream) {
      this.#stream = streamOfSource(this.#originalSource());
      if (this.#isTaken) {
        this.#stream.getReader();
      }
    }
    return this.#stream;
  }

  /** Uses the content up. */
  take(): ByteSource {
    this.#isTaken = true;
    return this.#stream ? sourceOfStream(this.#stream) : this.#originalSource();
  }

  /** Uses the content up. The result must not be changed. */
  takeBytes(): FixedBytes {
    const source = this.take();
    return this.fixedBytes ?? readAll(source);
  }

  /** Uses the content up, and gives it to a new owner. */
  move(): BodyContent {
    const source = this.take();
    return new BodyContent(this.fixedBytes ? { fixedBytes: this.fixedBytes } : { source });
  }

  clone(): BodyContent {
    if (this.fixedBytes) {
      return new BodyContent({ fixedBytes: this.fixedBytes });
    }
    const [kept, given] = this.stream.tee();
    this.#stream = kept;
    return new BodyContent({ stream: given });
  }

  #originalSource(): ByteSource {
    return this.#source ?? sourceOfBytes(this.fixedBytes!);
  }
}

/** Takes whatever a program may give as a body, and says which Content-Type that implies. */
export function extractContent(body: unknown): { content: BodyContent; type?: string } {
  const fixed = (fixedBytes: FixedBytes, type?: string) => ({ content: new BodyContent({ fixedBytes }), type });
  if (typeof body !== "object" || body === null) {
    return fixed(encodeText(`${body}`), "text/plain;charset=UTF-8");
  }
  const bytes = viewBytes(body);
  if (bytes) {
    return fixed(copyBytes(bytes));
  }
  if (hasTag(body, "URLSearchParams")) {
    return fixed(encodeText(`${body}`), "application/x-www-form-urlencoded;charset=UTF-8");
  }
  if (hasTag(body, "FormData") && Symbol.iterator in body) {
    const { encodeMultipart } = require("./multipart") as typeof import("./multipart");
    const form = encodeMultipart(body as Iterable<FormEntry>);
    return fixed(form.bytes, form.type);
  }
  const { isBlobLike, readBlob } = require("./blob") as typeof import("./blob");
  if (isBlobLike(body)) {
    return fixed(readBlob(body), body.type || undefined);
  }
  if (hasTag(body, "ReadableStream")) {
    const content = new BodyContent({ stream: body as ReadableStream });
    if (content.isUnusable) {
      throw new TypeError("Response body object should not be disturbed or locked");
    }
    return { content };
  }
  if (Symbol.asyncIterator in body) {
    return { content: new BodyContent({ source: sourceOfIterable(body as AsyncIterable<unknown>) }) };
  }
  return extractContent(`${body}`);
}

function isDisturbed(stream: ReadableStream): boolean {
  return (require("./streams") as typeof import("./streams")).isDisturbed(stream);
}
