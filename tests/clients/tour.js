// Takes an official TypeScript client through every feature, and prints what it saw as JSON.
//   node tour.js 1|2 legacy|modern stdio COMMAND... | http URL | sse URL

const [major, era, kind, target, ...args] = process.argv.slice(2);

const sdk =
  major === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/stdio.js")),
        ...(await import("@modelcontextprotocol/sdk/client/sse.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
        ...(await import("@modelcontextprotocol/sdk/types.js")),
      }
    : {
        ...(await import("@modelcontextprotocol/client")),
        ...(await import("@modelcontextprotocol/client/stdio")),
      };

// 1.x names a method by its schema, and 2.x by its name.
const method = (name, schema) => (major === "1" ? sdk[schema] : name);
const modern = era === "modern";

const client = new sdk.Client(
  { name: "tour", version: "1" },
  {
    capabilities: { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} },
    ...(modern && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
  },
);
const seen = { asked: [], progress: [], logs: [] };
client.setRequestHandler(method("elicitation/create", "ElicitRequestSchema"), ({ params }) => {
  seen.asked.push(params.message);
  return params.mode === "url"
    ? { action: "accept" }
    : { action: "accept", content: params.requestedSchema.required ? { name: "Ada" } : {} };
});
client.setRequestHandler(method("sampling/createMessage", "CreateMessageRequestSchema"), () => ({
  role: "assistant",
  model: "m",
  content: { type: "text", text: "Roses" },
}));
client.setRequestHandler(method("roots/list", "ListRootsRequestSchema"), () => ({ roots: [{ uri: "file:///w" }] }));
const notice = (name, schema) =>
  new Promise((resolve) => client.setNotificationHandler(method(`notifications/${name}`, schema), resolve));
const updated = notice("resources/updated", "ResourceUpdatedNotificationSchema");
const toolsChanged = notice("tools/list_changed", "ToolListChangedNotificationSchema");
client.setNotificationHandler(method("notifications/message", "LoggingMessageNotificationSchema"), ({ params }) =>
  seen.logs.push(params.data),
);

await client.connect(
  {
    stdio: () => new sdk.StdioClientTransport({ command: target, args, env: process.env }),
    http: () => new sdk.StreamableHTTPClientTransport(new URL(`${target}/mcp`)),
    sse: () => new sdk.SSEClientTransport(new URL(`${target}/sse`)),
  }[kind](),
);

const call = (name, input = {}, options = {}) => {
  const params = { name, arguments: input, ...(modern && { _meta: { "io.modelcontextprotocol/logLevel": "info" } }) };
  return major === "1" ? client.callTool(params, undefined, options) : client.callTool(params, options);
};
const text = async (...request) => (await call(...request)).content[0].text;

seen.listed = (await client.listTools()).tools.some((tool) => tool.name === "echo");
seen.texts = [
  await text("echo", { message: "hi" }),
  await text("showcase_add", { a: 1, b: 2 }),
  await text("showcase_draw", { at: { x: 1 }, scale: -1 }),
  await text("showcase_route", { region: "é" }),
  await text("showcase_report", { label: "x" }, { onprogress: ({ progress }) => seen.progress.push(progress) }),
  await text("showcase_delete", { what: "a" }),
  await text("showcase_sign_in"),
  await text("showcase_consult"),
  await text("showcase_slow", { seconds: 0 }),
];
seen.structured = (await call("showcase_draw", { at: { x: 1 } })).structuredContent.scale;
seen.media = (await call("showcase_media")).content.map((block) => block.type);

if (modern) await client.listen({ toolsListChanged: true, resourceSubscriptions: ["note://a"] });
else await client.subscribeResource({ uri: "note://a" });
await call("showcase_save", { name: "a", text: "first" });
seen.updated = (await updated).params.uri;
await toolsChanged;

seen.resources = (await client.listResources()).resources.length;
seen.template = (await client.listResourceTemplates()).resourceTemplates[0].uriTemplate;
seen.read = (await client.readResource({ uri: "note://a" })).contents[0].text;
seen.prompts = (await client.listPrompts()).prompts.length;
seen.prompt = (await client.getPrompt({ name: "showcase_greet", arguments: { name: "Ada" } })).messages[0].content.text;
const ref = { type: "ref/prompt", name: "showcase_greet" };
seen.completion = (await client.complete({ ref, argument: { name: "name", value: "A" } })).completion.values[0];

await client.close();
console.log(JSON.stringify(seen));
