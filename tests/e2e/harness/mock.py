"""A web server on loopback that records its requests.

As a program, it takes a file with a pickled port and pages, and then a command. It serves them while that runs.
"""

import pickle
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(
            {
                "method": self.command,
                "path": self.path,
                "headers": self.headers,
                "body": self.body,
                "port": self.client_address[1],
            }
        )
        page = self.server.pages.get(self.path.split("?")[0], (404, {}, ""))
        status, headers, body = page(self) if callable(page) else page
        self.send_response(status)
        for name, value in {"transfer-encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [*filter(None, body if isinstance(body, list) else [body]), b""]:
            chunk = chunk.encode() if isinstance(chunk, str) else chunk
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    do_GET = do_POST = do_PUT = serve

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    """A page is its status, headers and body or list of chunks, or a function that gives those."""

    request_queue_size = 128

    def __init__(self, pages, tls=None, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.pages, self.requests = pages, []
        self.url = f"https://localhost:{self.server_port}" if tls else f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        pass


if __name__ == "__main__":
    port, pages = pickle.loads(Path(sys.argv[1]).read_bytes())
    with Mock(pages, port=port):
        sys.exit(subprocess.call(sys.argv[2:]))
