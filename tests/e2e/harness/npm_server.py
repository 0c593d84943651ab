"""A small MCP server to publish as an npm package, and what the tests of `toolbay add npm:` share."""

import json

SERVER = """#!/usr/bin/env node
%(prelude)s
const tools = %(tools)s.map((name) => ({ name, description: name, inputSchema: { type: "object" } }));
const actions = {
  argv: () => process.argv.slice(2),
  load: ({ name }) => { try { return require(name); } catch (error) { return error.code; } },
};
const results = {
  initialize: ({ protocolVersion }) =>
    ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "notes", version: "1" } }),
  "tools/list": () => ({ tools }),
  "tools/call": (call) => ({ content: [{ type: "text", text: JSON.stringify(actions[call.name](call.arguments)) }] }),
};
let pending = "";
process.stdin.on("data", (chunk) => {
  const lines = (pending + chunk).split("\\n");
  pending = lines.pop();
  for (const { id, method, params } of lines.map((line) => JSON.parse(line))) {
    if (id === undefined) continue;
    process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id, result: results[method](params) }) + "\\n");
  }
});
"""


def server(prelude="", more_tools=()):
    """Its tools give its arguments, and what loading a module gives."""
    return SERVER % {"prelude": prelude, "tools": json.dumps(["argv", "load", *more_tools])}


def publish_server(npm, name="notes-mcp", version="1.0.0", *, code=None, files=None, **package_json):
    files = {"index.js": code or server(), **(files or {})}
    return npm.publish(name, version, files, **{"bin": "index.js", **package_json})


def publish_library(npm, name, version="1.0.0", **package_json):
    """Loading it gives its name and version."""
    return npm.publish(name, version, {"index.js": f'module.exports = "{name} {version}";'}, **package_json)


def write_files(folder, files):
    """A dict or a list is written as JSON."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text if isinstance(text, str) else json.dumps(text))
    return folder


def ask(bay, tool, *words, **arguments):
    return json.loads(bay.run("call", tool, json.dumps(arguments), *words).stdout)


def pins(bay):
    return json.loads(bay.lock.read_text())["plugins"]


def pinned_packages(bay):
    return [f"{package['name']}@{package['version']}" for package in pins(bay)[0]["npm"]["packages"]]


def remove_node(bay):
    bay.env["PATH"] = str(bay.folder / "no programs")
