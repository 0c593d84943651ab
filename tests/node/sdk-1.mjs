import { completable } from "@modelcontextprotocol/sdk/server/completable.js";
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { addFeatures, OPTIONS } from "./features.mjs";

const server = addFeatures(new McpServer({ name: "features", version: "1" }, OPTIONS), {
  ResourceTemplate,
  completable,
  promptSchema: (shape) => shape,
  signal: (request) => request.signal,
  progress: (request, params) =>
    request.sendNotification({ method: "notifications/progress", params: { ...params, ...request._meta } }),
});
await server.connect(new StdioServerTransport());
