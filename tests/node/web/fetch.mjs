import { Readable } from "node:stream";
import consumers from "node:stream/consumers";
import { check, checkFailure, CLOSED_SITE, hasHappened, letHappen, OTHER_SITE, SITE } from "./check.mjs";

const TEXT = "Grüße, 世界! ".repeat(2000);
const echo = async (init, path = "/echo") => (await fetch(SITE + path, init)).json();
const redirect = (code, to) => `/redirect?${new URLSearchParams({ code, to })}`;

await check("default headers", () => echo(undefined, "/echo/a b/ü/{x}|[y]?q=`{|}'^[]#fragment"));
await check("own headers", () => echo({ headers: { "User-Agent": "me", Accept: "a/b", "X-Latin": "é", Host: "x" } }));
for (const method of ["POST", "PATCH", "DELETE", "OPTIONS", "REPORT"]) {
  await check(`${method} with no body`, () => echo({ method }));
  await check(`${method} with text`, () => echo({ method, body: "é" }));
}
await check("no-store", () => echo({ cache: "no-store" }));
await check("a condition and a range", () => echo({ headers: { "if-none-match": "a", range: "bytes=0-" } }));
await check("a large upload", () => echo({ method: "PUT", body: new Uint8Array(5_000_000).fill(7) }));
await check("a web stream", () => echo({ method: "PUT", duplex: "half", body: new Blob(["ab"]).stream() }));
await check("a Node stream", () => echo({ method: "PUT", duplex: "half", body: Readable.from(["a", "b"]) }));
await checkFailure("an upload that fails", () => {
  const body = new ReadableStream({ pull: (controller) => controller.error(new Error("no more")) });
  return echo({ method: "PUT", duplex: "half", body });
});

await check("a response", async () => {
  const response = await fetch(`${SITE}/headers#fragment`);
  const { url, status, statusText, ok, redirected, type } = response;
  return [url, status, statusText, ok, redirected, type, [...response.headers], await response.text()];
});
await check("statuses", async () => {
  const responses = await Promise.all([204, 304, 404, 503].map((code) => fetch(`${SITE}/status?code=${code}`)));
  return Promise.all(responses.map(async (each) => [each.statusText, each.body === null, await each.text()]));
});
await check("HEAD", async () =>
  (await fetch(`${SITE}/large?size=50`, { method: "HEAD" })).headers.get("content-length"),
);
await check("a large answer", async () => (await (await fetch(`${SITE}/large?size=5000000`)).bytes()).length);
await check("a clone", async () => {
  const response = await fetch(`${SITE}/large?size=1000000`);
  const clone = response.clone();
  return [(await response.text()).length, (await clone.blob()).size];
});

const headers = { authorization: "secret", cookie: "a=b", "x-kept": "yes" };
for (const code of [301, 302, 303, 307, 308]) {
  await check(`redirect ${code}`, () => echo({ method: "POST", body: "a", headers }, redirect(code, "/echo")));
}
await check("redirect to another origin", () => echo({ headers }, redirect(302, `${OTHER_SITE}/echo`)));
await check("redirected", async () => {
  const followed = await fetch(SITE + redirect(302, "/echo"));
  const manual = await fetch(SITE + redirect(302, "/echo"), { redirect: "manual" });
  return [followed.url, followed.redirected, manual.status, manual.headers.get("location"), await manual.text()];
});
await checkFailure("a redirect that is not wanted", () => echo({ redirect: "error" }, "/redirect"));
await checkFailure("endless redirects", () => echo({}, "/redirect"));
await checkFailure("a redirect to a file", () => echo({}, redirect(302, "file:///etc/passwd")));

const CODINGS = { gzip: "gzip", "cut-gzip": "gzip", deflate: "deflate", "raw-deflate": "deflate", br: "br" };
for (const [sample, coding] of Object.entries({ ...CODINGS, twice: "deflate, gzip", empty: "gzip" })) {
  const get = () => fetch(`${SITE}/encoded?${new URLSearchParams({ sample, as: coding })}`);
  await check(`${sample} whole`, async () => (await (await get()).text()) === TEXT);
  await check(`${sample} streamed`, async () => (await consumers.text((await get()).body)) === TEXT);
}

await check("events come as they are sent", async () => {
  const response = await fetch(`${SITE}/events?after=read`);
  const events = [];
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    events.push(text);
    await letHappen("read");
  }
  return events;
});
await check("cancelling closes the connection", async () => {
  await (await fetch(`${SITE}/endless?left=cancelled`)).body.cancel();
  return hasHappened("cancelled");
});

await checkFailure("aborted before", () => echo({ signal: AbortSignal.abort() }));
await checkFailure("timeout", () => echo({ signal: AbortSignal.timeout(20) }, "/silent"));
await checkFailure("aborted while waiting", () => {
  const controller = new AbortController();
  hasHappened("asked").then(() => controller.abort(new Error("enough")));
  return echo({ signal: controller.signal }, "/silent?arrived=asked&left=aborted");
});
await check("aborting closes the connection", () => hasHappened("aborted"));
await checkFailure("aborted while reading", async () => {
  const controller = new AbortController();
  const text = (await fetch(`${SITE}/endless`, { signal: controller.signal })).text();
  controller.abort();
  await text;
});

await checkFailure("refused", () => fetch(CLOSED_SITE));
await checkFailure("hung up", () => echo({}, "/hangup"));
await checkFailure("cut short", async () => {
  const response = await fetch(`${SITE}/cut?after=begun`);
  await letHappen("begun");
  await response.text();
});
await checkFailure("not a URL", () => fetch("/relative"));
await checkFailure("another scheme", () => fetch("gopher://example.invalid/"));
await checkFailure("integrity", () => echo({ integrity: "sha256-AAAA" }));
