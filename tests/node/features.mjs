// Every feature of MCP, for a server on either major version of the TypeScript SDK.

import { z } from "zod";

const words = (text) => ({ content: [{ type: "text", text }] });

/** `sdk` has what differs between the versions: its classes, and what a handler can do with its last parameter. */
export function addFeatures(server, sdk) {
  const { ResourceTemplate, completable } = sdk;
  const events = [];

  server.registerTool(
    "add",
    {
      title: "Add",
      description: "Adds to a running total.",
      inputSchema: z.object({ amount: z.number() }),
      outputSchema: z.object({ total: z.number() }),
      annotations: { idempotentHint: false },
    },
    ({ amount }) => {
      events.push(amount);
      const total = events.filter(Number.isFinite).reduce((sum, each) => sum + each);
      return { ...words(`${total}`), structuredContent: { total } };
    },
  );
  server.registerTool("events", {}, () => words(JSON.stringify(events)));
  server.registerTool("mixed", {}, () => {
    console.log("a stray line on stdout");
    return {
      content: [
        { type: "text", text: "half an emoji: " + "😀".slice(0, 1) + ", a whole one: 😀, no escape: \\ud83d" },
        { type: "image", mimeType: "image/png", data: "AAEC" },
        { type: "text", text: "annotated", annotations: { priority: 1 } },
      ],
    };
  });
  server.registerTool("fail", {}, () => {
    throw new Error("it went wrong");
  });
  server.registerTool("report", {}, async (request) => {
    await sdk.progress(request, { progress: 1, total: 2, message: "half" });
    await server.server.sendLoggingMessage({ level: "warning", data: "careful" });
    return words("reported");
  });
  server.registerTool("wait", {}, async (request) => {
    await sdk.progress(request, { progress: 0 });
    await new Promise((resolve) => {
      const timer = setInterval(() => {}, 1000);
      sdk.signal(request).addEventListener("abort", () => resolve(clearInterval(timer)));
    });
    events.push("cancelled");
    return words("too late");
  });
  server.registerTool("ask", {}, async () => {
    events.push("asking");
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const first = await server.server.elicitInput({ message: "Your first name?", requestedSchema });
    const last = await server.server.elicitInput({ message: "Your last name?", requestedSchema });
    return words(`${first.content.name} ${last.content.name}`);
  });
  server.registerTool("sample", {}, async () => {
    const messages = [{ role: "user", content: { type: "text", text: "Hello" } }];
    return words((await server.server.createMessage({ messages, maxTokens: 5 })).content.text);
  });
  server.server.oninitialized = () => {
    if (server.server.getClientCapabilities().roots) {
      server.registerTool("roots", {}, async () => words((await server.server.listRoots()).roots[0].uri));
    }
  };
  server.registerTool("grow", {}, () => {
    server.registerTool("grown", {}, () => words("new"));
    return words("grew");
  });

  const city = completable(z.string(), (typed) => ["Paris", "Perth", "Rome"].filter((name) => name.startsWith(typed)));
  server.registerPrompt(
    "visit",
    { description: "Plans a visit.", argsSchema: sdk.promptSchema({ city }) },
    (given) => ({
      messages: [{ role: "assistant", content: { type: "text", text: `Go to ${given.city}.` } }],
    }),
  );
  server.registerResource("logo", "own://logo", { mimeType: "image/png" }, (uri) => ({
    contents: [{ uri: uri.href, blob: "AAEC" }],
  }));
  server.registerResource("note", new ResourceTemplate("own://notes/{id}", { list: undefined }), {}, (uri, { id }) => ({
    contents: [{ uri: uri.href, text: `note ${id}` }],
  }));
  return server;
}

export const OPTIONS = { capabilities: { logging: {} }, instructions: "Add first." };
