import invariant from "tiny-invariant";
import { content, files, listing, NotFound, Output, prompt, resource, storage, tool, ToolError } from "toolbay";
import { z } from "zod";

const observe = () => ({ random: Math.random(), now: Date.now() / 1000, env: process.env.COLOR });
const top = observe();

tool(
  {
    name: "greet",
    description: "Greet someone.",
    input: z.object({ name: z.string().describe("Whom to greet."), excited: z.boolean().optional() }),
    readOnly: true,
  },
  ({ name, excited }) => `Hello, ${name}${excited ? "!" : "."}`,
);

tool(
  {
    name: "stats",
    input: z.object({ values: z.array(z.number()) }),
    output: z.object({ count: z.int(), mean: z.number() }),
  },
  async ({ values }) => {
    if (!values.length) throw new ToolError("no values");
    await new Promise((resolve) => setTimeout(resolve, 10));
    return { unlisted: true, count: values.length, mean: values.reduce((a, b) => a + b) / values.length };
  },
);

tool({ name: "crash" }, function crash() {
  throw new Error("out of cheese");
});

tool({ name: "fresh" }, () => ({ ...observe(), top }));

tool({ name: "report" }, (_, context) => {
  console.log("printed");
  context.progress(1, 2, "half");
  context.log("warning", "careful");
  return new Output([content.image("image/png", new Uint8Array([1, 2, 3]))]);
});

tool({ name: "interview" }, async (_, context) => {
  const { name } = await context.ask("who", "Who are you?", z.object({ name: z.string() }));
  return `${name}: ${await context.sample("poem", "Write a poem", 50)}`;
});

tool({ name: "slow", task: true }, () => "done");

tool({ name: "post", input: z.object({ url: z.string(), body: z.string() }) }, async ({ url, body }) => {
  const response = await fetch(url, {
    method: "POST",
    body,
    headers: { authorization: `Bearer ${process.env.TOKEN}` },
  });
  return response.text();
});

tool({ name: "copy", input: z.object({ source: z.string(), target: z.string() }) }, ({ source, target }) => {
  files.write(target, files.read(source));
  return files.readText(target);
});

tool({ name: "save", input: z.object({ name: z.string(), text: z.string() }) }, ({ name, text }, context) => {
  storage.set(name, text);
  context.changed("resources");
  return String(storage.increment("#"));
});

listing(() => storage.keys().flatMap((name) => (name === "#" ? [] : [{ uri: `note://${name}`, name }])));

resource({ uri: "note://{name}", name: "note", mimeType: "text/plain" }, ({ name }) => {
  const text = storage.get<string>(name);
  if (text === undefined) throw new NotFound();
  return text;
});

resource({ uri: "suite://logo", name: "logo", mimeType: "image/png" }, () => new Uint8Array([1, 2, 3]));

prompt(
  { name: "hello", input: z.object({ name: z.string() }), complete: { name: (typed) => [`${typed}da`] } },
  ({ name }) => `Say hello to ${name}.`,
);

tool({ name: "platform", input: z.object({ folder: z.string() }) }, ({ folder }) => {
  files.makeFolder(`${folder}/a`);
  for (let round = 0; round < 600; round++) files.write(`${folder}/a/f`, "");
  files.rename(`${folder}/a/f`, `${folder}/g`);
  files.remove(`${folder}/a`);
  return {
    buffer: Buffer.from("é").toString("base64"),
    normalized: "é".normalize("NFD").length,
    letters: "é1ж".match(/\p{L}/gu),
    listed: files.list(folder),
    mode: process.env.NODE_ENV,
    sorted: ["Z", "é", "b", "a", "A"].sort((a, b) => a.localeCompare(b)).join(""),
    collections: new Map([["set", new Set([1])]]),
  };
});

const choices = [
  z.object({ kind: z.literal("price") }),
  z.object({ kind: z.literal("move"), url: z.string() }),
] as const;

tool({ name: "either", input: z.discriminatedUnion("kind", choices) }, async (input) => {
  if (input.kind === "price") return (5).toLocaleString("en-US", { style: "currency", currency: "USD" });
  return String((await fetch(new Request(input.url, { redirect: "manual" }))).status);
});

// The resources of tests/e2e/test_uri_templates.py.
for (const [name, uri] of Object.entries({
  rest: "match://{+a}",
  one: "match://{a}",
  file: "match://file/{a*}{.b}",
  segments: "match://tree{/a,b}",
  query: "match://find{?a}{&b}",
  fragment: "match://page/{+a}{#b}",
  shadow: "suite://{a}",
})) {
  resource({ uri, name }, ({ a = "-", b = "-" }) => `${name} ${a} ${b}`);
}

resource({ uri: "pick://{+rest}", name: "wide" }, () => "wide");
resource({ uri: "pick://{a}/{b}/end", name: "narrow" }, () => "narrow");

const held = z.object({
  double: z.number().optional(),
  whole: z.bigint().optional(),
  anything: z.unknown().optional(),
  point: z.object({ x: z.number() }).optional(),
});
tool({ name: "hold", input: held }, (input) => input);
tool({ name: "divide", input: z.object({ a: z.number(), b: z.number() }) }, ({ a, b }) => ({ quotients: [a / b] }));
tool({ name: "take_any", input: z.looseObject({}) }, (input) => input);
tool(
  {
    name: "schedule",
    input: z.object({ when: z.string().refine(() => false, { error: ({ input }) => `${input} is no time` }) }),
  },
  () => "",
);

const sums = z.object({ parts: z.array(z.int64()), start: z.bigint().default(1n) });
tool({ name: "sum", input: sums, output: z.object({ sum: z.bigint() }) }, ({ parts, start }) => ({
  sum: parts.reduce((sum, part) => sum + part, start),
}));

const both = z.intersection(z.object({ a: z.string() }), z.record(z.string(), z.string()));
tool({ name: "both", input: z.object({ both }) }, (input) => input.both);

// This package reads NODE_ENV as it loads, and leaves out the message in production.
tool({ name: "dependency" }, () => invariant(false, "in development"));
