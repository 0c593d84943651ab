// The packages through which servers make their requests.

import { Readable } from "node:stream";
import consumers from "node:stream/consumers";
import { check, checkFailure, CLOSED_SITE, letHappen, OTHER_SITE, SITE } from "./check.mjs";

const CODES = ["name", "code"];
const ECHO = `${SITE}/echo`;
const ELSEWHERE = `${SITE}/redirect?to=${OTHER_SITE}/echo`;
const GZIP = `${SITE}/encoded?sample=gzip&as=gzip`;
const BROTLI = `${SITE}/encoded?sample=br&as=br`;
const MISSING = `${SITE}/status?code=404`;
const SILENT = `${SITE}/silent`;
const headers = { authorization: "secret" };

async function checkFetch(fetch) {
  await check("post", async () => (await fetch(ECHO, { method: "POST", body: "é", headers })).json());
  await check("redirect", async () => (await fetch(ELSEWHERE, { headers })).json());
  await check("gzip", async () => (await (await fetch(GZIP)).text()).length);
  await check("brotli", async () => (await (await fetch(BROTLI)).text()).length);
  await check("chunks", async () => {
    await letHappen("now");
    return (await fetch(`${SITE}/events?after=now`)).text();
  });
  await check("upload", async () => (await fetch(ECHO, { method: "PUT", body: Readable.from(["a"]) })).json());
  await checkFailure("refused", () => fetch(CLOSED_SITE));
  await checkFailure("aborted", () => fetch(SILENT, { signal: AbortSignal.timeout(20) }));
}

