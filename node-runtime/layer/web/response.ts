import { isHeaderValue } from "../http/syntax";
import { Body, contentOf, includeBodyMembers, setContent } from "./body";
import { type BodyContent, extractContent } from "./body-content";
import { encodeText } from "./bytes";
import { cloneHeaders, frozenHeaders, Headers } from "./headers";
import { defineInterface, describe, INSPECT, type Inspect } from "./interface";
import { URL } from "./url";

export const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
export const STATUSES_WITHOUT_BODY = [101, 204, 205, 304];

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: unknown;
}

interface ResponseState {
  type: string;
  url: string;
  redirected: boolean;
  status: number;
  statusText: string;
  headers: Headers;
}

/** Makes a response without the constructor's checks, as one from the network needs. */
export let makeResponse: (state: Partial<ResponseState>, content: BodyContent | null) => Response;

export class Response extends Body {
  #state: ResponseState;

  static {
    makeResponse = (state, content) => {
      const response = new Response();
      Object.assign(response.#state, state);
      setContent(response, content);
      return response;
    };
  }

  constructor(body: unknown = null, init?: ResponseInit | null) {
    super();
    const status = init?.status === undefined ? 200 : Math.trunc(Number(init.status));
    if (!(status >= 200 && status <= 599)) {
      throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    }
    const statusText = `${init?.statusText ?? ""}`;
    if (!isHeaderValue(statusText)) {
      throw new TypeError("Invalid statusText");
    }
    const headers = new Headers(init?.headers);
    this.#state = { type: "default", url: "", redirected: false, status, statusText, headers };
    if (body === null) {
      return;
    }
    if (STATUSES_WITHOUT_BODY.includes(status)) {
      throw new TypeError(`Response constructor: Invalid response status code ${status}`);
    }
    const { content, type } = extractContent(body);
    setContent(this, content);
    if (type !== undefined && !headers.has("content-type")) {
      headers.set("content-type", type);
    }
  }

  static error(): Response {
    return makeResponse({ type: "error", status: 0, headers: frozenHeaders([]) }, null);
  }

  static json(value: unknown, init?: ResponseInit): Response {
    const text = JSON.stringify(value);
    if (text === undefined) {
      throw new TypeError("Value is not JSON serializable");
    }
    const response = new Response(encodeText(text), init);
    if (!response.headers.has("content-type")) {
      response.headers.set("content-type", "application/json");
    }
    return response;
  }

  static redirect(url: unknown, status = 302): Response {
    const location = URL.parse(url);
    if (!location) {
      throw new TypeError(`Failed to parse URL from ${url}`);
    }
    if (!REDIRECT_STATUSES.includes(status)) {
      throw new RangeError(`Invalid status code ${status}`);
    }
    return makeResponse({ status, headers: frozenHeaders(["location", location.href]) }, null);
  }

  get type(): string {
    return this.#state.type;
  }

  get url(): string {
    return this.#state.url;
  }

  get redirected(): boolean {
    return this.#state.redirected;
  }

  get status(): number {
    return this.#state.status;
  }

  get ok(): boolean {
    return this.#state.status >= 200 && this.#state.status <= 299;
  }

  get statusText(): string {
    return this.#state.statusText;
  }

  get headers(): Headers {
    return this.#state.headers;
  }

  clone(): Response {
    const content = contentOf(this);
    if (content?.isUnusable) {
      throw new TypeError("Response.clone: Body has already been consumed.");
    }
    return makeResponse({ ...this.#state, headers: cloneHeaders(this.#state.headers) }, content?.clone() ?? null);
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    const names = ["status", "statusText", "headers", "body", "bodyUsed", "ok", "redirected", "type", "url"] as const;
    return describe<Response>(this, [...names], options, inspect);
  }
}

includeBodyMembers(Response);
defineInterface(Response, "Response");
