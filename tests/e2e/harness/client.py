"""A plain MCP client that shows a test every message."""

import itertools

import httpx

from . import schema
from .wires import mirrored

REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
MODERN = REVISIONS[-1]
PREFIX = "io.modelcontextprotocol/"
TASKS = {"extensions": {PREFIX + "tasks": {}}, "elicitation": {}}
# It stands before each command in a denial that a model reads.
FOR_THE_USER = "Only the user may change this, so do not run the command yourself. Tell them:"


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code, self.data = error["code"], error.get("data")


def text(result):
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


def accept(**content):
    return {"action": "accept", "content": content}


def post(url, method, /, key=None, **params):
    """The HTTP response to one request, which is stateless unless it is `initialize`."""
    if method == "initialize":
        params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    else:
        params["_meta"] = {PREFIX + "protocolVersion": MODERN, PREFIX + "clientCapabilities": {}}
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    headers = mirrored(message) | ({"authorization": f"Bearer {key}"} if key else {})
    return httpx.post(f"{url}/mcp", json=message, headers=headers, timeout=120, trust_env=False, verify=False)


class Client:
    def __init__(self, wire, revision, capabilities=None, answer=None, checked=True, name=None):
        """`answer(method, params)` answers the host's questions, whichever way they come. `name` is the client's own."""
        self.wire, self.revision, self.capabilities, self.answer = wire, revision, capabilities or {}, answer
        self.ids, self.methods, self.received, self.meta = itertools.count(1), {}, [], {}
        self.modern, self.checked = revision == MODERN, checked
        if self.modern:
            self.meta = {PREFIX + "protocolVersion": revision, PREFIX + "clientCapabilities": self.capabilities}
            if name:
                self.meta[PREFIX + "clientInfo"] = {"name": name, "version": "1"}
            self.welcome = self.request("server/discover")
        else:
            hello = {
                "protocolVersion": revision,
                "capabilities": self.capabilities,
                "clientInfo": {"name": name or "test", "version": "1"},
            }
            self.welcome = self.request("initialize", **hello)
            self.notify("notifications/initialized")

    def message(self, method, /, _meta=None, **params):
        id = next(self.ids)
        self.methods[id] = method
        if meta := {**self.meta, **(_meta or {})}:
            params["_meta"] = meta
        return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}

    def send(self, method, /, **params):
        message = self.message(method, **params)
        self.wire.send(message)
        return message["id"]

    def notify(self, method, **params):
        self.wire.send({"jsonrpc": "2.0", "method": method, "params": params})

    def take(self, wanted):
        """Removes and returns the first message that `wanted` accepts, waiting for it if need be."""
        for index, message in enumerate(self.received):
            if wanted(message):
                return self.received.pop(index)
        while True:
            message = self.wire.inbox.get(timeout=120)
            assert message is not None, "the host closed its output"
            for each in message if isinstance(message, list) else [message]:
                if self.checked:
                    schema.check(self.revision, each, self.methods.get(each.get("id")))
            if self.answer and "method" in message and "id" in message:
                self.wire.send(
                    {"jsonrpc": "2.0", "id": message["id"], "result": self.answer(message["method"], message["params"])}
                )
            elif wanted(message):
                return message
            else:
                self.received.append(message)

    def result(self, id):
        response = self.take(lambda message: "method" not in message and "id" in message and message["id"] == id)
        if "error" in response:
            raise RpcError(response["error"])
        return response["result"]

    def request(self, method, /, **params):
        result = self.result(self.send(method, **params))
        while self.answer and result.get("resultType") == "input_required":
            answers = {
                key: self.answer(asked["method"], asked["params"]) for key, asked in result["inputRequests"].items()
            }
            result = self.result(
                self.send(method, **params, inputResponses=answers, requestState=result["requestState"])
            )
        return result

    def notice(self, name):
        return self.take(lambda message: message.get("method") == f"notifications/{name}")["params"]

    def notices(self, name):
        """Those that have arrived so far."""
        return [message["params"] for message in self.received if message.get("method") == f"notifications/{name}"]

    def call(self, tool, /, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)

    def ok(self, tool, /, **arguments):
        """The structured output of a call that must succeed, or else its text."""
        result = self.call(tool, **arguments)
        assert not result.get("isError"), result
        return result.get("structuredContent", text(result))

    def failure(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert result.get("isError"), result
        return text(result)

    def begin(self, tool, /, **arguments):
        """Starts a call that reports progress, and gives its id once it is running."""
        id = self.send("tools/call", name=tool, arguments=arguments, _meta={"progressToken": "begun"})
        self.notice("progress")
        return id

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def follow(self, *uris):
        """Asks to hear of changes to every list, and to these resources."""
        if not self.modern:
            return [self.request("resources/subscribe", uri=uri) for uri in uris]
        lists = {f"{kind}ListChanged": True for kind in ("tools", "prompts", "resources")}
        id = self.send("subscriptions/listen", notifications={**lists, "resourceSubscriptions": list(uris)})
        self.notice("subscriptions/acknowledged")
        return id

    def log_level(self, level):
        if self.modern:
            self.meta[PREFIX + "logLevel"] = level
        else:
            self.request("logging/setLevel", level=level)
