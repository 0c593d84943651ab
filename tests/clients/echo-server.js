// `echo` on the official TypeScript SDK, for the benchmark.

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "echo", version: "1" });
  const definition = { description: "Repeat a message back.", inputSchema: z.object({ message: z.string() }) };
  server.registerTool("echo", definition, ({ message }) => ({ content: [{ type: "text", text: message }] }));
  return server;
});
