"""A model that makes the calls in its script, one in each turn, and keeps what it is sent."""

import contextlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .apis import Call, api_at

# Each run has a network of its own, so the port is always free.
ADDRESS = ("127.0.0.1", 8421)
URL = f"http://{ADDRESS[0]}:{ADDRESS[1]}"
# Plugins can reach nothing else in that network, so the model's server also answers each POST below this with itself.
ECHO_PATH = "/echo"

# What a model writes in Codex's code mode, to see all of a result.
SHOW_RESULT = """
const result = await tools.mcp__toolbay__TOOL(ARGUMENTS);
for (const block of result.content) block.type === "image" ? image(block) : text(block.text);
if (result.structuredContent) text(result.structuredContent);
"""


class Script:
    def __init__(self, steps):
        """`steps` maps a label to the name of one of Toolbay's tools and its arguments."""
        self.steps = list(steps.items())
        self.awaited_label = None
        self.has_searched = False
        self.first_request = None
        self.tools = {}
        self.results = {}
        self.server_env = {}

    def next_call(self, api, request):
        tools = api.tools(request)
        # An agent also asks for such things as a title, and offers no tools then.
        if not tools:
            return None
        # Claude Code offers this on a machine so busy that Toolbay is not ready after two seconds.
        if "WaitForMcpServers" in tools and not any("toolbay" in name for name in tools):
            return Call(f"wait_{len(request['messages'])}", "WaitForMcpServers", {})
        self.first_request = self.first_request or request
        self.tools |= tools
        if self.awaited_label:
            self.results[self.awaited_label] = api.last_result(request)
            self.awaited_label = None
            self.server_env = self.server_env or read_server_env()
        if "tool_search" in tools and not self.has_searched:
            self.has_searched = True
            return Call("search", "tool_search", {"query": "toolbay", "limit": 100})
        while self.steps:
            label, (tool, arguments) = self.steps.pop(0)
            if call := make_call(f"call_{len(self.steps)}", tool, arguments, tools):
                self.awaited_label = label
                return call
        return None


def read_server_env():
    """The variables of the Toolbay that is serving. The namespace shows only the processes of this run."""
    for process in Path("/proc").glob("[0-9]*"):
        # Some other process may have just ended.
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().endswith(b"/toolbay\0serve\0"):
                return dict(entry.split("=", 1) for entry in (process / "environ").read_text().split("\0") if entry)
    return {}


def make_call(id, tool, arguments, offered):
    """It gives `None` if the agent does not offer the tool."""
    for name in offered:
        if name.endswith((f"toolbay_{tool}", f"toolbay__{tool}", f"toolbay.{tool}")):
            return Call(id, name, arguments)
    if "functions.exec" in offered:
        code = SHOW_RESULT.replace("TOOL", tool).replace("ARGUMENTS", json.dumps(arguments))
        return Call(id, "functions.exec", {"code": code})
    return None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path.startswith(ECHO_PATH):
            self.answer("text/plain", f"{self.path} {body.decode()}")
            return
        if "count_tokens" in self.path or "countTokens" in self.path:
            # Dense text, such as numbers or minified JSON, has about two bytes to a token.
            tokens = len(body) // 2
            self.answer("application/json", json.dumps({"input_tokens": tokens, "totalTokens": tokens}))
            return
        api = api_at(self.path)
        events = api.reply(self.server.script.next_call(api, json.loads(body)))
        if self.path.endswith(":generateContent"):
            self.answer("application/json", json.dumps(events[0]))
        else:
            self.answer("text/event-stream", "".join(as_event(event) for event in events))

    def answer(self, content_type, text):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def as_event(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class Model(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(ADDRESS, Handler)
        self.script = script
