"""A web server on loopback that takes any request, and keeps it as it came."""

import socketserver
import threading
from dataclasses import dataclass
from email import message_from_bytes, policy
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    # The path and the query, as they were written.
    target: str
    # Each name, in lower case, with its value.
    header_lines: list
    body: bytes = b""

    def header(self, name):
        """The value of a header that came once, or None if it did not come."""
        values = [value for other, value in self.header_lines if other == name.lower()]
        assert len(values) <= 1, values
        return values[0] if values else None

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return self.target.partition("?")[2]

    def form(self):
        return parse_qsl(self.body.decode(), keep_blank_values=True)

    def parts(self):
        """The name, file name, content type and bytes of each part of a multipart body."""
        head = f"content-type: {self.header('content-type')}\r\n\r\n".encode()
        parts = []
        for part in message_from_bytes(head + self.body, policy=policy.HTTP).iter_parts():
            name = part.get_param("name", header="content-disposition")
            media_type = part.get_content_type() if "content-type" in part else None
            parts.append((name, part.get_filename(), media_type, part.get_payload(decode=True)))
        return parts


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        while first_line := self.rfile.readline():
            method, target, _version = first_line.decode().split(" ")
            request = Request(method, target, [])
            while line := self.rfile.readline().removesuffix(b"\r\n"):
                name, _, value = line.decode().partition(":")
                request.header_lines.append((name.lower(), value.strip(" ")))
            request.body = self.rfile.read(int(request.header("content-length") or 0))
            self.server.requests.append(request)

            answer = self.server.answer
            status, headers, body = answer(request) if callable(answer) else answer
            lines = [f"HTTP/1.1 {status} Status", f"content-length: {len(body)}"]
            lines += [f"{name}: {value}" for name, value in headers.items()]
            self.wfile.write("\r\n".join([*lines, "", ""]).encode() + (b"" if method == "HEAD" else body))


class EchoServer(socketserver.ThreadingTCPServer):
    """Its `answer` is a status, headers and bytes, or a function of the request that gives those."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def reset(self):
        self.requests = []
        self.answer = (200, {"content-type": "application/json"}, b"{}")

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
