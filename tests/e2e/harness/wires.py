"""The transports. Each sends messages, and puts what it receives in `inbox`."""

import base64
import contextlib
import json
import queue
import threading

import httpx


def background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def events(response):
    """Each event of an SSE response, as its name and data. A comment is named ":"."""
    rest = b""
    for chunk in response.iter_bytes():
        *whole, rest = (rest + chunk).split(b"\n\n")
        for event in whole:
            fields = dict(line.split(": ", 1) for line in event.decode().split("\n"))
            yield fields.get("event", ":"), fields.get("data")


class Stdio:
    def __init__(self, process, headers=False):
        self.process, self.headers, self.inbox = process, headers, queue.Queue()
        background(self.read)

    def read(self):
        while line := self.process.stdout.readline():
            if self.headers:
                assert line.startswith(b"Content-Length: ") and self.process.stdout.readline() == b"\r\n"
                line = self.process.stdout.read(int(line.split()[1]))
            self.inbox.put(json.loads(line))
        self.inbox.put(None)

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send_bytes(self, body):
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) if self.headers else body + b"\n")

    def send(self, message):
        self.send_bytes(json.dumps(message).encode())

    def close(self):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()


class Http:
    def __init__(self, url, key=None):
        self.url, self.inbox, self.pumping = url, queue.Queue(), []
        self.http = httpx.Client(
            base_url=url, timeout=120, trust_env=False, verify=False, limits=httpx.Limits(max_connections=None)
        )
        if key:
            self.http.headers["authorization"] = f"Bearer {key}"

    @property
    def streams(self):
        """How many are open."""
        return len(self.pumping)

    def open(self, method, path, **options):
        return self.http.send(self.http.build_request(method, path, **options), stream=True)

    def pump(self, stream):
        self.pumping.append(stream)
        with contextlib.suppress(httpx.HTTPError):
            for name, data in stream:
                if name == "message":
                    self.inbox.put(json.loads(data))
        self.pumping.remove(stream)

    def send(self, message):
        self.send_bytes(json.dumps(message).encode(), message)

    def close(self):
        self.http.close()


class Sse(Http):
    def __init__(self, url, key=None):
        super().__init__(url, key)
        stream = events(self.open("GET", "/sse"))
        name, self.endpoint = next(stream)
        assert name == "endpoint"
        background(self.pump, stream)

    def send_bytes(self, body, message=None):
        response = self.http.post(self.endpoint, content=body, headers={"content-type": "application/json"})
        if response.status_code != 202:
            self.inbox.put(response.json())


def mirrored(message):
    """The headers that a stateless request needs."""
    params = message.get("params", {}) if isinstance(message, dict) else {}
    version = isinstance(params, dict) and params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
    if not version:
        return {}
    headers = {"mcp-protocol-version": version, "mcp-method": message["method"]}
    if isinstance(name := params.get("name") or params.get("uri") or params.get("taskId"), str):
        headers["mcp-name"] = f"=?base64?{base64.b64encode(name.encode()).decode()}?="
    return headers


class Streamable(Http):
    session = None

    def send_bytes(self, body, message=None):
        headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            **mirrored(message),
        }
        if self.session:
            headers["mcp-session-id"] = self.session
        background(self.exchange, body, headers)

    def exchange(self, body, headers):
        with contextlib.suppress(httpx.HTTPError):
            response = self.open("POST", "/mcp", content=body, headers=headers)
            if session := response.headers.get("mcp-session-id"):
                self.session = session
                background(self.pump, events(self.open("GET", "/mcp", headers={"mcp-session-id": session})))
            if response.headers.get("content-type") == "text/event-stream":
                self.pump(events(response))
            elif response.read():
                self.inbox.put(response.json())
