// The official TypeScript SDK with one tool, for the benchmark. The arguments are the tool's name, and an address if
// it is to serve over HTTP.

import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const [name, address] = process.argv.slice(2);
const said = (text) => ({ content: [{ type: "text", text }] });

const tools = {
  echo: {
    definition: { description: "Repeat a message back.", inputSchema: z.object({ message: z.string() }) },
    run: ({ message }) => said(message),
  },
  title: {
    definition: { description: "Give an issue's title.", inputSchema: z.object({ number: z.number() }) },
    run: async ({ number }) => {
      const response = await fetch(`${process.env.ISSUES_URL}/${number}`);
      return said((await response.json()).title);
    },
  },
};

function makeServer() {
  const server = new McpServer({ name, version: "1" });
  server.registerTool(name, tools[name].definition, tools[name].run);
  return server;
}

function serveHttp() {
  const handler = createMcpHandler(makeServer);
  const [host, port] = address.split(":");
  createServer(async (request, response) => {
    const options = { method: request.method, headers: request.headers, body: await buffer(request) };
    const answer = await handler.fetch(new Request(`http://${address}${request.url}`, options));
    const body = Buffer.from(await answer.arrayBuffer());
    response.writeHead(answer.status, { ...Object.fromEntries(answer.headers), "content-length": body.length });
    response.end(body);
  }).listen(Number(port), host);
}

if (address) {
  serveHttp();
} else {
  serveStdio(makeServer);
}
