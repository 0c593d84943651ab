// Remote servers on the official TypeScript SDKs, each at a path of its own. It takes the port as its argument.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks/index.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import * as stateless from "@modelcontextprotocol/server";
import { z } from "zod";

const FORM = { message: "Who?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } };
const said = (text) => ({ content: [{ type: "text", text }] });
const transports = new Map();

function addCommon(server) {
  let count = 0;
  server.registerTool("echo", { inputSchema: z.object({ message: z.string() }) }, ({ message }) => said(message));
  server.registerTool("count", {}, () => said(String(++count)));
  server.registerPrompt("essay", {}, () => ({ messages: [{ role: "user", content: said("Write.").content[0] }] }));
  return server;
}

function olderServer() {
  const capabilities = { logging: {}, tasks: { requests: { tools: { call: {} } } } };
  const server = addCommon(
    new McpServer({ name: "v1", version: "1" }, { capabilities, taskStore: new InMemoryTaskStore() }),
  );
  // The question names no request, so it goes on the server's own stream.
  server.registerTool("ask", {}, async () => said((await server.server.elicitInput(FORM)).content.name));
  server.registerTool("progress", {}, async ({ _meta, sendNotification }) => {
    await sendNotification({ method: "notifications/progress", params: { ..._meta, progress: 1 } });
    return said("done");
  });
  server.registerTool("hang_up", {}, async ({ closeSSEStream }) => {
    closeSSEStream();
    await new Promise((resolve) => setTimeout(resolve, 5));
    return said("resumed");
  });
  server.experimental.tasks.registerToolTask(
    "job",
    { execution: { taskSupport: "required" } },
    {
      async createTask({ taskStore }) {
        const task = await taskStore.createTask({ pollInterval: 10 });
        setTimeout(() => taskStore.storeTaskResult(task.taskId, "completed", said("finished")), 30);
        return { task };
      },
      getTask: ({ taskId, taskStore }) => taskStore.getTask(taskId),
      getTaskResult: ({ taskId, taskStore }) => taskStore.getTaskResult(taskId),
    },
  );
  return server;
}

const newest = stateless.createMcpHandler(() => {
  const server = addCommon(new stateless.McpServer({ name: "v2", version: "1" }));
  server.registerTool("ask", {}, ({ mcpReq }) => {
    const answer = stateless.acceptedContent(mcpReq.inputResponses, "who");
    return answer
      ? said(answer.name)
      : stateless.inputRequired({ inputRequests: { who: stateless.inputRequired.elicit(FORM) } });
  });
  return server;
});

async function serveNewest(request, response, url) {
  const { method, headers } = request;
  const answer = await newest.fetch(
    new Request(url, { method, headers, body: Readable.toWeb(request), duplex: "half" }),
  );
  response.writeHead(answer.status, Object.fromEntries(answer.headers));
  Readable.from(answer.body ?? []).pipe(response);
}

async function serveOneStream(request, response, url) {
  if (url.searchParams.has("sessionId")) {
    return transports.get(url.searchParams.get("sessionId")).handlePostMessage(request, response);
  }
  if (request.method !== "GET") return response.writeHead(404).end();
  const transport = new SSEServerTransport("/sse", response);
  transports.set(transport.sessionId, transport);
  await olderServer().connect(transport);
}

async function serveOlder(request, response, url) {
  let transport = transports.get(request.headers["mcp-session-id"]);
  if (!transport) {
    const sessions = {
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => transports.set(id, transport),
      eventStore: new InMemoryEventStore(),
      retryInterval: 100,
    };
    const enableJsonResponse = url.pathname.includes("json");
    transport = new StreamableHTTPServerTransport({
      enableJsonResponse,
      ...(url.pathname.includes("sessions") && sessions),
    });
    await olderServer().connect(transport);
  }
  await transport.handleRequest(request, response);
}

createServer((request, response) => {
  const url = new URL(request.url, `http://${request.headers.host}`);
  const serve = { "/newest": serveNewest, "/sse": serveOneStream }[url.pathname] ?? serveOlder;
  serve(request, response, url);
}).listen(Number(process.argv[2]), "127.0.0.1");
