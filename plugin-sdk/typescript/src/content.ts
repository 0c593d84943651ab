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
  let binary = "";
  for (let start = 0; start < data.length; start += 8192)
    binary += String.fromCharCode(...data.subarray(start, start + 8192));
  return btoa(binary);
}

export const content = {
  image: (mimeType: string, data: Uint8Array): Block => ({ type: "image", mimeType, data: base64(data) }),
  audio: (mimeType: string, data: Uint8Array): Block => ({ type: "audio", mimeType, data: base64(data) }),
  link: (uri: string, name: string): Block => ({ type: "resource_link", uri, name }),
  embedded: ({ uri, body, mimeType, meta }: Document): Block => ({
    type: "resource",
    resource: { uri, mimeType, _meta: meta, ...(typeof body === "string" ? { text: body } : { blob: base64(body) }) },
  }),
};

/** A tool's whole result, for when a plain return value says too little. */
export class Output {
  content: (string | Block)[];
  options: { structured?: unknown; isError?: boolean; meta?: Json };

  constructor(content: Output["content"], options: Output["options"] = {}) {
    this.content = content;
    this.options = options;
  }
}
