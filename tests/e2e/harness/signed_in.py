"""Plugins whose secret is a token of a `Provider`, and a remote MCP server that takes such tokens."""

import json

from .client import FOR_THE_USER
from .mock import Mock
from .provider import as_json, login

PLACEHOLDER = "toolbay-secret-TOKEN-placeholder"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"


def token_table(provider, oauth='client-id = "app"', plugin="http", hosts=()):
    listed = json.dumps([provider.url, *hosts])
    return f"[plugins.{plugin}]\nnetwork = {listed}\nsecrets.TOKEN = {{ hosts = {listed}, oauth = {{ {oauth} }} }}\n"


def sign_in(bay, provider, oauth='client-id = "app"', top=""):
    """Gives the `http` plugin a token, and gives what `login` said."""
    bay.install("http", config=top + token_table(provider, oauth))
    return login(bay, "http")


def asks_to_sign_in(reason, plugin="http"):
    """What a model is told."""
    return f"{reason}\n{FOR_THE_USER}\nTo sign in, run: toolbay login {plugin}"


def user_in(result):
    """Whose token the provider's API says that it got."""
    assert not result.get("isError"), result
    return json.loads(result["content"][0]["text"])["user"]


def whoami(client, provider):
    return user_in(client.call("http_read", url=f"{provider.url}/api"))


def refusal(client, provider):
    return client.failure("http_read", url=f"{provider.url}/api")


class GuardedServer(Mock):
    """Its tool `whoami` takes any of the provider's tokens, and `erase` needs the scope `write`."""

    def __init__(self, provider):
        super().__init__({"/mcp": self.serve, RESOURCE_METADATA: lambda _: as_json(self.metadata)})
        self.provider = provider
        self.endpoint = f"{self.url}/mcp"
        self.metadata = {"resource": self.endpoint, "authorization_servers": [provider.url]}
        self.challenge = f'Bearer resource_metadata="{self.url}{RESOURCE_METADATA}", scope="read"'
        self.lists = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("whoami", "erase")]}

    def serve(self, handler):
        if not (grant := self.provider.grant_of(handler)):
            return 401, {"www-authenticate": self.challenge}, ""
        if handler.command != "POST":
            return 405, {}, ""
        message = json.loads(handler.body)
        if "id" not in message:
            return 202, {}, ""
        if message.get("params", {}).get("name") == "erase" and "write" not in grant["scope"].split():
            return 403, {"www-authenticate": 'Bearer error="insufficient_scope", scope="write"'}, ""
        about = {"name": "guarded", "version": "1"}
        capabilities = {kind: {} for kind in self.lists}
        user = {"type": "text", "text": grant["user"]}
        results = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": about},
            "tools/call": {"content": [user]},
            "prompts/get": {"messages": [{"role": "user", "content": user}]},
            **{f"{kind}/list": {kind: entries} for kind, entries in self.lists.items()},
        }
        answer = {"error": {"code": -32601, "message": "no such method"}}
        if message["method"] in results:
            answer = {"result": results[message["method"]]}
        return as_json({"jsonrpc": "2.0", "id": message["id"], **answer})
