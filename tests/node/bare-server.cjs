// A server with no SDK, so that a test decides exactly what it sends and when. Its tool and its prompt each
// run the body of an async function, which has `require`, `ask` and `state`, and give what that returns.

const AsyncFunction = (async () => {}).constructor;
const state = { subscriptions: 0 };
const openQuestions = new Map();
let lastId = 0;

function send(message) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

function ask(method, params) {
  send({ id: ++lastId, method, params });
  return new Promise((resolve) => openQuestions.set(lastId, resolve));
}

async function run(source) {
  const value = await new AsyncFunction("require", "ask", "state", source)(require, ask, state);
  return JSON.stringify(value ?? null);
}

const methods = {
  initialize({ protocolVersion, capabilities }) {
    state.client = capabilities;
    const own = { tools: {}, prompts: {}, resources: { subscribe: true } };
    return { protocolVersion, capabilities: own, serverInfo: { name: "bare", version: "1" } };
  },
  async "notifications/initialized"() {
    if (state.client.roots) {
      state.roots = (await ask("roots/list")).roots;
    }
  },
  "tools/list": () => ({
    tools: [{ name: "run", inputSchema: { type: "object", properties: { source: { type: "string" } } } }],
  }),
  "tools/call": async (params) => ({ content: [{ type: "text", text: await run(params.arguments.source) }] }),
  "prompts/list": () => ({ prompts: [{ name: "run", arguments: [{ name: "source" }] }] }),
  "prompts/get": async (params) => ({
    messages: [{ role: "user", content: { type: "text", text: await run(params.arguments.source) } }],
  }),
  "resources/list": () => ({ resources: [{ name: "note", uri: "own://note" }] }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: "a note" }] }),
  "resources/subscribe": () => ({ count: ++state.subscriptions }),
};

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (!method) {
      openQuestions.get(id)(result ?? error);
      return;
    }
    const answer = await methods[method]?.(params);
    if (id !== undefined) {
      send({ id, result: answer });
    }
  });
