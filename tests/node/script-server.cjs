// The smallest MCP server, for comparing Node with the runtime. Its tool runs the body of an async function, which has
// `require` and `print`, and gives what that printed.

const AsyncFunction = (async () => {}).constructor;

async function run(source) {
  const printed = [];
  const print = (...values) => printed.push(JSON.stringify(values.length === 1 ? values[0] : values) ?? '"undefined"');
  try {
    await new AsyncFunction("require", "print", source)(require, print);
  } catch (error) {
    return { isError: true, content: [{ type: "text", text: String(error?.stack ?? error) }] };
  }
  return { content: [{ type: "text", text: `[${printed.join(",")}]` }] };
}

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "script", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "script", inputSchema: { type: "object", properties: { source: { type: "string" } } } }],
  }),
  "tools/call": (params) => run(params.arguments.source),
};

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id !== undefined) {
      process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) })}\n`);
    }
  });
