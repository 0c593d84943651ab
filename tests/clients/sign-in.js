// Has an official TypeScript client make a call whose user must sign in. It accepts the question at once.
// It prints a line of JSON with the question, and another with the result.
//   node sign-in.js 1|2 legacy|modern URL KEY CALL_AS_JSON

const [major, era, target, key, call] = process.argv.slice(2);

const sdk =
  major === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
        ...(await import("@modelcontextprotocol/sdk/types.js")),
      }
    : await import("@modelcontextprotocol/client");

// 1.x names a method by its schema, and 2.x by its name.
const method = (name, schema) => (major === "1" ? sdk[schema] : name);

const client = new sdk.Client(
  { name: "sign-in", version: "1" },
  {
    capabilities: { elicitation: { url: {} } },
    ...(era === "modern" && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
  },
);
client.setRequestHandler(method("elicitation/create", "ElicitRequestSchema"), ({ params }) => {
  console.log(JSON.stringify(params));
  return { action: "accept" };
});
const completed = [];
client.setNotificationHandler(
  method("notifications/elicitation/complete", "ElicitationCompleteNotificationSchema"),
  ({ params }) => completed.push(params.elicitationId),
);

const requestInit = { headers: { authorization: `Bearer ${key}` } };
await client.connect(new sdk.StreamableHTTPClientTransport(new URL(`${target}/mcp`), { requestInit }));
const result = await client.callTool(JSON.parse(call));
console.log(JSON.stringify({ result, completed }));
await client.close();
