// A proxy that a server is set up with is passed over. Only the runtime runs this, and the proxy's port is closed.

import axios from "axios";
import { HttpsProxyAgent } from "https-proxy-agent";
import nodeFetch from "node-fetch";
import { fetch, ProxyAgent } from "undici";
import { check, CLOSED_SITE, SITE } from "./check.mjs";

const ECHO = `${SITE}/echo`;
const { hostname, port } = new URL(CLOSED_SITE);

await check("axios", async () => (await axios(ECHO, { proxy: { protocol: "http", host: hostname, port } })).status);
await check("agent", async () => (await nodeFetch(ECHO, { agent: new HttpsProxyAgent(CLOSED_SITE) })).status);
await check("undici", async () => (await fetch(ECHO, { dispatcher: new ProxyAgent(CLOSED_SITE) })).status);
