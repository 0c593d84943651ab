// Fetches the URLs that need no network.

import { Buffer } from "node:buffer";
import { bytesOfBlob } from "./blob";
import { BodyContent } from "./body-content";
import { frozenHeaders } from "./headers";
import { makeResponse, type Response } from "./response";
import type { URL } from "./url";

export function fetchLocally(url: URL): Response {
  const [address] = url.href.split("#");
  if (url.protocol === "data:") {
    const { type, bytes } = readDataUrl(address);
    return respond(address, ["content-type", type], bytes);
  }
  if (url.protocol === "blob:") {
    const blob = (require("./object-urls") as typeof import("./object-urls")).resolveObjectURL(address);
    if (!blob) {
      throw new Error("the blob's URL is not known");
    }
    return respond(address, ["content-length", String(blob.size), "content-type", blob.type], bytesOfBlob(blob));
  }
  throw new Error(url.protocol === "file:" ? "not implemented... yet..." : "unknown scheme");
}

function respond(url: string, headers: string[], fixedBytes: Uint8Array): Response {
  const state = { type: "basic", url, statusText: "OK", headers: frozenHeaders(headers) };
  return makeResponse(state, new BodyContent({ fixedBytes }));
}

function readDataUrl(address: string): { type: string; bytes: Uint8Array } {
  const match = /^data:\s*([^,]*?)\s*(; *base64)?,/i.exec(address);
  if (!match) {
    throw new Error("failed to fetch the data URL");
  }
  const [prefix, givenType, base64] = match;
  const escaped = address.slice(prefix.length);
  const binary = escaped.replace(/%([0-9a-f]{2})/gi, (_, digits) => String.fromCharCode(parseInt(digits, 16)));
  const type = givenType.startsWith(";") ? `text/plain${givenType}` : givenType;
  return {
    type: type.includes("/") ? type : "text/plain;charset=US-ASCII",
    bytes: Buffer.from(base64 ? atob(binary) : binary, "latin1"),
  };
}
