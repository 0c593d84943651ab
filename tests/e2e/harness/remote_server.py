"""A remote MCP server of any revision, whose tools are a test's functions and may misbehave in any way."""

import itertools
import json
import queue
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import schema
from .client import MODERN, PREFIX

REMOTE_REVISIONS = ["2025-03-26", "2025-06-18", "2025-11-25", MODERN]
STATEFUL = "2025-11-25"
NO_SESSION = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "Bad Request: No valid session ID"}}


def said(text, **rest):
    return {"content": [{"type": "text", "text": text}], **rest}


def notification(name, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}


class Exchange(BaseHTTPRequestHandler):
    """One request. A method's function gets it, and gives the result, or `None` if it has answered by itself."""

    protocol_version = "HTTP/1.1"

    def serve(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.message = json.loads(self.body or "{}")
        self.method, self.params = self.message.get("method", self.command), self.message.get("params", {})
        self.arguments, self.is_streaming = self.params.get("arguments"), False
        seen = {"method": self.method, "params": self.params, "headers": self.headers, "port": self.client_address[1]}
        self.server.requests.append({**seen, "path": self.path, "body": self.body, "id": self.message.get("id")})
        if not self.server.intercept(self):
            self.server.route(self)

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass

    def reply(self, status, body="", **headers):
        if not isinstance(body, str | bytes):
            body, headers = json.dumps(body), {"content_type": "application/json", **headers}
        body = body.encode() if isinstance(body, str) else body
        self.begin(status, content_length=len(body), **headers)
        self.wfile.write(body)
        return True

    def begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        if self.method == "initialize" and self.server.has_sessions and status == 200:
            self.send_header("mcp-session-id", self.server.new_session())
        self.end_headers()

    def write(self, text):
        """Adds this to the event stream, which it begins if need be. An empty text ends it."""
        if not self.is_streaming:
            self.is_streaming = True
            self.begin(200, content_type="text/event-stream", transfer_encoding="chunked")
        data = text.encode() if isinstance(text, str) else text
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def send(self, message):
        self.write(f"event: message\ndata: {json.dumps(message)}\n\n")

    def hang_up(self):
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)

    def wait_until_closed(self):
        self.connection.recv(1, socket.MSG_PEEK)
        self.close_connection = True

    def progress(self, done, **rest):
        self.send(notification("progress", progressToken=self.params["_meta"]["progressToken"], progress=done, **rest))

    def ask(self, method, params, on=None):
        """Asks as a server with sessions does, on this stream or another, and gives the client's whole response."""
        id = f"question-{next(self.server.ids)}"
        self.server.answers[id] = queue.Queue()
        (on or self).send({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        return self.server.answers[id].get(timeout=120)

    def response(self, result):
        if self.server.revision == MODERN:
            result = {"resultType": "complete", **result}
        return {"jsonrpc": "2.0", "id": self.message["id"], "result": result}

    def fail(self, code, message, status=200, **rest):
        error = {"code": code, "message": message, **rest}
        self.reply(status, {"jsonrpc": "2.0", "id": self.message.get("id"), "error": error})

    def finish_with(self, result):
        if self.is_streaming or self.server.streams:
            self.send(self.response(result))
            self.write("")
        else:
            self.reply(200, self.response(result))


class RemoteServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, revision=STATEFUL, *, streams=False, has_sessions=True):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.revision, self.streams, self.has_sessions = revision, streams, has_sessions and revision != MODERN
        self.requests, self.sessions, self.answers, self.ids = [], set(), {}, itertools.count(1)
        self.definitions, self.tools, self.listeners, self.faults = {}, {}, [], []
        self.introduction = {"capabilities": {"tools": {"listChanged": True}}}
        self.methods = {
            "tools/list": lambda _: {"tools": list(self.definitions.values())},
            "tools/call": lambda call: self.tools[call.params["name"]](call),
        }
        # It sees each request first, and says whether it has answered.
        self.intercept = lambda _: False
        self.expiry_status = 404
        self.tool(lambda call: said(call.arguments.get("message", "")), "echo")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        pass

    def tool(self, function, name=None, **definition):
        name = name or function.__name__
        self.definitions[name] = {"name": name, "description": name, "inputSchema": {"type": "object"}, **definition}
        self.tools[name] = function

    def new_session(self):
        session = f"session-{next(self.ids)}"
        self.sessions.add(session)
        return session

    def seen(self, method):
        return [request for request in self.requests if request["method"] == method]

    def route(self, exchange):
        method, session = exchange.method, exchange.headers["mcp-session-id"]
        if self.revision == MODERN:
            if exchange.params.get("_meta", {}).get(PREFIX + "protocolVersion") != MODERN:
                return exchange.fail(-32022, "Unsupported version", 400, data={"supported": [MODERN]})
            if method == "server/discover":
                return exchange.finish_with({"supportedVersions": [MODERN], **self.introduction})
        elif method == "initialize":
            about = {"protocolVersion": self.revision, "serverInfo": {"name": "mock", "version": "1"}}
            return exchange.finish_with({**about, **self.introduction})
        elif method == "server/discover" or (self.has_sessions and session not in self.sessions):
            return exchange.reply(self.expiry_status if session else 400, NO_SESSION)
        return self.route_in_session(exchange, method, session)

    def route_in_session(self, exchange, method, session):
        self.check(exchange)
        if method in ("GET", "subscriptions/listen"):
            exchange.write(": open\n\n")
            self.listeners.append(exchange)
            exchange.wait_until_closed()
            self.listeners.remove(exchange)
        elif method == "DELETE":
            self.sessions.discard(session)
            exchange.reply(200)
        elif method == "POST":
            exchange.reply(202)
            self.answers[exchange.message["id"]].put(exchange.message)
        elif "id" not in exchange.message:
            exchange.reply(202)
        elif method not in self.methods:
            exchange.fail(-32601, "Method not found", 404 if self.revision == MODERN else 200)
        elif (result := self.methods[method](exchange)) is not None:
            exchange.finish_with(result)

    def check(self, exchange):
        """Notes a request that its revision does not allow."""
        wanted = {"mcp-protocol-version": self.revision}
        if self.revision == MODERN:
            wanted |= {"mcp-method": exchange.method, "mcp-session-id": None}
        self.faults += [
            f"{exchange.method}: {name}" for name, value in wanted.items() if exchange.headers[name] != value
        ]
        if "method" in exchange.message and not exchange.method.startswith("tasks/"):
            self.faults += schema.faults_of_request(self.revision, exchange.message)
