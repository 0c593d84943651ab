// pino hands its lines to a transport, which Node runs in a worker thread.

import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import pino from "pino";

const folder = fs.mkdtempSync(`${os.tmpdir()}/logging-`);
const file = `${folder}/server.log`;
const transport = pino.transport({ target: "pino/file", options: { destination: file } });
pino({ base: null, timestamp: false }, transport).warn({ count: 2 }, "careful");
await once(transport, "ready");
while (!fs.existsSync(file) || fs.statSync(file).size === 0) {
  await new Promise((resolve) => setTimeout(resolve, 10));
}
console.log(fs.readFileSync(file, "utf8").trim());
fs.rmSync(folder, { recursive: true });
