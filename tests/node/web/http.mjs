import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import consumers from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import url from "node:url";
import { inherits } from "node:util";
import { check, checkFailure, CLOSED_SITE, hasHappened, letHappen, SITE } from "./check.mjs";

const { hostname, port } = new URL(SITE);

async function answerTo(request) {
  const [response] = await once(request, "response");
  return consumers.json(response);
}

/** Gives the events of a request and its response, once both are over. */
async function eventsOf(request, onResponse = (response) => response.resume()) {
  const seen = [];
  const record = (emitter, prefix, names) => {
    for (const name of names) {
      emitter.on(name, (value) =>
        seen.push(name === "error" ? `${prefix}${value.code} ${value.message}` : prefix + name),
      );
    }
  };
  record(request, "", ["socket", "response", "timeout", "abort", "error"]);
  request.on("response", (response) => {
    record(response, "response ", ["aborted", "end", "error", "close"]);
    onResponse(response);
  });
  await new Promise((resolve) => request.on("close", () => setTimeout(resolve, 5)));
  return seen;
}

await check("get", () => answerTo(http.get(`${SITE}/echo?a=b`)));
await check("a URL and options", () => answerTo(http.get(new URL(`${SITE}/a`), { path: "/echo", auth: "u:p" })));
await check("a parsed URL", () => answerTo(http.get({ ...url.parse(`${SITE}/echo?a`), headers: { A: [1, 2] } })));
await check("headers as a list", async () => {
  const request = http.get({
    hostname,
    port,
    path: "/echo",
    headers: ["Host", `${hostname}:${port}`, "a", "1", "A", "2"],
  });
  return answerTo(request);
});
await check("no body", () => answerTo(http.request(`${SITE}/echo`, { method: "post" }).end()));
await check("a whole body", () => answerTo(http.request(`${SITE}/echo`, { method: "POST" }).end("é")));
await check("a body in parts", () => {
  const request = http.request(`${SITE}/echo`, { method: "PUT" });
  request.write("61", "hex");
  return answerTo(request.end(Buffer.from("b")));
});
await check("a body with a length", () => {
  const request = http.request(`${SITE}/echo`, { method: "DELETE", headers: { "Content-Length": 2 } });
  request.write("ab");
  return answerTo(request.end());
});
await check("a large piped body", async () => {
  const request = http.request(`${SITE}/echo`, { method: "PUT" });
  const chunks = Readable.from(Array.from({ length: 50 }, (_, index) => Buffer.alloc(100_000, index)));
  const [answer] = await Promise.all([answerTo(request), pipeline(chunks, request)]);
  return answer;
});
await check("changing headers", async () => {
  const request = http.request(`${SITE}/echo`, { headers: { Gone: "a", Cookie: ["a=1", "b=2"] } });
  request.setHeader("Kept", 1).removeHeader("gone");
  const before = [request.getHeaders(), request.getRawHeaderNames(), request.headersSent];
  return [before, await answerTo(request.end()), request.headersSent];
});
await checkFailure("a late header", () => http.get(`${SITE}/echo`).setHeader("a", "b"));
await checkFailure("a line end in a header", () => http.get(SITE, { headers: { a: "b\r\nc: d" } }));
await checkFailure("a space in the path", () => http.get({ hostname, port, path: "/a b" }));
await checkFailure("the wrong module", () => https.get(SITE));

await check("a response", async () => {
  const [response] = await once(http.get(`${SITE}/headers`), "response");
  const { statusCode, statusMessage, httpVersion, headers, rawHeaders } = response;
  return [
    statusCode,
    statusMessage,
    httpVersion,
    headers,
    rawHeaders,
    await consumers.text(response),
    response.complete,
  ];
});
await check("a large answer", async () => {
  const [response] = await once(http.get(`${SITE}/large?size=5000000`), "response");
  return (await consumers.buffer(response)).length;
});

await check("events", () => eventsOf(http.get(`${SITE}/echo`)));
await check("refused", () => eventsOf(http.get(CLOSED_SITE)));
await check("hung up", () => eventsOf(http.get(`${SITE}/hangup`)));
await check("cut short", () =>
  eventsOf(http.get(`${SITE}/cut?after=begun`), (response) => response.on("data", () => letHappen("begun"))),
);
await check("timeout", () => {
  const request = http.get(`${SITE}/silent`, { timeout: 20 });
  return eventsOf(request.on("timeout", () => request.destroy()));
});
await check("destroyed with an error", () => {
  const request = http.get(`${SITE}/silent`);
  return eventsOf(request.setTimeout(20, () => request.destroy(new Error("too slow"))));
});
await check("aborted at once", () => {
  const request = http.get(`${SITE}/silent`);
  request.abort();
  return eventsOf(request);
});
await check("a signal", () => eventsOf(http.get(`${SITE}/silent`, { signal: AbortSignal.timeout(20) })));
await check("a destroyed response", () => eventsOf(http.get(`${SITE}/endless?left=gone`), (each) => each.destroy()));
await check("its connection is closed", () => hasHappened("gone"));

await check("an agent in the old style", () => {
  function OldAgent(options) {
    http.Agent.call(this, options);
  }
  inherits(OldAgent, http.Agent);
  const agent = new OldAgent({ keepAlive: true, maxSockets: 3 });
  const facts = [agent.maxSockets, agent instanceof http.Agent, https.Agent().protocol, agent.options.keepAlive];
  return Promise.all([facts, answerTo(http.get(`${SITE}/echo`, { agent }))]);
});
await check("a server that never listens", () => {
  const server = http.createServer(() => {});
  return [server instanceof http.Server, server.listening, server.address(), server.listenerCount("request")];
});
