"""A thin asynchronous client, for tests that need more calls than `Client` could make."""

import asyncio
import json

from .client import MODERN, PREFIX

META = {PREFIX + "protocolVersion": MODERN, PREFIX + "clientCapabilities": {}}


def message(id, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": {**params, "_meta": META}}).encode()


def posted(id, method, accept="application/json", key=None, **params):
    body = message(id, method, **params)
    name = f"Mcp-Name: {params['name']}\r\n" if "name" in params else ""
    authorization = f"Authorization: Bearer {key}\r\n" if key else ""
    head = (
        f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: {accept}\r\n"
        f"{authorization}"
        f"MCP-Protocol-Version: {MODERN}\r\nMcp-Method: {method}\r\n{name}Content-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


class Connection:
    @classmethod
    async def open(cls, url, key=None):
        self = cls()
        self.key = key
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", url.rsplit(":", 1)[1], limit=1 << 24)
        return self

    def send(self, id, tool, arguments):
        self.writer.write(posted(id, "tools/call", key=self.key, name=tool, arguments=arguments))

    async def head(self):
        status, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        return int(status.split()[1]), dict(line.split(": ", 1) for line in lines)

    async def call(self, id, tool, arguments):
        """The status, the headers and the response."""
        self.send(id, tool, arguments)
        status, headers = await self.head()
        return status, headers, json.loads(await self.reader.readexactly(int(headers["content-length"])))

    async def echo(self, id):
        _, _, response = await self.call(id, "echo", {"message": str(id)})
        assert response["id"] == id and response["result"]["content"][0]["text"] == str(id), response

    def drop(self):
        self.writer.transport.abort()
