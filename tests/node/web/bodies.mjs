import { Readable, Writable } from "node:stream";
import consumers from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { gunzipSync } from "node:zlib";
import { check, checkFailure } from "./check.mjs";

const ADDRESS = "http://example.invalid/a";

await check("headers", () => {
  const headers = new Headers({ B: " 1\t", a: 2, "Set-Cookie": "x=1", Cookie: "c=1" });
  headers.append("b", "2");
  headers.append("set-cookie", "y=2");
  headers.append("cookie", "d=2");
  return [[...headers], headers.get("SET-COOKIE"), headers.getSetCookie(), headers.get("none"), { ...headers }];
});
await checkFailure("a header's name", () => new Headers({ "a b": "c" }));
await checkFailure("a line end in a header", () => new Headers({ a: "b\r\nc: d" }));
await checkFailure("a header beyond Latin-1", () => new Headers({ a: "a世" }));
await checkFailure("frozen headers", () => Response.error().headers.set("a", "b"));

await check("request", async () => {
  const first = new Request(ADDRESS, { method: "post", body: "é", headers: { a: "b" }, redirect: "manual" });
  const clone = first.clone();
  const second = new Request(first, { cache: "no-store" });
  const settings = [second.method, second.redirect, second.cache, second.url, [...second.headers]];
  return [settings, first.bodyUsed, await second.text(), await clone.text(), second.signal.aborted];
});
await check("a request's signal follows", () => {
  const controller = new AbortController();
  const { signal } = new Request(ADDRESS, { signal: controller.signal }).clone();
  controller.abort("why");
  return signal.aborted;
});
await checkFailure("GET with a body", () => new Request(ADDRESS, { body: "a" }));
await checkFailure("credentials", () => new Request("http://a:b@example.invalid/"));
await checkFailure("no duplex", () => new Request(ADDRESS, { method: "PUT", body: new ReadableStream() }));

await check("responses", async () => {
  const json = Response.json({ a: 1 }, { status: 201, statusText: "Made" });
  const redirect = Response.redirect(ADDRESS, 307);
  return [[...json.headers], json.ok, json.statusText, await json.json(), [...redirect.headers], new Response().body];
});
await check("kinds of body", async () => {
  const bytes = new Uint8Array([0xef, 0xbb, 0xbf, 65, 0xff, 66]);
  const blob = new Blob(["b"], { type: "A/B" });
  const bodies = [bytes, bytes.buffer, new DataView(bytes.buffer, 3, 1), blob, new URLSearchParams("a=b c"), {}, 7];
  const responses = [...bodies, Readable.from([Buffer.from("s")])].map((body) => new Response(body));
  bytes.fill(0);
  return Promise.all(responses.map(async (each) => [each.headers.get("content-type"), await each.text()]));
});
await checkFailure("read twice", async () => {
  const response = new Response("a");
  await response.text();
  await response.text();
});
await check("a body's stream", async () => {
  const response = new Response("abc");
  const clone = response.clone();
  const before = response.bodyUsed;
  const { value } = await response.body.getReader({ mode: "byob" }).read(new Uint8Array(2));
  return [before, response.bodyUsed, [...value], await clone.text(), clone.body.locked];
});
await checkFailure("a status out of range", () => new Response("", { status: 99 }));

await check("blobs", async () => {
  const file = new File(["aé", new Uint8Array([33]), new Blob(["z"])], "n.txt", { type: "Text/X", lastModified: 5 });
  const slice = await file.slice(-2).text();
  return [file.size, file.type, file.name, file.lastModified, slice, await consumers.text(file.stream()), `${file}`];
});
await check("a form, there and back", async () => {
  const form = new FormData();
  form.append("a", "1\n2");
  form.append("b", "gone");
  form.append("b", "gone too");
  form.set("b", new Blob([new Uint8Array([0, 255, 13, 10])]), 'q"ü.bin');
  const response = new Response(form);
  const text = (await response.clone().text()).replace(/undici-\d+/g, "undici");
  const again = await response.formData();
  return [text, again.get("a"), again.get("b").name, again.get("b").type, [...(await again.get("b").bytes())]];
});
await check("local URLs", async () => {
  const urls = ["data:text/x;base64,YWI=", "data:,a%20b", URL.createObjectURL(new Blob(["c"], { type: "a/b" }))];
  const responses = await Promise.all(urls.map((address) => fetch(address)));
  return Promise.all(responses.map(async (each) => [each.headers.get("content-type"), await each.text()]));
});

await check("text streams", async () => {
  const halves = ReadableStream.from(["a\ud83d", "\ude00"]);
  const toSingleBytes = new TransformStream({
    transform: (chunk, controller) => chunk.forEach((byte) => controller.enqueue(Uint8Array.of(byte))),
  });
  const bytes = halves.pipeThrough(new TextEncoderStream()).pipeThrough(toSingleBytes);
  return Array.fromAsync(bytes.pipeThrough(new TextDecoderStream()));
});
await check("compression streams", async () => {
  const text = "abc".repeat(100_000);
  const packed = await consumers.buffer(new Blob([text]).stream().pipeThrough(new CompressionStream("gzip")));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return [gunzipSync(packed).toString() === text, (await new Response(unpacked).text()) === text];
});
await check("between the two kinds of stream", async () => {
  const written = [];
  const sink = () => new Writable({ write: (chunk, _, done) => done(void written.push(`${chunk}`)) });
  await Readable.toWeb(Readable.from(["a", "b"])).pipeTo(Writable.toWeb(sink()));
  await pipeline(Readable.fromWeb(new Response("c").body), sink());
  await pipeline(new Response("d").body, sink());
  await pipeline(Readable.from(["e"]), Writable.fromWeb(new WritableStream({ write: (e) => written.push(`${e}`) })));
  return written;
});
