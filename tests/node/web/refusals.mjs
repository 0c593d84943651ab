// What needs a socket. Only the runtime runs this, and each line is the message of an error.

import dns from "node:dns";
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import tls from "node:tls";
import { check, SITE } from "./check.mjs";

const { hostname, port } = new URL(SITE);
const errorOf = async (emitter) => (await once(emitter, "error"))[0].message;
const messageOf = (error) => error.message;

await check("http.Server", () => errorOf(http.createServer().listen(0, hostname)));
await check("net.Server", () => errorOf(new (class extends net.Server {})().listen(0, hostname)));
await check("net.connect", () => errorOf(net.connect(port, hostname).end("a")));
await check("tls.connect", () => errorOf(tls.connect({ host: hostname, port })));
await check("http2.connect", () => Promise.resolve(SITE).then(http2.connect).catch(messageOf));
await check("dns.resolve", () => dns.promises.resolveTxt("localhost").catch(messageOf));
await check("upgrade", () => errorOf(http.get(SITE, { headers: { upgrade: "websocket" } })));
await check("socketPath", () => errorOf(http.get({ socketPath: "/missing.sock" })));
await check("certificate", () => errorOf(https.get({ hostname, port, cert: "mine" })));
await check("WebSocket", () => errorOf(new WebSocket(SITE.replace("http", "ws"))));
