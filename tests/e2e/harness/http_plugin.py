"""The `http` plugin, in front of two servers on loopback."""

from .mock import Handler

JSON = {"content-type": "application/json"}


class AnyMethod(Handler):
    do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = do_PROPFIND = Handler.serve


def blocks(result):
    return [block["text"] for block in result["content"] if block["type"] == "text"]


class Http:
    """`api` and `other` are granted. The variables `FIRST` and `SECOND` have values for secrets."""

    def __init__(self, bay, mock):
        self.bay = bay.install("http")
        bay.env.update(FIRST="first-value", SECOND="ann:second-value")
        self.api, self.other = (mock({"/": (200, JSON, "{}")}) for _ in range(2))
        self.api.RequestHandlerClass = self.other.RequestHandlerClass = AnyMethod
        self.client = None

    def start(self, settings=""):
        """In the settings, API and OTHER stand for the servers' addresses, in quotes."""
        table = f"[plugins.http]\nprefix = false\nnetwork = [API, OTHER]\n{settings}"
        self.bay.configure(table.replace("API", f'"{self.api.url}"').replace("OTHER", f'"{self.other.url}"'))
        self.client = self.bay.connect()
        return self

    def read(self, path="/", **arguments):
        return self.client.call("read", url=self.api.url + path, **arguments)

    def change(self, path="/", method="POST", **arguments):
        return self.client.call("change", method=method, url=self.api.url + path, **arguments)

    def serving(self, body, headers=JSON, status=200):
        self.api.pages["/"] = (status, headers, body)
        return self

    def sent(self, result):
        """The last request that `api` got, for a call that must have succeeded."""
        assert not result.get("isError"), result
        return self.api.requests[-1]

    def refusal(self, result):
        """The text of a call that must have failed before anything was sent."""
        assert result.get("isError"), result
        assert not self.api.requests
        return "\n".join(blocks(result))
