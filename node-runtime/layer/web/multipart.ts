// Writes and reads multipart/form-data.

import { Buffer } from "node:buffer";
import { File, readBlob } from "./blob";
import { decodeText, encodeText, joinBytes } from "./bytes";
import { FormData, type FormEntry } from "./form-data";

export function encodeMultipart(form: Iterable<FormEntry>): { type: string; bytes: Uint8Array | Promise<Uint8Array> } {
  const digits = String(Math.floor(Math.random() * 1e11)).padStart(12, "0");
  const boundary = `----formdata-undici-${digits}`;
  const parts: (Uint8Array | Promise<Uint8Array>)[] = [];
  for (const [name, value] of form) {
    const start = `--${boundary}\r\nContent-Disposition: form-data; name="${escapeName(normalizeLineEnds(name))}"`;
    if (typeof value === "string") {
      parts.push(encodeText(`${start}\r\n\r\n${normalizeLineEnds(value)}\r\n`));
    } else {
      const filename = value.name ? `; filename="${escapeName(value.name)}"` : "";
      parts.push(
        encodeText(`${start}${filename}\r\nContent-Type: ${value.type || "application/octet-stream"}\r\n\r\n`),
      );
      parts.push(readBlob(value), encodeText("\r\n"));
    }
  }
  parts.push(encodeText(`--${boundary}--\r\n`));
  const isReady = parts.every((part) => part instanceof Uint8Array);
  const bytes = isReady ? joinBytes(parts) : Promise.all(parts).then(joinBytes);
  return { type: `multipart/form-data; boundary=${boundary}`, bytes };
}

export function decodeMultipart(bytes: Uint8Array, contentType: string): FormData {
  const boundary = parameter(contentType, "boundary");
  // With a line end in front, the first delimiter looks like the others.
  const body = Buffer.concat([Buffer.from("\r\n"), bytes]);
  const delimiter = Buffer.from(`\r\n--${boundary}`);
  const form = new FormData();
  let position = boundary ? body.indexOf(delimiter) : -1;
  while (position !== -1) {
    const start = position + delimiter.length;
    if (body.toString("latin1", start, start + 2) === "--") {
      return form;
    }
    position = body.indexOf(delimiter, start);
    if (position !== -1) {
      appendPart(form, body.subarray(start, position));
    }
  }
  throw malformed();
}

function appendPart(form: FormData, part: Buffer): void {
  const headEnd = part.indexOf("\r\n\r\n");
  const head = decodeText(part.subarray(0, Math.max(headEnd, 0)));
  const disposition = /^content-disposition:(.*)$/im.exec(head)?.[1] ?? "";
  const name = parameter(disposition, "name");
  if (name === undefined) {
    throw malformed();
  }
  const content = part.subarray(headEnd + 4);
  const filename = parameter(disposition, "filename");
  if (filename === undefined) {
    form.append(unescapeName(name), decodeText(content));
  } else {
    const type = /^content-type:(.*)$/im.exec(head)?.[1].trim() ?? "text/plain";
    form.append(unescapeName(name), new File([content], unescapeName(filename), { type }));
  }
}

function parameter(header: string, name: string): string | undefined {
  const match = new RegExp(`;\\s*${name}=(?:"([^"]*)"|([^;\\s]*))`, "i").exec(header);
  return match?.[1] ?? match?.[2];
}

function normalizeLineEnds(text: string): string {
  return text.replace(/\r\n?|\n/g, "\r\n");
}

function escapeName(name: string): string {
  return name.replace(/["\r\n]/g, encodeURIComponent);
}

function unescapeName(name: string): string {
  return name.replace(/%(22|0D|0A)/gi, decodeURIComponent);
}

function malformed(): TypeError {
  return new TypeError("Failed to parse body as FormData.");
}