const CLIENTS = {
  async axios() {
    const { default: axios } = await import("axios");
    const { default: FormData } = await import("form-data");
    const { HttpAgent } = (await import("agentkeepalive")).default;
    for (const adapter of ["http", "fetch"]) {
      const client = axios.create({ adapter, httpAgent: new HttpAgent() });
      await check("post", async () => (await client.post(ECHO, { a: "é" }, { params: { b: [1] } })).data);
      await check("redirect", async () => (await client.get(ELSEWHERE, { headers })).data);
      await check("gzip", async () => (await client.get(GZIP)).data.length);
      await check("brotli", async () => (await client.get(BROTLI)).data.length);
      await checkFailure("status", () => client.get(MISSING));
      await checkFailure("timeout", () => client.get(SILENT, { timeout: 20 }));
      await checkFailure("aborted", () => client.get(SILENT, { signal: AbortSignal.timeout(20) }), CODES);
      await checkFailure("refused", () => client.get(CLOSED_SITE));
    }
    await check("form", async () => {
      const form = new FormData();
      form.setBoundary("boundary");
      form.append("file", Buffer.from("abc"), "a.txt");
      return (await axios.post(ECHO, form)).data;
    });
    await check("stream", async () =>
      consumers.text((await axios(MISSING, { responseType: "stream", validateStatus: null })).data),
    );
  },
  "node-fetch": async () => checkFetch((await import("node-fetch")).default),
  "cross-fetch": async () => checkFetch((await import("cross-fetch")).default),
  async got() {
    const got = (await import("got")).default.extend({
      retry: { limit: 0 },
      headers: { "accept-encoding": "gzip, br" },
    });
    await check("post", () => got.post(ECHO, { json: { a: 1 } }).json());
    await check("redirect", () => got(ELSEWHERE, { headers }).json());
    await check("gzip", async () => (await got(GZIP).text()).length);
    await check("stream", () => consumers.json(got.stream.put(ECHO, { body: Readable.from(["a", "b"]) })));
    await checkFailure("status", () => got(MISSING));
    await checkFailure("timeout", () => got(SILENT, { timeout: { request: 20 } }));
    await checkFailure("refused", () => got(CLOSED_SITE));
  },
  async gaxios() {
    const { request } = await import("gaxios");
    await check("post", async () => (await request({ url: ECHO, method: "POST", data: { a: 1 }, headers })).data);
    await checkFailure("status", () => request({ url: MISSING }), CODES);
    await checkFailure("timeout", () => request({ url: SILENT, timeout: 20 }), CODES);
  },
  async ky() {
    const ky = (await import("ky")).default.extend({ retry: 0, hooks: { afterResponse: [() => {}] } });
    await check("post", () => ky.post(ECHO, { json: { a: 1 }, searchParams: { b: 2 } }).json());
    await check("retry", () =>
      ky.put(`${SITE}/flaky?name=ky&failures=1`, { body: "a", retry: { limit: 1, delay: () => 1 } }).text(),
    );
    await checkFailure("status", () => ky(MISSING));
    await checkFailure("timeout", () => ky(SILENT, { timeout: 20 }));
  },
  async superagent() {
    const { default: superagent } = await import("superagent");
    await check("post", async () => (await superagent.post(ECHO).send({ a: 1 })).body);
    await check("gzip", async () => (await superagent(GZIP).responseType("blob")).body.length);
    await checkFailure("status", () => superagent(MISSING));
    await checkFailure("timeout", () => superagent(SILENT).timeout(20));
  },
  async "typed-rest-client"() {
    const { RestClient } = await import("typed-rest-client/RestClient.js");
    const client = new RestClient("me", SITE, [], { socketTimeout: 5000 });
    await check("post", async () => (await client.create("/echo", { a: 1 })).result);
    await check("redirect", async () => (await client.get(ELSEWHERE)).result);
    await checkFailure("timeout", () => new RestClient("me", SITE, [], { socketTimeout: 20 }).get("/silent"));
  },
  async eventsource() {
    const { EventSource } = await import("eventsource");
    const source = new EventSource(`${SITE}/events?after=heard`);
    const next = () => new Promise((resolve) => (source.onmessage = (event) => resolve(event.data)));
    await check("first", next);
    await check("second", () => Promise.all([next(), letHappen("heard")]));
    source.close();
  },
  async openai() {
    const { OpenAI, toFile } = await import("openai");
    const client = new OpenAI({ apiKey: "dummy", baseURL: SITE, maxRetries: 0 });
    await check("post", async () => (await client.post("/echo", { body: { a: 1 } })).body);
    await check("file", async () => {
      const file = await toFile(Buffer.from("abc"), "a.txt");
      const { body } = await client.withOptions({ baseURL: ECHO }).files.create({ file, purpose: "batch" });
      return body.replace(/^--.*/gm, "--");
    });
    await check("stream", async () => {
      await letHappen("now");
      return Array.fromAsync(await client.post("/events?after=now", { stream: true }));
    });
    await checkFailure("status", () => client.get("/status?code=404"));
    await checkFailure("timeout", () => client.get("/silent", { timeout: 20 }));
  },
  async "http2-wrapper"() {
    const { auto } = (await import("http2-wrapper")).default;
    const response = await new Promise((resolve) => auto(ECHO, resolve).then((request) => request.end()));
    await check("get", () => consumers.json(response));
  },
  /** Under another name the package is not replaced, which is how it is in a server's bundle. */
  async "undici-6"() {
    const { Agent, setGlobalDispatcher } = await import("undici-6");
    setGlobalDispatcher(new Agent());
    await check("the global fetch", async () => (await fetch(ECHO)).json());
  },
  async express() {
    const { default: express } = await import("express");
    const app = express().use(express.json());
    app.post("/mcp", (_, response) => response.end());
    await check("set up", () => app.router.stack.length);
  },
  async hono() {
    const { Hono } = await import("hono");
    const { createAdaptorServer } = await import("@hono/node-server");
    const app = new Hono().get("/:name", (context) => context.json(context.req.param()));
    await check("set up", () => createAdaptorServer(app).listening);
    await check("route", async () => (await app.request("/a")).json());
    await check("fetch after its globals", async () => (await fetch(new Request(ECHO))).json());
  },
};

await CLIENTS[process.env.CLIENT]();
