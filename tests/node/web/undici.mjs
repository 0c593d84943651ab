import { Writable } from "node:stream";
import undici, { Agent, errors, fetch, Pool, request, setGlobalDispatcher } from "undici";
import { check, checkFailure, CLOSED_SITE, SITE } from "./check.mjs";

const echo = async (options) => (await request(`${SITE}/echo?a=1`, options)).body.json();

setGlobalDispatcher(new Agent({ connect: { timeout: 5000 } }));
await check("get", () => echo({ headers: { list: ["a", "b"], none: undefined } }));
await check("post", () => echo({ method: "POST", body: "é", headers: ["a", "b"] }));
await check("a query", async () => (await request(`${SITE}/echo`, { query: { a: [1, 2], b: "c d" } })).body.json());
await check("a response", async () => {
  const { statusCode, headers, body } = await request(`${SITE}/headers`);
  await body.dump();
  return [statusCode, headers];
});
await check("a pool", async () => {
  const pool = new Pool(SITE);
  const { body } = await pool.request({ path: "/large?size=30", method: "GET" });
  const chunks = await body.toArray();
  await pool.close();
  return chunks.join("");
});
await check("a redirect", async () => {
  const dispatcher = new Agent().compose(undici.interceptors.redirect({ maxRedirections: 1 }));
  const address = `${SITE}/redirect?to=/echo`;
  return [(await request(address)).statusCode, (await request(address, { dispatcher })).statusCode];
});
await check("retries", async () => {
  const dispatcher = new undici.RetryAgent(new Agent(), { minTimeout: 1 });
  const { statusCode, body } = await request(`${SITE}/flaky?name=undici&failures=2`, { dispatcher });
  return [statusCode, await body.text()];
});
await check("stream", async () => {
  const chunks = [];
  const open = () => new Writable({ write: (chunk, _, done) => done(void chunks.push(chunk)) });
  await undici.stream(`${SITE}/large?size=20`, { method: "GET" }, open);
  return chunks.join("");
});
await check("fetch", async () => (await fetch(`${SITE}/status?code=200`, { dispatcher: new Agent() })).json());
await check("timeout", () =>
  request(`${SITE}/silent`, { headersTimeout: 20 }).catch((error) => [
    error instanceof errors.HeadersTimeoutError,
    error.code,
  ]),
);
await checkFailure("refused", () => request(CLOSED_SITE));
await checkFailure("aborted", () => request(`${SITE}/silent`, { signal: AbortSignal.timeout(20) }));
