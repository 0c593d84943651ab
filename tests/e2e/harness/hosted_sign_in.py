"""A hosted Toolbay whose plugins have an OAuth secret, with two tenants and a provider."""

import itertools
import json

from .bay import tenant
from .client import MODERN, text
from .provider import Provider
from .sign_in_pages import Browser, link_in

PUBLIC = "https://tools.example.com"
URL_ELICITATION = {"elicitation": {"form": {}, "url": {}}}
ACCEPT = {"action": "accept"}
KEY = "toolbay/sign-in"
PLUGINS = 'plugins = { probe = {}, showcase.storage = "1MiB", puppet.storage = "1MiB", echo = {} }'
TENANTS = tenant("acme", PLUGINS, "ann", "bob") + tenant("globex", PLUGINS, "ann")


class Hosted:
    def __init__(self, bay):
        self.bay, self.provider = bay.install("echo", "probe", "showcase", "puppet"), Provider()
        self.addresses, self.url = [], PUBLIC

    def config(self, top="", oauth='client-id = "app", scopes = ["read"]', tenants=TENANTS, url=PUBLIC):
        self.url = url
        host, settings = self.provider.url, ", ".join(filter(None, [f'issuer = "{self.provider.url}"', oauth]))
        grants = f'network = ["{host}"]\nsecrets.TOKEN = {{ hosts = ["{host}"], oauth = {{ {settings} }} }}\n'
        tables = "".join(f"[plugins.{name}]\n{grants}" for name in ("probe", "showcase", "puppet"))
        return (f'http.url = "{url}"\n' if url else "") + f"{top}\n{tables}{tenants}"

    def start(self, **options):
        self.addresses = [self.bay.configure(self.config(**options)).listen()]
        return self

    def close(self):
        self.provider.shutdown()
        self.provider.server_close()

    def browser(self):
        """Its requests for the public address go to the replicas by turns, as through a balancer."""
        addresses = itertools.cycle(reversed(self.addresses))
        return Browser(lambda url: next(addresses) + url.removeprefix(PUBLIC) if url.startswith(PUBLIC) else url)

    def client(self, key="acme-ann", revision=MODERN, capabilities=None, replica=0, transport="http"):
        return self.bay.connect(transport, revision, url=self.addresses[replica], key=key, capabilities=capabilities)

    @property
    def api_call(self):
        """A call whose result says whose token the provider's API was sent."""
        headers = {"authorization": "Bearer toolbay-secret-TOKEN-placeholder"}
        return {"name": "probe_request", "arguments": {"url": f"{self.provider.url}/api", "headers": headers}}

    def api_requests(self):
        return len([request for request in self.provider.requests if request["path"] == "/api"])

    def account_of(self, client):
        return account_in(client.request("tools/call", **self.api_call))

    def link_for(self, key="acme-ann", **options):
        """The link that a client with no URL elicitation is given."""
        result = self.client(key, **options).request("tools/call", **self.api_call)
        assert result["isError"], result
        return link_in(text(result))

    def sign_in(self, key="acme-ann"):
        return self.browser().sign_in(self.link_for(key), key)

    def audit_of_pages(self):
        self.bay.stop()
        lines = [line for line in self.bay.audit() if line["method"].startswith("sign-")]
        return [(line["method"], line["tenant"], line["subject"], line["plugin"], line["outcome"]) for line in lines]


def account_in(result):
    assert not result["isError"], result
    return json.loads(json.loads(result["content"][0]["text"])["body"])["user"]


class AskedCall:
    """A request whose user has been asked to sign in, in the way of the client's revision."""

    def __init__(self, client, method="tools/call", **params):
        self.client, self.method, self.params = client, method, params
        self.id = client.send(method, **params)
        if client.modern:
            paused = client.result(self.id)
            assert list(paused["inputRequests"]) == [KEY]
            self.state, self.request = paused["requestState"], paused["inputRequests"][KEY]
        else:
            self.request = client.take(lambda message: message.get("method") == "elicitation/create")
        self.question = self.request["params"]
        self.link = self.question["url"]

    def answer(self, answer=ACCEPT):
        if self.client.modern:
            again = {"requestState": self.state, "inputResponses": {KEY: answer}}
            self.id = self.client.send(self.method, **self.params, **again)
        else:
            self.client.wire.send({"jsonrpc": "2.0", "id": self.request["id"], "result": answer})
        return self

    def result(self):
        return self.client.result(self.id)
