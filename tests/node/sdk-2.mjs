import { completable, McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { addFeatures, OPTIONS } from "./features.mjs";

serveStdio(() =>
  addFeatures(new McpServer({ name: "features", version: "1" }, OPTIONS), {
    ResourceTemplate,
    completable,
    promptSchema: z.object,
    signal: ({ mcpReq }) => mcpReq.signal,
    progress: ({ mcpReq }, params) =>
      mcpReq.notify({ method: "notifications/progress", params: { ...params, ...mcpReq._meta } }),
  }),
);
