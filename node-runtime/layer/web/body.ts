// The ways to read a body, which Request and Response share.

import type { Blob } from "./blob";
import type { BodyContent } from "./body-content";
import { copyBytes, decodeText } from "./bytes";
import type { FormData } from "./form-data";
import type { Headers } from "./headers";
import { defineInterface } from "./interface";
import type { ReadableStream } from "./streams";

export let contentOf: (body: Body) => BodyContent | null;
export let setContent: (body: Body, content: BodyContent | null) => void;

export abstract class Body {
  #content: BodyContent | null = null;

  static {
    contentOf = (body) => body.#content;
    setContent = (body, content) => {
      body.#content = content;
    };
  }

  abstract get headers(): Headers;

  get body(): ReadableStream | null {
    return this.#content?.stream ?? null;
  }

  get bodyUsed(): boolean {
    return this.#content?.isUsed ?? false;
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return copyBytes(await this.#takeBytes()).buffer;
  }

  async bytes(): Promise<Uint8Array> {
    return copyBytes(await this.#takeBytes());
  }

  async text(): Promise<string> {
    return decodeText(await this.#takeBytes());
  }

  async json(): Promise<unknown> {
    return JSON.parse(decodeText(await this.#takeBytes()));
  }

  async blob(): Promise<Blob> {
    const { Blob } = require("./blob") as typeof import("./blob");
    const type = this.headers.get("content-type")?.replace(/\s*;\s*/g, ";");
    return new Blob([await this.#takeBytes()], { type });
  }

  async formData(): Promise<FormData> {
    const bytes = await this.#takeBytes();
    const type = this.headers.get("content-type") ?? "";
    if (/^multipart\/form-data\b/i.test(type)) {
      return (require("./multipart") as typeof import("./multipart")).decodeMultipart(bytes, type);
    }
    if (!/^application\/x-www-form-urlencoded\b/i.test(type)) {
      throw new TypeError('Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".');
    }
    const { FormData } = require("./form-data") as typeof import("./form-data");
    const form = new FormData();
    for (const [name, value] of new URLSearchParams(decodeText(bytes))) {
      form.append(name, value);
    }
    return form;
  }

  #takeBytes(): Uint8Array | Promise<Uint8Array> {
    if (this.#content?.isUnusable) {
      throw new TypeError("Body is unusable: Body has already been read");
    }
    return this.#content?.takeBytes() ?? new Uint8Array();
  }
}

defineInterface(Body, "Body");

/** Programs that wrap a Request or a Response look for its members on its own prototype, where the standard has them. */
export function includeBodyMembers(constructor: { prototype: Body }): void {
  for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(Body.prototype))) {
    if (name !== "constructor") {
      Object.defineProperty(constructor.prototype, name, member);
    }
  }
}
