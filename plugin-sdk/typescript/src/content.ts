// Content blocks, resource contents, prompt messages and whole results.

export type Json = Record<string, unknown>;

/** A content block, in MCP's JSON. */
export type Block = Json & { type: string };

/** The contents of a resource. */
export interface Document {
  uri: string;
  body: string | Uint8Array;
  mimeType?: string;
  meta?: Json;
}

export interface Message {
  role: "user" | "assistant";
  content: string | Block;
}

function base64(data: Uint8Array): string {
  // A plugin's engine has this method, and the Node of a native test may lack it.
  const { toBase64 } = Uint8Array.prototype as { toBase64?: () => string };
  return toBase64?.call(data) ?? btoa(Array.from(data, (byte) => String.fromCharCode(byte)).join(""));
}

/** The contents of a resource, in MCP's JSON. */
export function documentJson({ uri, body, mimeType, meta }: Document): Json {
  return { uri, mimeType, _meta: meta, ...(typeof body === "string" ? { text: body } : { blob: base64(body) }) };
}

export const content = {
  image: (mimeType: string, data: Uint8Array): Block => ({ type: "image", mimeType, data: base64(data) }),
  audio: (mimeType: string, data: Uint8Array): Block => ({ type: "audio", mimeType, data: base64(data) }),
  link: (uri: string, name: string): Block => ({ type: "resource_link", uri, name }),
  embedded: (document: Document): Block => ({ type: "resource", resource: documentJson(document) }),
};

/** A tool's whole result, for when a plain return value says too little. */
export class Output {
  content: (string | Block)[];
  /** `extra` has further MCP fields. */
  options: { structured?: unknown; isError?: boolean; meta?: Json; extra?: Json };

  constructor(content: Output["content"], options: Output["options"] = {}) {
    this.content = content;
    this.options = options;
  }
}
