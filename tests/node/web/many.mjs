// More requests than an instance has handles, left in each of the ways that could leak one.

import { getEventListeners, once } from "node:events";
import http from "node:http";
import { check, SITE } from "./check.mjs";

/** The runtime keeps 600 requests open at most. */
const COUNT = 650;
/** At two handles for each, these would take more than the instance has. */
const COUNT_AT_ONCE = 2100;
const { signal } = new AbortController();

async function repeat(count, work) {
  let successes = 0;
  for (let index = 0; index < count; index++) {
    successes += Number((await work()) === 200);
  }
  return successes;
}

await check("short bodies, kept unread", async () => {
  const responses = await Promise.all(Array.from({ length: COUNT_AT_ONCE }, () => fetch(`${SITE}/large?size=10`)));
  const texts = await Promise.all(responses.map((response) => response.text()));
  return texts.filter((text) => text === "0123456789").length;
});
await check("endless bodies, dropped", () =>
  repeat(COUNT, async () => (await fetch(`${SITE}/endless`, { signal })).status),
);
await check("endless bodies, begun and dropped", () =>
  repeat(COUNT, async () => {
    const response = await fetch(`${SITE}/endless`);
    await response.body.getReader().read();
    return response.status;
  }),
);
await check("node:http, never read", () =>
  repeat(COUNT, async () => (await once(http.get(`${SITE}/large?size=10`), "response"))[0].statusCode),
);
await check("failures", () =>
  repeat(COUNT, () => fetch(`${SITE}/hangup`, { method: "PUT", body: "a" }).catch(() => 200)),
);
await check("the listeners of dropped requests are gone", () => getEventListeners(signal, "abort").length < 50);
